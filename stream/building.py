"""A builder for the configured feed and warehouse."""

import logging
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from loaders.build import Builder, Request
from schemas.entity import Catalogue
from stream.clock import Clock
from stream.feed import project_of
from stream.parts import open_warehouse
from stream.settings import Settings

log = logging.getLogger(__name__)


@asynccontextmanager
async def open_builder(
    settings: Settings, catalogue: Catalogue, clock: Clock
) -> AsyncIterator[Builder]:
    project = project_of(settings, catalogue)
    async with (
        aclosing(await open_warehouse(settings, catalogue, clock)) as warehouse,
        aclosing(Builder(project, warehouse, settings.home)) as builder,
    ):
        yield builder


async def build_once(
    settings: Settings, catalogue: Catalogue, clock: Clock, request: Request | None = None
) -> None:
    async with open_builder(settings, catalogue, clock) as builder:
        built = await builder.build(request)
    log.info(f"Built {built} tables and views." if built else "Nothing new to build.")
