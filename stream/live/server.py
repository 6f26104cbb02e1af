"""The live page, its stream of server-sent events, and the same state as JSON."""

import asyncio
import ipaddress
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from stream.listening import listening
from stream.live.broadcast import FRAME_S, Broadcast, Sections

log = logging.getLogger(__name__)

_PAGE = Path(__file__).parent / "page"
_HEARTBEAT_S = 2
_STUCK_AFTER_S = 30
_MOST_VIEWERS = 500
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
}


@asynccontextmanager
async def serving_page(broadcast: Broadcast, host: str, port: int) -> AsyncIterator[str]:
    """Yields the page's address."""
    api = _Api(broadcast)
    app = web.Application(middlewares=[_only_local_names] if _is_local(host) else [])
    app.on_response_prepare.append(_add_headers)
    app.on_shutdown.append(api.close)
    app.add_routes(
        [
            web.get("/", _index),
            web.get("/api/state", api.state),
            web.get("/api/events", api.events, allow_head=False),
            web.static("/page", _PAGE),
        ]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    async with listening(runner, host, port, "Choose another port for the live page.") as root:
        log.info("The live page is at %s/", root)
        yield f"{root}/"


class _Api:
    def __init__(self, broadcast: Broadcast) -> None:
        self._broadcast = broadcast
        self._viewers: set[asyncio.BaseTransport] = set()

    async def state(self, request: web.Request) -> web.Response:
        sections = await self._broadcast.sections(_driver(request))
        return web.Response(body=_json(sections), content_type="application/json")

    async def events(self, request: web.Request) -> web.StreamResponse:
        """The first event is the whole state, and each later one the members that changed."""
        driver, transport = _driver(request), request.transport
        if transport is None or len(self._viewers) >= _MOST_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"The page has {_MOST_VIEWERS} viewers already.")
        headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        response = web.StreamResponse(headers=headers)
        self._viewers.add(transport)
        try:
            with suppress(ConnectionError, TimeoutError):
                await response.prepare(request)
                await self._push(response, driver)
        finally:
            self._viewers.discard(transport)
            transport.abort()  # closing would wait for a viewer that does not read
        return response

    async def close(self, _: web.Application) -> None:
        for transport in self._viewers:
            transport.close()

    async def _push(self, response: web.StreamResponse, driver: int | None) -> None:
        sent: Sections = {}
        quiet_s = 0.0
        while True:
            sections = await self._broadcast.sections(driver)
            changed = {name: value for name, value in sections.items() if sent.get(name) != value}
            if changed.keys() - {"now_s"} or quiet_s >= _HEARTBEAT_S:
                async with asyncio.timeout(_STUCK_AFTER_S):
                    await response.write(b"data: " + _json(changed) + b"\n\n")
                sent, quiet_s = sections, 0
            await asyncio.sleep(FRAME_S - asyncio.get_running_loop().time() % FRAME_S)  # in step
            quiet_s += FRAME_S


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(_PAGE / "index.html")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


@web.middleware
async def _only_local_names(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Or else any site could point its own name at loopback, and read the page."""
    if not _is_local(re.sub(r":\d+$", "", request.host).strip("[]")):
        raise web.HTTPForbidden(text="Open this page as localhost, or set F1STREAM_BIND.")
    return await handler(request)


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _driver(request: web.Request) -> int | None:
    text = request.query.get("driver", "")
    if not re.fullmatch(r"[0-9]{0,6}", text):
        raise web.HTTPBadRequest(text="driver should be a car's number, such as 44.")
    return int(text) if text else None


def _json(sections: Sections) -> bytes:
    return b"{" + b",".join(b'"%s":%s' % (k.encode(), v) for k, v in sections.items()) + b"}"
