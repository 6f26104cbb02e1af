"""Several recordings as one API: a merged calendar, and queries across sessions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
import numpy as np

from schemas.batch import join_rows
from stream.rehearsal.filters import Filters
from stream.rehearsal.recording import CIRCUITS, Recording
from stream.rehearsal.rows import Indices, Rows, epoch_seconds

CALENDAR = {"sessions": "session_key", "meetings": "meeting_key"}
_SESSION_FIELDS = ("session_key", "meeting_key")
# The API sorts by these, and `date` is not among them: time series come as they were written.
_SORT_FIELDS = {
    "sessions": "date_start",
    "meetings": "date_start",
    "laps": "date_start",
    "championship_drivers": "position_current",
    "championship_teams": "position_current",
}
_LATEST_LOOKS_AHEAD_S = 60
_LIVE_MARGIN_S = 30 * 60

Part = tuple[Rows, Indices]
Finder = Callable[[Recording, str, Filters], Part]


def find_recorded(recording: Recording, endpoint: str, filters: Filters) -> Part:
    rows = recording.rows(endpoint)
    return rows, np.flatnonzero(rows.matching(filters))


@dataclass(frozen=True)
class Selection:
    """Rows that were found. Counting them is free; `payload` does the copying."""

    endpoint: str
    parts: list[Part]

    def __len__(self) -> int:
        return sum(len(indices) for _, indices in self.parts)

    def payload(self) -> bytes:
        payloads = [rows.payload(indices) for rows, indices in self.parts if len(indices)]
        payload = payloads[0] if len(payloads) == 1 else join_rows([one[1:-1] for one in payloads])
        if self.endpoint not in _SORT_FIELDS:
            return payload
        rows = Rows(payload)
        column = rows.column(_SORT_FIELDS[self.endpoint])
        nulls_first = np.nan_to_num(np.fmax(column.times, column.numbers), nan=-np.inf)
        return rows.payload(np.argsort(nulls_first, kind="stable"))


class Library:
    """Immutable. Of two recordings of one session, the later is served."""

    def __init__(self, recordings: Iterable[Recording]) -> None:
        distinct = {one.session_key: one for one in recordings}.values()
        ordered = sorted(distinct, key=lambda one: (one.meeting_key, one.session_key))
        self.recordings = {one.session_key: one for one in ordered}
        self._keys = Rows.of(one.session for one in ordered)
        self._calendar = {name: _merged(ordered, name, key) for name, key in CALENDAR.items()}
        self._schedule = [
            (epoch_seconds(row.get("date_start")), epoch_seconds(row.get("date_end")), row)
            for row in self._calendar["sessions"].objects()
            if not row.get("is_cancelled")
        ]

    def select(self, endpoint: str, filters: Filters, find: Finder = find_recorded) -> Selection:
        if endpoint in CALENDAR:
            rows = self._calendar[endpoint]
            return Selection(endpoint, [(rows, np.flatnonzero(rows.matching(filters)))])
        # Keys choose whole recordings, which spares reading the others and indexing these.
        on_keys = {field: filters[field] for field in _SESSION_FIELDS if field in filters}
        on_rows = {field: filters[field] for field in filters if field not in on_keys}
        chosen = zip(self.recordings.values(), self._keys.matching(on_keys), strict=True)
        parts = [find(one, endpoint, on_rows) for one, is_chosen in chosen if is_chosen]
        return Selection(endpoint, parts)

    def latest(self, now: datetime) -> dict[str, int]:
        """The keys of the session that began last; empty when none has."""
        horizon = now.timestamp() + _LATEST_LOOKS_AHEAD_S
        begun = [(start, row) for start, _, row in self._schedule if start <= horizon]
        if not begun:
            return {}
        _, newest = max(reversed(begun), key=lambda entry: entry[0])
        return {field: newest[field] for field in _SESSION_FIELDS if field in newest}

    def is_live(self, now: datetime) -> bool:
        return any(
            start - _LIVE_MARGIN_S <= now.timestamp() <= end + _LIVE_MARGIN_S
            for start, end, _ in self._schedule
        )

    def circuit(self, circuit_and_year: str) -> bytes | None:
        """The corner service's reply for `<circuit_key>/<year>`."""
        for one in self.recordings.values():
            if circuit_and_year == f"{one.session.get('circuit_key')}/{one.session.get('year')}":
                for reply in one.rows(CIRCUITS).split():
                    return bytes(reply)
        return None


def _merged(recordings: list[Recording], endpoint: str, key: str) -> Rows:
    """Each session of a weekend brings a copy of its meeting; the API lists it once."""
    texts: dict[Any, msgspec.Raw] = {}
    for recording in recordings:
        rows = recording.rows(endpoint)
        for row, text in zip(rows.objects(), rows.split(), strict=True):
            texts[str(row.get(key, bytes(text)))] = text
    return Rows.of(texts.values())
