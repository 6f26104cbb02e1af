"""/metrics and /health. They are served by the event loop, so a stuck loop fails its check."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from stream.listening import listening


@asynccontextmanager
async def serving_metrics(host: str, port: int) -> AsyncIterator[None]:
    async def health(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    app = web.Application()
    app.add_routes([web.get("/metrics", make_aiohttp_handler()), web.get("/health", health)])
    remedy = "Give each process its own F1STREAM_METRICS_PORT."
    async with listening(web.AppRunner(app, access_log=None), host, port, remedy):
        yield
