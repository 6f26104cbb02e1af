"""The published result, which replaces our own order once it is there."""

import math
from itertools import pairwise

import msgspec

from stream.live.feeds import Row
from stream.live.view.line import Line
from stream.live.view.road import laps_in, seconds_in
from stream.live.view.session import Session
from stream.live.view.timed import set_gaps


def classified(session: Session, lines: list[Line]) -> list[Line]:
    results = {row["driver_number"]: row for row in session.rows["session_results"]}
    for line in lines:
        line.position = line.gap_s = line.interval_s = None
        if result := results.get(line.driver_number):
            _apply(line, result, session.kind)
    lines = sorted(lines, key=lambda line: (line.position or math.inf, line.status == "dsq"))
    if session.kind != "race":
        set_gaps(lines)
        return lines
    for ahead, line in pairwise(lines):
        ahead_s = 0 if ahead.position == 1 else ahead.gap_s
        if line.gap_s is not None and ahead_s is not None:
            line.interval_s = round(line.gap_s - ahead_s, 3)
    return lines


def _apply(line: Line, result: Row, kind: str) -> None:
    line.position = int(seconds_in(result["position"]) or 0) or None
    line.laps = result["number_of_laps"] or line.laps
    if kind == "race":
        line.status = "finished" if line.position else "dnf"
        line.gap_s = seconds_in(result["gap_to_leader"]) or None
        line.laps_behind = laps_in(result["gap_to_leader"])
    elif kind == "practice":
        line.best_lap_s = seconds_in(result["duration"]) or line.best_lap_s
    elif times := _phase_times(result["duration"]):
        line.phase = max(*times, line.phase or 1)
        line.best_lap_s = times.get(line.phase)
    line.status = next((flag for flag in ("dsq", "dns", "dnf") if result[flag]), line.status)


def _phase_times(duration: str | None) -> dict[int, float]:
    try:
        times = msgspec.json.decode(duration or "", type=list[float | None])
    except msgspec.MsgspecError:
        return {}
    return {phase: time_s for phase, time_s in enumerate(times[:3], 1) if time_s}
