"""The order of practice and qualifying: by best lap, a phase at a time."""

import math
from itertools import pairwise

from stream.live.feeds import Row
from stream.live.view.control import Control, Period
from stream.live.view.line import Line
from stream.live.view.session import Session

_IN_LAST_PHASE = 10
# A lap's start is approximate, so one begun just before the flag gets a moment's grace.
_FLAG_GRACE_S = 3


def advancing(phase: int, car_count: int) -> int | None:
    """How many cars get out of a phase of qualifying: 15 of 20 or 16 of 22, and then 10."""
    return {1: max(15, (car_count + _IN_LAST_PHASE) // 2), 2: _IN_LAST_PHASE}.get(phase)


def order_by_time(session: Session, control: Control) -> list[Line]:
    laps, reports = session.by_car("laps"), session.by_car("positions")
    cars = sorted(
        session.cars, key=lambda car: reports[car][0]["position"] if reports[car] else math.inf
    )
    lines = [Line(car, laps=sum(bool(lap["lap_duration"]) for lap in laps[car])) for car in cars]
    running, eliminated = lines, list[Line]()
    phases: list[Period] = control.phases or [Period(-math.inf)]
    for number, phase in enumerate(phases, 1):
        if through := advancing(number - 1, len(cars)):
            for line in running[through:]:
                line.status = "eliminated"
            running, eliminated = running[:through], running[through:] + eliminated
        bests = {car: _best(laps[car], phase, control) for car in cars}
        # The sort is stable, so a car with no time yet keeps its place from the phase before.
        running = sorted(running, key=lambda line: bests[line.driver_number] or (math.inf, 0))
        for line in running:
            best = bests[line.driver_number]
            line.best_lap_s = best[0] if best else None
            line.phase = number if session.kind == "qualifying" else None
    lines = running + eliminated
    for position, line in enumerate(lines, 1):
        line.position = position
    set_gaps(lines)
    return lines


def set_gaps(lines: list[Line]) -> None:
    """Only between times of the leader's phase: earlier ones were set on another track."""
    timed = [
        (line, line.best_lap_s)
        for line in lines
        if line.best_lap_s and line.phase == lines[0].phase
    ]
    for line in lines:
        line.gap_s = line.interval_s = None
    for (_, ahead_s), (line, time_s) in pairwise(timed):
        line.gap_s, line.interval_s = round(time_s - timed[0][1], 3), round(time_s - ahead_s, 3)


def stands(lap: Row, control: Control) -> bool:
    """Whether a lap has a time that may count as a best."""
    time_s = lap["lap_duration"] or 0
    is_deleted = (lap["driver_number"], round(time_s, 3)) in control.deleted_laps
    return time_s > 0 and not (lap["is_pit_out_lap"] or is_deleted)


def _best(laps: list[Row], phase: Period, control: Control) -> tuple[float, float] | None:
    """The time, and when it was set: of two equal times the earlier ranks first."""
    in_laps = {lap["lap_number"] - 1 for lap in laps if lap["is_pit_out_lap"]}
    counted = [
        (lap["lap_duration"], lap["date_start"] or 0)
        for lap in laps
        if stands(lap, control)
        and lap["lap_number"] not in in_laps
        and phase.start_s <= (lap["date_start"] or 0) < phase.end_s + _FLAG_GRACE_S
    ]
    return min(counted, default=None)
