"""Fetching finished sessions as snapshots. It resumes from the archive."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from schemas.batch import Batch, Kind
from schemas.errors import F1StreamError
from schemas.window import Window
from stream.history import History, Outcome
from stream.openf1 import windows
from stream.openf1.calendar import Session
from stream.openf1.client import OpenF1
from stream.openf1.completeness import lacking, settled_at
from stream.openf1.corners import fetch_corners
from stream.openf1.endpoints import TIME_SERIES
from stream.openf1.http import TooLargeError
from stream.pipeline import Pipeline
from stream.tasks import task_group

log = logging.getLogger(__name__)

_NEVER = datetime.max.replace(tzinfo=UTC)
# After this many empty windows in a row, once the session is under way, ask for the rest at once.
_EMPTY_RUN = 2
_WIDEST_PEEL = timedelta(days=365 * 100)


@dataclass
class Summary:
    sessions_fetched: int = 0
    sessions_complete: int = 0  # already, so not asked for
    rows: int = 0  # in published snapshots
    outcomes: Counter[Outcome] = field(default_factory=Counter)

    def __str__(self) -> str:
        notes = {
            "batches unchanged": self.outcomes[Outcome.UNCHANGED],
            "shrunken batches kept from replacing rows": self.outcomes[Outcome.SHRUNKEN],
            "sessions already complete": self.sessions_complete,
        }
        return (
            f"Fetched {self.sessions_fetched} session{'' if self.sessions_fetched == 1 else 's'}: "
            f"{self.rows:,} rows in {self.outcomes[Outcome.PUBLISHED]:,} new batches."
        ) + "".join(f" {note.capitalize()}: {count}." for note, count in notes.items() if count)


@dataclass(frozen=True)
class _Job:
    session: Session
    history: History
    settled: datetime
    wanted: dict[str, list[Window]]

    @property
    def size(self) -> int:
        return sum(map(len, self.wanted.values()))


@dataclass
class Backfill:
    api: OpenF1
    pipeline: Pipeline
    refresh: bool = False
    allow_shrink: bool = False
    # Told the session in hand, and how many of all the windows are done.
    on_progress: Callable[[Session, int, int], object] = lambda *_: None
    summary: Summary = field(default_factory=Summary)
    _done: int = 0
    _total: int = 0

    async def run(self, sessions: list[Session]) -> Summary:
        """Fetches those that have finished and are not complete."""
        due = [session for session in sessions if self._is_due(session)]
        await self.fetch(due)
        return self.summary

    async def fetch(self, sessions: list[Session]) -> None:
        """The same, for sessions known to have finished, whatever the schedule says."""
        jobs = [await self._plan(session) for session in sessions]
        self._total += sum(job.size for job in jobs)
        for job in jobs:
            if not job.wanted:
                self.summary.sessions_complete += 1
                continue
            self.on_progress(job.session, self._done, self._total)
            async with task_group() as tasks:
                for entity in job.wanted:
                    tasks.create_task(self._fetch_entity(job, entity))
            self.summary.sessions_fetched += 1
        await fetch_corners(self.pipeline, sessions, refresh=self.refresh)

    def _is_due(self, session: Session) -> bool:
        now = self.pipeline.clock.now()
        if session.is_cancelled:
            log.info("Skipping %s: it was cancelled.", session)
        elif now < session.start:
            log.info("Skipping %s: it starts on %s.", session, f"{session.start:%Y-%m-%d}")
        elif now < session.end:
            log.info("Skipping %s: it is under way. `f1stream tail` follows it.", session)
        else:
            return True
        return False

    async def _plan(self, session: Session) -> _Job:
        pipeline = self.pipeline
        history = await History.read(pipeline, str(session.key))
        batches = [header for entity in pipeline.catalogue for header in history.of(entity.name)]
        settled = await settled_at(session, batches, pipeline.archive, pipeline.catalogue)
        now = pipeline.clock.now()
        wanted = lacking(session, batches, _NEVER if self.refresh else settled, now)
        # Until it has settled, an unchanged snapshot gains nothing by a newer fetch time.
        return _Job(session, history, settled if settled <= now else session.start, wanted)

    async def _fetch_entity(self, job: _Job, entity: str) -> None:
        held = job.history.of(entity)
        queue, empty_run = list(job.wanted[entity]), 0
        while queue:
            window, planned = queue.pop(0), 1
            rest = Window(window.start, None)
            if empty_run >= _EMPTY_RUN and not any(h.window.overlaps(rest) for h in held):
                window, planned, queue = rest, 1 + len(queue), []
            rows = await self._fetch_window(job, entity, window)
            empty_run = empty_run + 1 if not rows and window.low >= job.session.start else 0
            self._done += planned
            self.on_progress(job.session, self._done, self._total)

    async def _fetch_window(
        self, job: _Job, entity: str, window: Window, peel: timedelta = windows.STEP
    ) -> int:
        """Returns how many rows it has, however many requests that took."""
        try:
            snapshot = await self._request(job, entity, window)
        except TooLargeError as error:
            can_split = entity in TIME_SERIES and peel < _WIDEST_PEEL
            halves = windows.split(window, job.session, peel) if can_split else []
            if not halves:
                raise F1StreamError(
                    f"{error} It cannot be split further. The server may be overloaded: "
                    "run the same command later, and it resumes."
                ) from error
            rows = await self._fetch_window(job, entity, halves[0])
            # Past an empty stretch, take longer strides towards wherever the rows are.
            return rows + await self._fetch_window(
                job, entity, halves[1], peel * (1 if rows else 2)
            )
        outcome = await job.history.offer(
            snapshot, allow_shrink=self.allow_shrink, renew_before=job.settled
        )
        self.summary.outcomes[outcome] += 1
        if outcome is Outcome.PUBLISHED:
            self.summary.rows += snapshot.header.row_count
        return snapshot.header.row_count

    async def _request(self, job: _Job, entity: str, window: Window) -> Batch:
        cut = partial(
            Batch.of,
            entity=entity,
            partition=job.history.partition,
            kind=Kind.SNAPSHOT,
            window=window,
            fetched_at=job.history.stamp(),
            unpacked=not self.pipeline.bus.durable,  # this process will load it
        )
        filters = {"session_key": job.session.key}
        snapshot = await self.api.get(self.pipeline.catalogue[entity], filters, cut, window)
        if snapshot.is_oversized:
            raise TooLargeError(f"{snapshot.header} is too large for one batch.")
        return snapshot
