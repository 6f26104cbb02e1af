"""The access token: renewed early, and kept for as long as it lasts if renewing fails."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from typing import Annotated
from urllib.parse import urljoin

import msgspec

from schemas.errors import F1StreamError, TransientError
from stream.clock import Clock
from stream.openf1.http import Http

log = logging.getLogger(__name__)

_RENEW_AFTER = 0.75  # of its life
_RETRY_RENEWAL = timedelta(seconds=30)


class _Grant(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(min_length=1)]
    expires_in: Annotated[float, msgspec.Meta(gt=0, lt=1e10)] = 3600  # documented as text


class SignIn:
    def __init__(
        self, http: Http, api_url: str, username: str, password: str, clock: Clock
    ) -> None:
        self._http = http
        self._url = urljoin(api_url, "token")  # beside /v1, not under it
        self._form = {"username": username, "password": password}
        self._clock = clock
        self._signing_in = asyncio.Lock()
        self._renewal: asyncio.Task[None] | None = None
        self._token = ""
        self._renew_at = self._expires_at = datetime.min.replace(tzinfo=UTC)

    async def token(self) -> str:
        """Waits, and can raise, only when there is no token left to use."""
        if not self._has_token():
            async with self._signing_in:
                if not self._has_token():
                    await self._sign_in()
        elif self._clock.now() >= self._renew_at and (not self._renewal or self._renewal.done()):
            self._renewal = asyncio.create_task(self._renew())
        return self._token

    def refused(self, token: str) -> None:
        """The server no longer takes this token, whatever our clock says."""
        if token == self._token:
            self._token = ""

    async def aclose(self) -> None:
        if self._renewal:
            self._renewal.cancel()
            await asyncio.wait([self._renewal])

    def _has_token(self) -> bool:
        return bool(self._token) and self._clock.now() < self._expires_at

    async def _renew(self) -> None:
        try:
            await self._sign_in()
        except F1StreamError as error:
            log.warning("%s The current token is still good.", error)
            self._renew_at = self._clock.now() + _RETRY_RENEWAL

    async def _sign_in(self) -> None:
        asked_at = self._clock.now()
        response = await self._http.send(self._url, form=self._form)
        # Its body is never quoted: it could echo the password.
        if response.status == 429 or response.status >= 500:
            raise TransientError(f"Signing in got HTTP {response.status}.", response.retry_after_s)
        if response.status != 200:
            raise F1StreamError(
                f"{self._url} refused the sign-in (HTTP {response.status}). "
                "Check F1STREAM_API_USERNAME and F1STREAM_API_PASSWORD."
            )
        try:
            grant = msgspec.json.decode(response.body, type=_Grant, strict=False)
        except msgspec.MsgspecError, ValueError, RecursionError:
            raise TransientError("Signing in got a reply with no token.") from None
        life = timedelta(seconds=grant.expires_in)
        self._token = grant.access_token
        self._renew_at, self._expires_at = asked_at + life * _RENEW_AFTER, asked_at + life
