"""How OpenF1 builds its rows up during a session, worked backwards from the finished ones."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from stream.rehearsal.filters import Condition
from stream.rehearsal.recording import Recording
from stream.rehearsal.rows import Floats, Indices, Rows, epoch_seconds, is_number

Row = dict[str, Any]
# A version is a time and the fields that still differ from the finished row, which comes last.
Versions = Iterator[tuple[float, Row]]

_HOUR_S = 3600
_LONGEST_OVERRUN_S = 6 * _HOUR_S
_RESULTS_AFTER_S = 120
_NEW_STINT_NOTICED_AFTER_S = 5
_FILLED_BY_SECTOR = (
    ("duration_sector_1", "segments_sector_1", "i1_speed"),
    ("duration_sector_2", "segments_sector_2", "i2_speed"),
    ("duration_sector_3", "segments_sector_3", "st_speed", "lap_duration"),
)
_FLAG_MESSAGES = tuple((Condition("=", text),) for text in ("CHEQUERED FLAG", "SESSION FINISHED"))


@dataclass(frozen=True)
class History:
    versions: Rows  # those of one row lie together, oldest first
    happens_s: Floats
    row_of: Indices | None  # None when no row is ever revised


def history_of(recording: Recording, endpoint: str) -> History:
    session, rows = _Session(recording), recording.rows(endpoint)
    if endpoint not in _REVISED:
        return History(rows, _event_times(session, rows), None)
    versions, times, row_of = [], [], []
    for index, (row, text) in enumerate(zip(rows.objects(), rows.split(), strict=True)):
        for time_s, unfinished in _REVISED[endpoint](session, row):
            draft = {field: unfinished.get(field, value) for field, value in row.items()}
            versions.append(text if draft == row else draft)
            times.append(time_s)
            row_of.append(index)
    return History(Rows.of(versions), np.array(times, float), np.array(row_of, np.int64))


class _Session:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.start_s = _known(epoch_seconds(recording.session.get("date_start")), 0)
        self.end_s = _known(epoch_seconds(recording.session.get("date_end")), self.start_s)

    @cached_property
    def laps(self) -> dict[tuple[float, float], tuple[float, float]]:
        """Each lap's start and end. A lap without a start follows its driver's previous one."""
        laps = {_lap_key(lap): lap for lap in self._recording.rows("laps").objects()}
        starts_s = {key: epoch_seconds(lap.get("date_start")) for key, lap in laps.items()}
        spans: dict[tuple[float, float], tuple[float, float]] = {}
        last_end_s: dict[float, float] = {}
        for (driver, number), lap in sorted(laps.items()):
            start_s = _known(starts_s[driver, number], last_end_s.get(driver, self.start_s))
            next_s = _known(starts_s.get((driver, number + 1), math.nan), math.inf)
            sectors_s = sum(_number(lap, fields[0]) for fields in _FILLED_BY_SECTOR)
            untimed_s = sectors_s if math.isinf(next_s) else math.inf
            duration_s = _number(lap, "lap_duration") or untimed_s
            # An out-lap's duration can include time in the garage, before its start.
            last_end_s[driver] = max(start_s, min(start_s + duration_s, next_s))
            spans[driver, number] = start_s, last_end_s[driver]
        return spans

    @cached_property
    def flag_s(self) -> float:
        """When it really finished: races overrun, and not every one records its flag."""
        control = self._recording.rows("race_control")
        flags = control.column("date").times[control.matching({"message": _FLAG_MESSAGES})]
        times = [*flags[~np.isnan(flags)]] or [end_s for _, end_s in self.laps.values()]
        return float(max(times, default=self.end_s))


def _event_times(session: _Session, rows: Rows) -> Floats:
    """A row with no date, or an impossibly late one, was written with the row before it."""
    times = np.concatenate([[session.start_s - _HOUR_S], rows.column("date").times])
    is_usable = times < session.end_s + _LONGEST_OVERRUN_S
    filled: Floats = times[np.maximum.accumulate(np.where(is_usable, np.arange(len(times)), 0))]
    return filled[1:]


def _lap(session: _Session, lap: Row) -> Versions:
    time_s, end_s = session.laps[_lap_key(lap)]
    for sector, fields in enumerate(_FILLED_BY_SECTOR):
        to_come = (field for later in _FILLED_BY_SECTOR[sector:] for field in later)
        yield min(time_s, end_s), dict.fromkeys(to_come)
        time_s += _number(lap, fields[0])
    yield end_s, {}


def _stint(session: _Session, stint: Row) -> Versions:
    """`lap_end` follows the lap counter, and goes back by one once the next stint is noticed."""
    driver, first, last = (_number(stint, f) for f in ("driver_number", "lap_start", "lap_end"))
    counted = [
        (start_s, int(lap))
        for (car, lap), (start_s, _) in session.laps.items()
        if car == driver and first <= lap <= last + 1
    ]
    if not counted:
        yield session.flag_s, {}
        return
    start_s, lap = counted[0]
    yield start_s + _NEW_STINT_NOTICED_AFTER_S, {"lap_end": lap, "compound": None}
    yield start_s + 2 * _NEW_STINT_NOTICED_AFTER_S, {"lap_end": lap}
    for start_s, lap in counted[1:]:
        yield start_s, {"lap_end": lap}
    if lap != stint.get("lap_end"):
        yield start_s + _NEW_STINT_NOTICED_AFTER_S, {}


def _pit(session: _Session, pit: Row) -> Versions:
    """The first feed reports the entry. A better one then overwrites it, date and all."""
    exit_s = _known(epoch_seconds(pit.get("date")), session.flag_s)
    if lane_s := _number(pit, "lane_duration") or _number(pit, "pit_duration"):
        entry = datetime.fromtimestamp(round(exit_s - lane_s, 3), UTC)
        untimed: Row = dict.fromkeys(("lane_duration", "pit_duration", "stop_duration"))
        yield entry.timestamp(), untimed | {"date": entry.isoformat()}
    yield exit_s, {}


def _standing(session: _Session, row: Row) -> Versions:
    as_before = {f"{name}_current": row.get(f"{name}_start") for name in ("position", "points")}
    yield session.start_s, as_before
    yield session.flag_s, {}


def _result(session: _Session, _row: Row) -> Versions:
    yield session.flag_s + _RESULTS_AFTER_S, {}


_REVISED: dict[str, Callable[[_Session, Row], Versions]] = {
    "laps": _lap,
    "stints": _stint,
    "pit": _pit,
    "championship_drivers": _standing,
    "championship_teams": _standing,
    "session_result": _result,
    "starting_grid": _result,
}


def _lap_key(lap: Row) -> tuple[float, float]:
    return _number(lap, "driver_number"), _number(lap, "lap_number")


def _number(row: Row, field: str) -> float:
    return float(row[field]) if is_number(row.get(field)) else 0


def _known(seconds: float, otherwise: float) -> float:
    return otherwise if math.isnan(seconds) else seconds
