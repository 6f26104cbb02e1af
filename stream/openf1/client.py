"""What OpenF1's replies mean, and what to do about each."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime, timedelta

from schemas.entity import Entity
from schemas.errors import DamagedError, F1StreamError, TransientError
from schemas.window import Window
from stream.clock import Clock
from stream.openf1.filters import query_string
from stream.openf1.http import Http, Response, TooLargeError, Transport
from stream.openf1.limiter import Limiter, parse_rates
from stream.openf1.signin import SignIn
from stream.retry import retrying
from stream.settings import Settings

log = logging.getLogger(__name__)

ALL_TIME = Window()
_LOCK_RECHECK_S = 60
_LONGEST_LOCK = timedelta(hours=12)


class LockedError(F1StreamError):
    """While a session is live, the hosted API refuses anonymous users everything."""


class OpenF1:
    def __init__(
        self, settings: Settings, clock: Clock, transport: Transport | None = None
    ) -> None:
        self._url = settings.api_url
        self._clock = clock
        self._waiting_for_unlock = asyncio.Lock()
        self.limiter = Limiter(settings.home / "requests.sqlite", parse_rates(settings.rate), clock)
        self._http = Http(self._url, self.limiter, transport)
        self.served_at: datetime | None = None  # the server's clock in its latest reply
        self.sign_in = None
        if settings.api_username and settings.api_password:
            password = settings.api_password.get_secret_value()
            self.sign_in = SignIn(self._http, self._url, settings.api_username, password, clock)

    def url(self, entity: Entity, equals: Mapping[str, str | int], window: Window) -> str:
        return f"{self._url}/{entity.endpoint}?{query_string(equals, entity.time_field, window)}"

    async def get[T](
        self,
        entity: Entity,
        equals: Mapping[str, str | int],
        parse: Callable[[bytes], T],
        window: Window = ALL_TIME,
    ) -> T:
        """Like `get_once`, but retries faults for about a minute and sits out a live session."""

        async def fetch() -> T:
            try:
                return await retrying(
                    lambda: self.get_once(entity, equals, parse, window), self._clock
                )
            except TransientError as error:
                raise TransientError(
                    f"{error} Check the network and F1STREAM_API_URL, then run the same command "
                    "again: it resumes."
                ) from error

        try:
            return await fetch()
        except LockedError:
            async with self._waiting_for_unlock:  # one request a minute, not one for each caller
                return await self._when_unlocked(fetch)

    async def get_once[T](
        self,
        entity: Entity,
        equals: Mapping[str, str | int],
        parse: Callable[[bytes], T],
        window: Window = ALL_TIME,
    ) -> T:
        """One request. `parse` runs in a thread, and raises DamagedError for a broken payload.

        Raises TransientError, TooLargeError, LockedError, or F1StreamError for anything else.
        """
        url = self.url(entity, equals, window)
        token = await self.sign_in.token() if self.sign_in else None
        response = await self._http.send(url, token=token)
        self.served_at = response.served_at or self.served_at
        if response.status == 401 and self.sign_in and token:
            self.sign_in.refused(token)
            raise TransientError("OpenF1 refused the access token.")
        try:
            return await asyncio.to_thread(parse, _payload(url, response))
        except DamagedError as error:
            raise TransientError(f"The reply from {url} is broken: {error}.") from error

    async def aclose(self) -> None:
        if self.sign_in:
            await self.sign_in.aclose()
        await self._http.aclose()

    async def _when_unlocked[T](self, fetch: Callable[[], Awaitable[T]]) -> T:
        give_up_at = None
        while True:
            try:
                return await fetch()
            except LockedError as error:
                if give_up_at is None:
                    log.warning("%s Waiting; this resumes by itself.", error)
                    give_up_at = self._clock.now() + _LONGEST_LOCK
                if self._clock.now() >= give_up_at:
                    raise
                await self._clock.sleep(_LOCK_RECHECK_S)


def _payload(url: str, response: Response) -> bytes:
    status = response.status
    if status == 200:
        return response.body
    if status == 404 and b'"No results found."' in response.body:
        return b"[]"
    if status == 422:
        raise TooLargeError(f"OpenF1 says that {url} is too much data at once.")
    if status == 401 and "session in progress" in response.excerpt.lower():
        raise LockedError(
            "A session is live, and until about 30 minutes after it ends OpenF1 answers only "
            "paying users, even about past seasons."
        )
    said = f"{url} answered HTTP {status} ({response.excerpt})."
    if status in (408, 429) or status >= 500:
        # The per-minute limit's Retry-After is not documented, so assume the whole minute.
        unstated_s = 60 if status == 429 and "minute" in response.excerpt else 0
        raise TransientError(said, response.retry_after_s or unstated_s)
    if status in (401, 403):
        raise F1StreamError(f"{said} Set F1STREAM_API_USERNAME and F1STREAM_API_PASSWORD.")
    raise F1StreamError(f"{said} Check F1STREAM_API_URL: it should end with /v1.")
