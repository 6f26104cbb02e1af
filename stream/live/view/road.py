"""A race's order on the road.

Crossings of the timing line decide it. The `position` and `intervals` feeds are quicker, but they
miss changes and are reshuffled after the flag, so they only say what has happened since the line.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from stream.live.feeds import TRAIL_S, Row
from stream.live.view.control import Control
from stream.live.view.line import Line
from stream.live.view.session import Session

# The flag's message and the winner's crossing are timed apart.
_FLAG_SLACK_S = 20
# The leader crosses the line twice in one lap of a car that it laps, but never three times.
_CROSSINGS_TO_RETIRE = 3
# A car this late at the line has stopped somewhere, and its last gap would mislead.
_OVERDUE_S = 45


@dataclass
class _Car:
    number: int
    crossings: dict[int, float]  # when it ended each lap
    reports: list[Row]  # from the `position` feed
    intervals: list[Row]
    has_finished: bool = False

    @property
    def laps(self) -> int:
        return max(self.crossings, default=0)

    @property
    def crossed_s(self) -> float:
        return self.crossings.get(self.laps, -math.inf)

    @property
    def reported(self) -> float:
        return self.reports[-1]["position"] if self.reports else math.inf

    def has_passed(self, ahead: _Car) -> bool:
        if self.laps != ahead.laps or ahead.has_finished:
            return False
        since_s = ahead.crossed_s
        # An overtake gives both cars a new row, so an old row on either side proves nothing.
        if all(car.reports and car.reports[-1]["date"] > since_s for car in (self, ahead)):
            return self.reported < ahead.reported
        mine, theirs = self._gaps_s(since_s), ahead._gaps_s(since_s)
        return len(mine) == len(theirs) == 2 and max(mine) < min(theirs)

    def _gaps_s(self, since_s: float) -> list[float]:
        """The last two, since cars' gaps are measured at different moments."""
        gaps = (seconds_in(row["gap_to_leader"]) for row in self.intervals if row["date"] > since_s)
        return [gap_s for gap_s in gaps if gap_s is not None][-2:]


def order_on_the_road(session: Session, control: Control) -> list[Line]:
    laps, reports, intervals = map(session.by_car, ("laps", "positions", "intervals"))
    cars = [_Car(n, _crossings(laps[n]), reports[n], intervals[n]) for n in session.cars]
    if control.flag_s is not None:
        _take_the_flag(cars, control.flag_s)
    cars = _ordered(cars)
    leading = _leading_crossings(cars)
    lines = [_line(car, leading, session.clock_s) for car in cars]
    for (ahead, car), line in zip(pairwise(cars), lines[1:], strict=True):
        if line.status != "out" and car.laps in ahead.crossings and ahead.laps - car.laps < 2:
            line.interval_s = _elapsed(ahead.crossings[car.laps], car.crossed_s)
    for position, line in enumerate(lines, 1):
        line.position = position
        if position == 1:
            line.gap_s, line.laps_behind = None, 0
        elif control.red_flags.is_open:  # the field is parked, and will restart together
            line.gap_s = line.interval_s = None
        elif line.status == "running":
            _refresh_gaps(line, intervals[line.driver_number], session.clock_s)
    return lines


def laps_in(gap: str | None) -> int:
    """From +1 LAP, +2 LAPS, 1 L or 1L."""
    found = re.fullmatch(r"\+?(\d{1,3}) ?L(APS?)?", gap or "")
    return int(found[1]) if found else 0


def seconds_in(gap: str | None) -> float | None:
    return round(float(gap), 3) if gap and re.fullmatch(r"\+?\d+(\.\d+)?", gap) else None


def _crossings(laps: Iterable[Row]) -> dict[int, float]:
    crossings = {}
    for lap in laps:  # in order, so that the next lap's start has the last word
        number, start_s = lap["lap_number"], lap["date_start"]
        if start_s and number > 1:
            crossings[number - 1] = start_s
        if start_s and lap["lap_duration"] and number > 0:
            crossings[number] = start_s + lap["lap_duration"]
    return crossings


def _leading_crossings(cars: Iterable[_Car]) -> dict[int, float]:
    leading: dict[int, float] = {}
    for car in cars:
        for lap, time_s in car.crossings.items():
            leading[lap] = min(time_s, leading.get(lap, math.inf))
    return leading


def _take_the_flag(cars: list[_Car], flag_s: float) -> None:
    """Each car's race ends the first time that it crosses the line once the winner has."""
    leading = _leading_crossings(cars).values()
    won_s = min((time_s for time_s in leading if time_s > flag_s - _FLAG_SLACK_S), default=math.inf)
    for car in cars:
        if after := [lap for lap, time_s in car.crossings.items() if time_s >= won_s]:
            car.crossings = {lap: at for lap, at in car.crossings.items() if lap <= min(after)}
            car.has_finished = True


def _ordered(cars: list[_Car]) -> list[_Car]:
    order: list[_Car] = []
    for car in sorted(cars, key=lambda car: (-car.laps, car.crossed_s, car.reported)):
        place = len(order)
        while place and car.has_passed(order[place - 1]):
            place -= 1
        order.insert(place, car)
    return order


def _line(car: _Car, leading: dict[int, float], clock_s: float) -> Line:
    line = Line(car.number, laps=car.laps)
    line.grid_position = car.reports[0]["position"] if car.reports else None
    if car.has_finished:
        line.status = "finished"
    elif sum(time_s > car.crossed_s for time_s in leading.values()) >= _CROSSINGS_TO_RETIRE:
        line.status = "out"
    if car.laps and line.status != "out":
        led = max(lap for lap, time_s in leading.items() if time_s <= car.crossed_s)
        line.laps_behind = led - car.laps
        line.gap_s = None if line.laps_behind else _elapsed(leading[car.laps], car.crossed_s)
        due_s = leading.get(car.laps + 1, math.inf) + (line.gap_s or 0)
        if clock_s > due_s + _OVERDUE_S:
            line.gap_s = None
    return line


def _elapsed(first_s: float, second_s: float) -> float | None:
    return round(second_s - first_s, 3) if second_s >= first_s else None


def _refresh_gaps(line: Line, intervals: list[Row], clock_s: float) -> None:
    """The feed is newer than the line. In it, null means that a value was not in that update."""
    for row in intervals:
        if row["date"] > clock_s - TRAIL_S:
            gap_s, behind = seconds_in(row["gap_to_leader"]), laps_in(row["gap_to_leader"])
            if gap_s or behind:
                line.gap_s, line.laps_behind = gap_s, behind
            if row["interval"]:
                line.interval_s = seconds_in(row["interval"])
