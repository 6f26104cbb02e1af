"""The timing tower: an order, with all that is shown beside each car."""

import re

from stream.live.feeds import Row
from stream.live.view import motion, tyres
from stream.live.view.classification import classified
from stream.live.view.control import Control
from stream.live.view.line import Line
from stream.live.view.road import order_on_the_road
from stream.live.view.session import Session
from stream.live.view.timed import order_by_time, stands


def tower(session: Session, control: Control) -> list[Line]:
    is_race = session.kind == "race"
    lines = order_on_the_road(session, control) if is_race else order_by_time(session, control)
    drivers, laps, stints, pits, locations, samples = map(
        session.by_car, ("drivers", "laps", "stints", "pits", "locations", "car_data")
    )
    for line in lines:
        car = line.driver_number
        _name(line, drivers[car][-1] if drivers[car] else {})
        run = [lap for lap in laps[car] if not is_race or lap["lap_number"] <= max(line.laps, 1)]
        timed = [lap for lap in run if lap["lap_duration"]]
        if not is_race:  # an out-lap's time includes the wait in the garage
            timed = [lap for lap in timed if not lap["is_pit_out_lap"]]
        line.last_lap_s = timed[-1]["lap_duration"] if timed else None
        if run and (lap := laps[car][-1])["lap_number"] > 1 and not lap["is_pit_out_lap"]:
            line.crossed_line_s = lap["date_start"]
        passes = tyres.passes(car, pits[car], laps[car], control) if is_race else []
        if is_race:
            _add_race(line, timed, passes, control)
        if sets := tyres.sets_used(stints[car], passes):
            laps_done = line.laps if is_race else _laps_done(laps[car])
            line.tyre = tyres.tyre_of(sets[-1], laps_done)
            line.compounds = [one["compound"] for one in sets]
        line.location = motion.location(locations[car][-1]) if locations[car] else None
        line.telemetry = motion.telemetry(samples[car][-1]) if samples[car] else None
    return classified(session, lines) if session.rows["session_results"] else lines


def _name(line: Line, driver: Row) -> None:
    line.acronym = driver.get("name_acronym") or str(line.driver_number)
    line.name, line.team = driver.get("full_name"), driver.get("team_name")
    colour = re.fullmatch(r"#?([0-9a-f]{6})", (driver.get("team_colour") or "").lower())
    line.colour = f"#{colour[1]}" if colour else None


def _add_race(line: Line, timed: list[Row], passes: list[tyres.Pass], control: Control) -> None:
    line.best_lap_s = min((x["lap_duration"] for x in timed if stands(x, control)), default=None)
    line.stops = sum(one.is_stop for one in passes)
    if line.status == "running" and passes and not passes[-1].is_over:
        line.status = "pit"


def _laps_done(laps: list[Row]) -> int:
    return int(laps[-1]["lap_number"] - (not laps[-1]["lap_duration"])) if laps else 0
