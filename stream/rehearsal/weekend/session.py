"""What a simulated session leaves behind. Times are seconds from its scheduled start."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from stream.rehearsal.rows import Floats
from stream.rehearsal.weekend.circuit import CELLS
from stream.rehearsal.weekend.field import Driver

Row = dict[str, Any]

FEEDS_BEGIN_S = -60
_LOCAL_TIME = timedelta(hours=2)


@dataclass(frozen=True)
class Slot:
    meeting_key: int
    session_key: int
    name: str
    kind: str
    start: datetime
    length: timedelta

    @property
    def end(self) -> datetime:
        return self.start + self.length

    @property
    def keys(self) -> Row:
        return {"meeting_key": self.meeting_key, "session_key": self.session_key}

    def date(self, time_s: float) -> str:
        return (self.start + timedelta(milliseconds=round(time_s * 1000))).isoformat()

    def local_time(self, time_s: float) -> str:
        return f"{self.start + _LOCAL_TIME + timedelta(seconds=time_s):%H:%M:%S}"


@dataclass(frozen=True)
class Stint:
    first_lap: int
    compound: str
    stationary_s: float | None = None  # at the stop that began it, in a race


@dataclass(eq=False)
class Drive:
    """One car's session."""

    driver: Driver
    passes_s: Floats  # when it entered each cell of each lap, and then left the last
    stints: list[Stint] = field(default_factory=list)
    drs_laps: set[int] = field(default_factory=set)
    cool_down_laps: int = 0  # driven after the flag, and not timed

    @property
    def laps_completed(self) -> int:
        return (len(self.passes_s) - 1) // CELLS - self.cool_down_laps

    @property
    def laps_begun(self) -> int:
        return self.laps_completed + bool((len(self.passes_s) - 1) % CELLS)

    @property
    def now_s(self) -> float:
        return float(self.passes_s[-1])

    def add_lap(self, cells_s: Floats) -> None:
        self.passes_s = np.concatenate([self.passes_s, self.now_s + np.cumsum(cells_s)])

    def at(self, lap: int, cell: int) -> float | None:
        """When it entered a cell, to the millisecond; None if it never got there."""
        index = (lap - 1) * CELLS + cell
        return round(float(self.passes_s[index]), 3) if 0 <= index < len(self.passes_s) else None

    def line_s(self, lap: int) -> float:
        """When it finished a lap that it did finish; for lap 0, when it started."""
        return round(float(self.passes_s[lap * CELLS]), 3)

    def lap_s(self, lap: int) -> float:
        return round(self.line_s(lap) - self.line_s(lap - 1), 3)

    def cells_covered(self, times_s: Floats) -> Floats:
        return np.interp(times_s, self.passes_s, np.arange(len(self.passes_s)))


@dataclass(frozen=True)
class Session:
    slot: Slot
    drives: list[Drive]
    rows: dict[str, list[Row]]  # by endpoint, those that depend on the kind of session

    @property
    def is_race(self) -> bool:
        return self.slot.kind == "Race"

    @property
    def feeds_end_s(self) -> float:
        flags = (row for row in self.rows["race_control"] if row["flag"] == "CHEQUERED")
        last_flag = datetime.fromisoformat(max(row["date"] for row in flags))
        flag_s = (last_flag - self.slot.start).total_seconds()
        return max(flag_s, *(drive.now_s for drive in self.drives)) + 10


def result(driver: Driver, position: int | None, laps: int, duration: Any, gap: Any) -> Row:
    return {
        "position": position,
        "driver_number": driver.number,
        "number_of_laps": laps,
        "dnf": position is None,
        "dns": False,
        "dsq": False,
        "duration": duration,
        "gap_to_leader": gap,
    }


def position_changes(slot: Slot, orders: list[tuple[float, list[Driver]]]) -> list[Row]:
    """An opening row for each car, and then a row only when its place changes."""
    places: dict[Driver, int] = {}
    rows = []
    for time_s, order in orders:
        for place, driver in enumerate(order, 1):
            if places.get(driver) != place:
                places[driver] = place
                rows.append(
                    {"date": slot.date(time_s), "driver_number": driver.number, "position": place}
                )
    return rows
