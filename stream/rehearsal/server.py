"""A `Rehearsal` on a loopback socket."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from functools import partial

from aiohttp import web

from schemas.batch import MAX_PAYLOAD_BYTES
from schemas.errors import F1StreamError
from stream.listening import listening
from stream.rehearsal.api import Rehearsal
from stream.rehearsal.control import PREFIX, control
from stream.rehearsal.messages import Request

_HOST = "127.0.0.1"
# Requests that left a second apart can arrive closer together on a busy machine.
_JITTER_S = 0.5


@asynccontextmanager
async def serve(rehearsal: Rehearsal, port: int = 0) -> AsyncIterator[str]:
    """Gives `http://127.0.0.1:PORT`, under which are `/v1`, `/token` and `/circuits`."""
    app = web.Application(client_max_size=MAX_PAYLOAD_BYTES)
    app.router.add_route("*", "/{path:.*}", partial(_handle, rehearsal))
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    remedy = "Choose another port with --port, or any free one with --port 0."
    async with listening(runner, _HOST, port, remedy) as root:
        yield root


@contextmanager
def serve_in_thread(rehearsal: Rehearsal, port: int = 0) -> Iterator[str]:
    """`serve` on an event loop of its own, for callers that block or run theirs."""
    address: Future[str] = Future()
    stop: Future[None] = Future()

    async def run() -> None:
        try:
            async with serve(rehearsal, port) as root:
                address.set_result(root)
                await asyncio.wrap_future(stop)
        except F1StreamError as error:
            address.set_exception(error)

    thread = threading.Thread(target=lambda: asyncio.run(run()), name="rehearsal", daemon=True)
    thread.start()
    try:
        yield address.result()
    finally:
        stop.set_result(None)
        thread.join()


async def _handle(rehearsal: Rehearsal, incoming: web.Request) -> web.StreamResponse:
    request = Request(
        incoming.method,
        incoming.path,
        incoming.raw_path.partition("?")[2],
        {name.lower(): value for name, value in incoming.headers.items()},
        await incoming.read(),
        _JITTER_S,
    )
    answer = control if request.path.startswith(PREFIX) else Rehearsal.answer
    reply = await asyncio.to_thread(answer, rehearsal, request)
    if reply.hang_s:
        await rehearsal.clock.sleep(reply.hang_s)
    if not reply.is_cut:
        return web.Response(status=reply.status, body=reply.body, headers=reply.headers)
    response = web.StreamResponse(status=reply.status, headers=reply.headers)
    response.content_length = len(reply.body)
    response.force_close()
    await response.prepare(incoming)
    await response.write(reply.body[: len(reply.body) // 2])
    return response
