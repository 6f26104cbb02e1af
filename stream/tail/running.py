"""`f1stream tail`, put together."""

import asyncio
import logging
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from schemas.entity import Catalogue
from schemas.errors import F1StreamError
from stream.building import open_builder
from stream.clock import Clock
from stream.openf1.client import OpenF1
from stream.openf1.http import Transport
from stream.pipeline import open_pipeline
from stream.settings import Settings
from stream.tail import QUIET_FOR_S
from stream.tail.attending import LIVE_IS_PAID, Attendant
from stream.tail.broker import Broker
from stream.tail.builds import Builds
from stream.tail.feeds import nothing
from stream.tail.onlookers import Onlooker
from stream.tail.server import Server
from stream.tail.view import viewing
from stream.tail.weekend import Timetable
from stream.tasks import task_group

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    session: str | None = None  # a key, or latest; None follows the calendar
    quiet_for_s: float = QUIET_FOR_S
    build: bool = True
    port: int | None = None  # of the live page


async def run_tail(
    settings: Settings,
    catalogue: Catalogue,
    clock: Clock,
    options: Options,
    stop: asyncio.Event | None = None,
    transport: Transport | None = None,
) -> None:
    """Returns once the chosen session is settled and built or, with none chosen, on `stop`.

    On `stop`, all that was received is published first. A chosen session is then unfinished work,
    which raises F1StreamError.
    """
    Broker.of(settings)  # a wrong address stops us now, not when a session starts
    may_follow = settings.is_signed_in or not settings.is_hosted_api
    if not may_follow:
        log.warning(LIVE_IS_PAID)
    async with AsyncExitStack() as stack:
        api = await stack.enter_async_context(aclosing(OpenF1(settings, clock, transport)))
        pipeline = await stack.enter_async_context(open_pipeline(settings, catalogue, clock))
        onlookers: list[Onlooker] = [partial(viewing, clock)]
        if options.port:
            from stream.tail.page import with_page

            pipeline = shown = await stack.enter_async_context(with_page(pipeline, options.port))
            onlookers.append(shown.recalling)
        builds = None
        if options.build:
            builder = await stack.enter_async_context(open_builder(settings, catalogue, clock))
            builds = Builds(builder, pipeline)
            if settings.bus == "memory" and settings.warehouse == "duckdb":
                onlookers.append(await stack.enter_async_context(builds.refreshing_timing()))
        quiet_for = timedelta(seconds=options.quiet_for_s)
        attendant = Attendant(Server(api, clock), pipeline, quiet_for, onlookers, may_follow)
        async with task_group() as tasks:
            work = tasks.create_task(_work(Timetable(attendant), options.session, builds))
            stopping = tasks.create_task((stop or asyncio.Event()).wait())
            await asyncio.wait([work, stopping], return_when=asyncio.FIRST_COMPLETED)
            work.cancel()
            stopping.cancel()
    if work.cancelled() and options.session:
        raise F1StreamError(
            "Stopped before the session was settled and built. All that was received is saved, "
            "and the same command carries on from here."
        )


async def _work(timetable: Timetable, session: str | None, builds: Builds | None) -> None:
    if session is None:
        await timetable.follow(builds.everything_if_possible if builds else nothing)
        return
    await timetable.see_through(session)
    if builds:
        await builds.everything()
