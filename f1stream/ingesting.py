"""A feed of your own: you cut the snapshots, and f1stream does the rest."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from schemas.batch import MAX_COMPRESSED_BYTES, MAX_SOURCE_BYTES, Batch, Kind
from schemas.errors import DamagedError, F1StreamError
from schemas.window import Window
from stream.building import build_once
from stream.clock import SystemClock
from stream.feed import catalogue_of
from stream.history import History, Outcome
from stream.pipeline import open_pipeline
from stream.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Snapshot:
    """Every row that one entity has in one window of one partition."""

    entity: str
    partition: str  # the unit of rebuilding: a-z, 0-9 and -
    window: Window
    payload: bytes  # a JSON array of objects


def ingest(snapshots: Iterable[Snapshot], *, feed: Path, build: bool = True) -> int:
    """Archives and loads the snapshots, then builds. Returns how many were new or changed.

    `feed` holds `schemas/*.avsc` and `dbt/`. The other settings come from the environment.
    Each snapshot replaces what its window held, so running this again is always safe.
    """
    return asyncio.run(_ingest(iter(snapshots), Settings.load(feed=feed), build))


async def _ingest(snapshots: Iterator[Snapshot], settings: Settings, build: bool) -> int:
    catalogue, clock = catalogue_of(settings), SystemClock()
    outcomes: Counter[Outcome] = Counter()
    async with open_pipeline(settings, catalogue, clock) as pipeline:
        history = None
        while snapshot := await asyncio.to_thread(next, snapshots, None):
            if history is None or history.partition != snapshot.partition:
                history = await History.read(pipeline, snapshot.partition)
            catalogue.require([snapshot.entity])
            batch = await asyncio.to_thread(_batch, snapshot, history.stamp())
            outcomes[await history.offer(batch, allow_shrink=True)] += 1
        new, unchanged = outcomes[Outcome.PUBLISHED], outcomes[Outcome.UNCHANGED]
        log.info("Batches: %d new, %d unchanged.", new, unchanged)
        if build:
            await pipeline.landed()
    if build:
        await build_once(settings, catalogue, clock)
    return new


def _batch(snapshot: Snapshot, fetched_at: datetime) -> Batch:
    described = f"{snapshot.entity} {snapshot.partition} {snapshot.window}"
    try:
        batch = Batch.of(
            snapshot.payload,
            entity=snapshot.entity,
            partition=snapshot.partition,
            kind=Kind.SNAPSHOT,
            window=snapshot.window,
            fetched_at=fetched_at,
        )
    except (DamagedError, ValueError) as error:
        raise F1StreamError(f"The source's snapshot of {described} is wrong: {error}.") from error
    if batch.is_oversized:
        raise F1StreamError(
            f"The snapshot of {described} is over {MAX_SOURCE_BYTES >> 20} MiB, or over "
            f"{MAX_COMPRESSED_BYTES // 1000} KB compressed. Cut it into smaller windows."
        )
    return batch
