"""Putting an aiohttp application on a port."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from schemas.errors import F1StreamError


@asynccontextmanager
async def listening(runner: web.AppRunner, host: str, port: int, remedy: str) -> AsyncIterator[str]:
    """Yields `http://host:port`. `remedy` tells the user what to do if the port cannot be had."""
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise F1StreamError(
                f"Cannot listen on {host}:{port}: {error.strerror}. {remedy}"
            ) from error
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
