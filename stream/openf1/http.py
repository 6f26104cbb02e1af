"""The one seam to HTTP. httpx's errors end here, and so do replies too large to hold."""

import asyncio
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime

import httpx

from schemas.batch import MAX_PAYLOAD_BYTES
from schemas.errors import F1StreamError, TransientError
from stream import metrics
from stream.openf1.limiter import Limiter

Transport = httpx.AsyncBaseTransport
# Below the pool's size: cancelling a request that is waiting for the pool leaks its slot.
_REQUESTS_AT_ONCE = 6
_TIMEOUT = httpx.Timeout(60, connect=10)


class TooLargeError(F1StreamError):
    """Asking again will not help; asking for less will."""


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    served_at: datetime | None  # the server's clock, to the second
    retry_after_s: float

    @property
    def excerpt(self) -> str:
        return " ".join(self.body[:200].decode(errors="replace").split())


class Http:
    def __init__(self, base_url: str, limiter: Limiter, transport: Transport | None) -> None:
        self._limiter = limiter
        self._room = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        # Loading the root certificates takes a while, and plain HTTP never uses them.
        self._client = httpx.AsyncClient(
            transport=transport,
            timeout=_TIMEOUT,
            verify=not base_url.startswith("http://"),
            headers={"User-Agent": "f1stream", "Accept-Encoding": "gzip"},
        )

    async def send(
        self, url: str, *, token: str | None = None, form: Mapping[str, str] | None = None
    ) -> Response:
        """One attempt: a POST if there is a form. Redirects are not followed."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            request = self._client.build_request(
                "POST" if form else "GET", url, headers=headers, data=form
            )
            async with self._room:
                async with self._limiter.turn():
                    response = await self._client.send(request, stream=True)
                metrics.API_REQUESTS.labels(response.status_code).inc()
                async with aclosing(response):
                    body = await _read(response)
        except httpx.InvalidURL as error:
            raise F1StreamError(f"{url} is not a usable address: {error}.") from error
        except httpx.LocalProtocolError:
            # Its text would quote the offending header, which is the token.
            raise F1StreamError("The API's access token cannot be sent in a header.") from None
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise TransientError(f"No whole reply from {url}: {cause}.") from error
        wait = response.headers.get("Retry-After", "")
        return Response(
            response.status_code, body, _date(response), float(wait) if wait.isdecimal() else 0
        )

    async def aclose(self) -> None:
        await self._client.aclose()


async def _read(response: httpx.Response) -> bytes:
    chunks, size = [], 0
    async for chunk in response.aiter_bytes():
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_PAYLOAD_BYTES:
            raise TooLargeError(
                f"The reply from {response.url} is over {MAX_PAYLOAD_BYTES >> 20} MiB."
            )
    return b"".join(chunks)


def _date(response: httpx.Response) -> datetime | None:
    with suppress(ValueError):
        moment = parsedate_to_datetime(response.headers.get("Date", ""))
        return moment if moment.tzinfo else None
    return None
