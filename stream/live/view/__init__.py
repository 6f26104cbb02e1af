"""The state as people read it: what /api/state returns and the page draws."""

from dataclasses import dataclass, field
from typing import Any

from schemas.entity import Catalogue
from stream.live.feeds import Row
from stream.live.state import State, shown
from stream.live.view import motion
from stream.live.view.control import Control, read_control, signal_of
from stream.live.view.line import Line
from stream.live.view.session import Session
from stream.live.view.timed import advancing
from stream.live.view.tower import tower

_MESSAGES_SHOWN = 40
# Rows fetched longer than this after they happened are history, and not a live feed that is late.
_LIVE_WITHIN_S = 3600
# These tick whatever happens, so they alone can be judged by their silence.
_LATE_AFTER_S = {"locations": 30, "car_data": 30, "intervals": 60, "weather": 180}


@dataclass(frozen=True)
class View:
    sections: dict[str, Any]
    traces: dict[int, Any] = field(default_factory=dict)  # by car; a viewer is sent one


def view(catalogue: Catalogue, state: State) -> View:
    """A function of the state alone. Blocks."""
    if not (source := shown(state)):
        empty: dict[str, Any] = {"tower": [], "messages": [], "feeds": [], "track": []}
        return View({"session": None, "weather": None, "trails": {}} | empty)
    session = Session(catalogue, state, source)
    control = read_control(session)
    lines = tower(session, control)
    locations, samples = session.by_car("locations"), session.by_car("car_data")
    sections = {
        "session": _headline(session, control, lines),
        "tower": lines,
        "messages": [*map(_message, session.rows["race_control"][: -_MESSAGES_SHOWN - 1 : -1])],
        "weather": _weather(session.rows["weather"][-1]) if session.rows["weather"] else None,
        "feeds": _feeds(session),
        "track": motion.outline(session.parts["locations"].cells),
        "trails": {
            car: [(row["date"], row["x"], row["y"]) for row in locations[car]]
            for car in session.cars
            if locations[car]
        },
    }
    return View(sections, {car: [*map(motion.telemetry, samples[car])] for car in session.cars})


def _headline(session: Session, control: Control, lines: list[Line]) -> Row:
    is_race, is_classified = session.kind == "race", bool(session.rows["session_results"])
    has_started = is_classified or any(lap["date_start"] for lap in session.rows["laps"])
    has_started = has_started or bool(control.phases)
    status = "chequered" if is_classified else control.status
    laps = max((line.laps for line in lines), default=0)
    is_won = is_classified or any(line.status == "finished" for line in lines)
    phase = max(len(control.phases), 1) if session.kind == "qualifying" else None
    order = "best_lap" if not is_race else "road" if has_started else "grid"
    return {
        "key": session.source.partition,
        "run_id": session.source.run_id or None,
        "kind": session.kind,
        "name": session.calendar.get("session_name"),
        "meeting": session.meeting.get("meeting_name") or session.calendar.get("location"),
        "circuit": session.calendar.get("circuit_short_name"),
        "year": session.calendar.get("year"),
        "utc_offset_s": session.utc_offset_s,
        "clock_s": session.clock_s or None,
        "fetched_s": _fetched_s(session),
        "track_status": "not_started" if status == "all_clear" and not has_started else status,
        "yellow_sectors": sorted(control.yellow_sectors),
        "order": "classification" if is_classified else order,
        "lap": laps + (not is_won) if is_race and has_started else None,
        "phase": phase,
        "cut_off": advancing(phase, len(lines)) if phase and not is_classified else None,
    }


def _message(row: Row) -> Row:
    named = {name: row[name] for name in ("lap_number", "flag", "message")}
    return {"time_s": row["date"], "signal": signal_of(row)} | named


def _weather(row: Row) -> Row:
    return {
        "air_temperature_c": row["air_temperature"],
        "track_temperature_c": row["track_temperature"],
        "is_raining": None if row["rainfall"] is None else row["rainfall"] > 0,
    }


def _feeds(session: Session) -> list[Row]:
    """Each feed's lag when the last batch was fetched: behind real time, if the session is live."""
    now_s = session.clock_s
    if not session.source.run_id and 0 < _fetched_s(session) - now_s < _LIVE_WITHIN_S:
        now_s = _fetched_s(session)
    return [
        {
            "entity": name,
            "lag_s": round(now_s - newest_s, 1),
            "late_after_s": _LATE_AFTER_S.get(name),
        }
        for name, newest_s in session.newest_s.items()
    ]


def _fetched_s(session: Session) -> float:
    return max(part.fetched_s for part in session.parts.values())
