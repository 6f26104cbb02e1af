"""Checks of a set-up that change no data. Each raises an error that says how to mend it."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from loaders.build import Builder
from loaders.files import try_writing_in
from schemas.batch import split_rows
from schemas.entity import Catalogue
from schemas.errors import F1StreamError, TransientError
from stream.clock import Clock
from stream.feed import project_of
from stream.openf1.client import LockedError, OpenF1
from stream.openf1.http import Http
from stream.openf1.limiter import Limiter
from stream.parts import open_archive, open_bus, open_warehouse
from stream.schedule.timetable import ScheduleSettings
from stream.settings import Settings


@dataclass(frozen=True)
class Result:
    check: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Validator:
    settings: Settings
    catalogue: Catalogue
    clock: Clock

    async def results(self) -> AsyncIterator[Result]:
        checks: dict[str, Callable[[], Awaitable[str]]] = {
            "home": self._home,
            "schedule": self._schedule,
            "bus": self._bus,
            "archive": self._archive,
            "warehouse": self._warehouse,
            "dbt": self._dbt,
        }
        if not self.settings.feed:
            checks |= {"api": self._api, "mqtt": self._mqtt, "circuits": self._circuits}
        for name, check in checks.items():
            try:
                yield Result(name, True, await check())
            except F1StreamError as error:
                yield Result(name, False, str(error))
            except OSError as error:
                advice = "Check the path, its permissions and the disk's space."
                yield Result(name, False, f"{error}. {advice}")

    async def _home(self) -> str:
        await asyncio.to_thread(try_writing_in, self.settings.home)
        return str(self.settings.home)

    async def _schedule(self) -> str:
        schedule = ScheduleSettings.load()
        return f"{', '.join(schedule.crons(self.settings)) or 'no job'}, in {schedule.timezone}"

    async def _bus(self) -> str:
        async with aclosing(await open_bus(self.settings, self.catalogue, self.clock)) as bus:
            await bus.check()
        return self.settings.bus

    async def _archive(self) -> str:
        async with aclosing(await open_archive(self.settings)) as archive:
            await archive.store.check()
            await archive.partitions()
        return self.settings.archive_place

    async def _warehouse(self) -> str:
        warehouse = await open_warehouse(self.settings, self.catalogue, self.clock)
        async with aclosing(warehouse):
            await warehouse.check()
        return self.settings.warehouse

    async def _dbt(self) -> str:
        project = project_of(self.settings, self.catalogue)
        warehouse = await open_warehouse(self.settings, self.catalogue, self.clock)
        with tempfile.TemporaryDirectory(prefix="f1stream-") as work:
            builder = Builder(project, warehouse, self.settings.home, Path(work))
            async with aclosing(warehouse), aclosing(builder):
                await builder.manifest()
        return "the project, with your own models and seeds, parses"

    async def _api(self) -> str:
        async with aclosing(OpenF1(self.settings, self.clock)) as api:
            try:
                await api.get_once(
                    self.catalogue["sessions"], {"session_key": "latest"}, split_rows
                )
            except LockedError as reason:
                return str(reason)
            except TransientError as error:
                raise F1StreamError(f"{error} Check the network and F1STREAM_API_URL.") from error
        return f"{self.settings.api_url}, {'signed in' if api.sign_in else 'anonymous'}"

    async def _mqtt(self) -> str:
        from stream.tail.broker import check_broker

        async with aclosing(OpenF1(self.settings, self.clock)) as api:
            return await check_broker(self.settings, api)

    async def _circuits(self) -> str:
        base = self.settings.circuits
        if base is None:
            return "off"
        # Any answer will do: the address alone is not a circuit.
        async with aclosing(Http(base, Limiter(Path(), [], self.clock), None)) as http:
            try:
                await http.send(base)
            except TransientError as error:
                raise F1StreamError(
                    f"{error} Check F1STREAM_CIRCUITS_URL, or set it to none: corners are optional."
                ) from error
        return base
