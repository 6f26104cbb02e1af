"""The record of every scheduled run, shared by all the processes of a home folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from schemas.errors import F1StreamError

_TABLES = """
create table if not exists runs (
    id integer primary key,
    job text not null,
    started_at text not null,
    ended_at text,
    outcome text not null,
    failures integer not null,
    detail text not null
);
create index if not exists runs_by_job on runs (job, id);
create table if not exists checks (session text primary key, checked_at text not null);
"""


class Outcome(StrEnum):
    UNFINISHED = "unfinished"  # running now, or its process died
    DONE = "done"
    SKIPPED = "skipped"  # there was nothing to do
    DEFERRED = "deferred"  # a tail needed the request budget
    FAILED = "failed"


@dataclass(frozen=True)
class Run:
    job: str
    started_at: datetime
    ended_at: datetime | None
    outcome: Outcome
    failures: int  # in a row, this run included
    detail: str


class Journal:
    """Blocks, briefly."""

    def __init__(self, home: Path) -> None:
        self._path = home / "schedule.sqlite"

    def runs(self, job: str, limit: int) -> list[Run]:
        """Newest first."""
        if not self._path.exists():
            return []
        with self._open() as db:
            rows = db.execute(
                "select started_at, ended_at, outcome, failures, detail from runs "
                "where job = ? order by id desc limit ?",
                (job, limit),
            ).fetchall()
        return [
            Run(job, _time(started), ended and _time(ended), Outcome(outcome), failures, detail)
            for started, ended, outcome, failures, detail in rows
        ]

    def last(self, job: str) -> Run | None:
        return next(iter(self.runs(job, 1)), None)

    def record(self, run: Run, replacing: int | None = None) -> int | None:
        """Returns the run's id."""
        times = (run.started_at.isoformat(), run.ended_at and run.ended_at.isoformat())
        row = (replacing, run.job, *times, run.outcome, run.failures, run.detail)
        with self._open() as db:
            return db.execute(
                "insert or replace into runs values (?, ?, ?, ?, ?, ?, ?)", row
            ).lastrowid

    def checks(self) -> dict[str, datetime]:
        """When each session was last compared with the API. An unchanged one leaves no batch."""
        with self._open() as db:
            return {session: _time(at) for session, at in db.execute("select * from checks")}

    def record_check(self, session: str, at: datetime) -> None:
        with self._open() as db:
            db.execute("insert or replace into checks values (?, ?)", (session, at.isoformat()))

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as db, db:
                db.executescript(_TABLES)
                yield db
        except sqlite3.Error as error:
            raise F1StreamError(
                f"Cannot use {self._path}: {error}. Check that it can be written. Deleting it "
                "loses only the record of past runs."
            ) from error


_time = datetime.fromisoformat
