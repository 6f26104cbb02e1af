"""The live page beside the tail: shown all that is published, and what an earlier run archived."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

from schemas.batch import Batch, Header, Kind
from schemas.errors import DamagedError, TransientError
from schemas.versions import surviving
from stream.live.embedded import LivePage, serving
from stream.openf1.calendar import Session
from stream.openf1.endpoints import TELEMETRY
from stream.pipeline import Pipeline
from stream.tasks import task_group

_RECENT = timedelta(seconds=30)


@dataclass(frozen=True)
class ShownPipeline(Pipeline):
    page: LivePage

    async def publish(self, batch: Batch) -> None:
        await super().publish(batch)
        if batch.header.kind is Kind.DELTA or batch.header.entity not in TELEMETRY:
            await self.page.show(batch)

    @asynccontextmanager
    async def recalling(self, session: Session) -> AsyncIterator[None]:
        """An onlooker that shows what is archived, behind the live rows."""
        async with task_group() as tasks:
            recall = tasks.create_task(self._recall(session))
            yield
            recall.cancel()

    async def _recall(self, session: Session) -> None:
        for partition in (session.year, session.key):
            with suppress(TransientError):
                for header in _worth_showing(await self.archive.headers(str(partition))):
                    with suppress(DamagedError):
                        await self.page.show(await self.archive.read(header))


@asynccontextmanager
async def with_page(pipeline: Pipeline, port: int) -> AsyncIterator[ShownPipeline]:
    async with serving(pipeline.settings, pipeline.catalogue, pipeline.clock, port) as page:
        yield ShownPipeline(**vars(pipeline), page=page)


def _worth_showing(headers: list[Header]) -> list[Header]:
    """The page needs every lap, but only the newest telemetry."""
    return [
        header
        for header in surviving(headers)
        if header.entity not in TELEMETRY
        or (header.kind is Kind.DELTA and header.fetched_at > headers[-1].fetched_at - _RECENT)
    ]
