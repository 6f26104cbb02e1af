"""A car's stops and tyres. Not every pass through the pit lane is a stop."""

from dataclasses import dataclass

from stream.live.feeds import Row
from stream.live.view.control import Control
from stream.live.view.line import Tyre

_LONGEST_STOP_S = 180


@dataclass
class Pass:
    lap: int
    entered_s: float
    is_over: bool
    is_stop: bool
    keeps_tyres: bool  # behind the safety car, or serving a penalty


def passes(car: int, pits: list[Row], laps: list[Row], control: Control) -> list[Pass]:
    """Of a race. Some have no pit rows, but every out-lap follows a pass."""
    starts_s = {lap["lap_number"]: lap["date_start"] for lap in laps}
    known = {lap["lap_number"] - 1: (lap["date_start"], 0) for lap in laps if lap["is_pit_out_lap"]}
    for pit in pits:  # dated at the entry and untimed, until the car has left
        known[pit["lap_number"]] = pit["date"], pit["lane_duration"] or pit["pit_duration"]
    owed_s = [given_s for number, given_s in control.pass_penalties if number == car]
    found = []
    for lap, (dated_s, lane_s) in sorted(known.items()):
        if lap < 1 or not dated_s:
            continue
        entered_s = dated_s - (lane_s or 0)
        is_over = lane_s is not None or lap + 2 in starts_s
        # With no time in the lane, the stoppage may lie anywhere in the lap.
        since_s = entered_s if lane_s else starts_s.get(lap) or entered_s
        is_red = control.red_flags.overlap(since_s, dated_s) or (lane_s or 0) > _LONGEST_STOP_S
        is_led = control.via_pit_lane.overlap(entered_s, entered_s)
        is_green = not (is_red or control.neutralised.overlap(entered_s, entered_s))
        is_penalty = is_green and bool(owed_s) and owed_s[0] < entered_s
        if is_penalty:
            owed_s.pop(0)
        is_stop = is_over and not (is_red or is_led or is_penalty)
        found.append(Pass(lap, entered_s, is_over, is_stop, is_led or is_penalty))
    return found


def sets_used(stints: list[Row], passed: list[Pass]) -> list[Row]:
    """The stints that are real. The feed opens one at every pass, with new tyres or not."""
    unchanged = {one.lap + 1 for one in passed if one.keeps_tyres}
    sets: list[Row] = []
    for stint in stints:
        if stint["lap_start"] is None:
            continue
        if sets and stint["lap_start"] <= sets[-1]["lap_start"]:
            sets.pop()  # no lap was run on it
        is_same = sets and stint["compound"] in (None, sets[-1]["compound"])
        if not (is_same and stint["lap_start"] in unchanged):
            sets.append(stint)
    return sets


def tyre_of(stint: Row, laps_done: int) -> Tyre:
    worn = stint["tyre_age_at_start"]
    run = max(laps_done - stint["lap_start"] + 1, 0)
    return Tyre(stint["compound"], None if worn is None else worn + run)
