"""Running dbt on what is new."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import AsyncFileLock, Timeout

from loaders.build.plan import Record, plan
from loaders.build.project import Assembly, Project, assemble, digest_of
from loaders.build.runner import DbtProcess
from loaders.warehouse import Tally, Warehouse
from schemas.errors import UsageError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    partitions: Collection[str] | None = None  # None: whatever is new
    full_refresh: bool = False
    select: str | None = None  # a part of the project; what it builds stays due for the rest
    variables: Mapping[str, object] = field(default_factory=dict)


class Builder:
    """Keeps dbt warm between builds, until closed. Builds of one home folder take turns."""

    def __init__(
        self, project: Project, warehouse: Warehouse, home: Path, work: Path | None = None
    ) -> None:
        self._project = project
        self._warehouse = warehouse
        self._home = home
        self._work = work or home / "dbt"  # the assembled project, dbt's cache and its logs
        self._dbt = DbtProcess(self._work, warehouse.dbt_environment())
        self._one_at_a_time = asyncio.Lock()

    async def build(self, request: Request | None = None) -> int:
        """Returns how many relations it built. With nothing to do, dbt is not started."""
        request = request or Request()
        async with self._exclusive() as assembly:
            # Read before dbt starts: whatever lands meanwhile is then new to the next build.
            tallies = await self._warehouse.tallies()
            self._project.catalogue.require(tally.entity for tally in tallies)
            last = Record.decode(await self._warehouse.last_build())
            shared = digest_of([assembly.shared, request.variables])
            now = Record(shared, assembly.nodes, last.partitions, _audit_digest(tallies))
            if now.audit != last.audit or now.shared != last.shared:
                fingerprints = await self._project.fingerprints(self._warehouse, tallies)
                now = replace(now, partitions=fingerprints)
            if now == last and request == Request(variables=request.variables):
                return 0
            todo = plan(last, now, request.partitions, request.full_refresh, request.select)
            await self._warehouse.record_build(todo.during.encode())
            built = 0
            for step in todo.steps:
                log.info("Building %s with dbt.", step)
                relations = await self._dbt.build(step, request.variables, assembly)
                await self._warehouse.publish(relations, step.typed_scope, whole=step.is_whole)
                built += len(relations)
            await self._warehouse.record_build(todo.after.encode())
        if request.select and not built:
            raise UsageError(f"{request.select!r} selects no model. `f1stream lineage` lists them.")
        return built

    async def is_built(self) -> Callable[[str], bool]:
        """A test of whether all of a partition's loaded batches are in the built tables."""
        tallies = await self._warehouse.tallies()
        last = Record.decode(await self._warehouse.last_build())
        if last.audit == _audit_digest(tallies) or not last.partitions:
            return lambda _: bool(last.audit)
        now = await self._project.fingerprints(self._warehouse, tallies)
        return lambda name: name in now and last.partitions.get(name) == now[name]

    async def manifest(self) -> Path:
        """Parses the project without touching the warehouse, and returns dbt's manifest.json."""
        async with self._exclusive():
            return await self._dbt.parse()

    async def run_plain_dbt(self, arguments: list[str]) -> int:
        """Runs dbt's own command line on the assembled project, and returns its exit code."""
        async with self._exclusive():
            record = await self._warehouse.last_build()
            if {"build", "run", "seed", "retry", "run-operation"} & {*arguments}:
                record = None  # we cannot tell what it will change, so all is due again
            await self._warehouse.record_build(record or Record().encode())
            return await self._dbt.run_plain(arguments)

    @asynccontextmanager
    async def _exclusive(self) -> AsyncIterator[Assembly]:
        lock = AsyncFileLock(self._work / "build.lock")
        async with self._one_at_a_time:
            try:
                await lock.acquire(blocking=False)
            except Timeout:
                log.info("Waiting for another build to finish.")
                await lock.acquire()
            try:
                yield await asyncio.to_thread(
                    assemble, self._project, self._home, self._work / "project"
                )
            finally:
                await lock.release()

    async def aclose(self) -> None:
        await self._dbt.aclose()


def _audit_digest(tallies: list[Tally]) -> str:
    return digest_of(sorted((tally.entity, tally.partition, tally.digest) for tally in tallies))
