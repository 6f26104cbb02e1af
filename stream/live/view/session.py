"""One session's current rows, picked out of the state."""

import re
from collections import defaultdict
from functools import cached_property

from schemas.entity import Catalogue
from stream.live.feeds import FEEDS, Row
from stream.live.part import Part
from stream.live.state import CALENDAR, Place, Source, State


class Session:
    def __init__(self, catalogue: Catalogue, state: State, source: Source) -> None:
        self.source = source
        self.parts = {
            name: state.get(Place(source, name), Part()) for name in FEEDS if name not in CALENDAR
        }
        self.rows = {
            name: sorted(part.current(catalogue[name].time_field), key=_in_order)
            for name, part in self.parts.items()
        }
        self.calendar = _listed(state, source, "sessions", "session_key", source.partition)
        meeting_key = str(self.calendar.get("meeting_key"))
        self.meeting = _listed(state, source, "meetings", "meeting_key", meeting_key)

    def by_car(self, entity: str) -> dict[int, list[Row]]:
        """Each car's rows, oldest first. A car that has none gives an empty list."""
        cars = defaultdict(list)
        for row in self.rows[entity]:
            cars[row["driver_number"]].append(row)
        return cars

    @cached_property
    def cars(self) -> list[int]:
        """Not from telemetry, which also covers the safety and medical cars."""
        entities = ("drivers", "laps", "positions", "session_results")
        return sorted({row["driver_number"] for name in entities for row in self.rows[name]})

    @cached_property
    def kind(self) -> str:
        kind = self.calendar.get("session_type") or "Race"
        if "Qualifying" in kind:
            return "qualifying"
        return "race" if kind == "Race" else "practice"

    @cached_property
    def newest_s(self) -> dict[str, float]:
        """The time of each feed's newest row."""
        times = {
            name: [time for row in rows if (time := row.get("date") or row.get("date_start"))]
            for name, rows in self.rows.items()
        }
        return {name: max(known) for name, known in times.items() if known}

    @cached_property
    def clock_s(self) -> float:
        """How far the session has got, in its own time."""
        played_s = [part.reached_s for part in self.parts.values() if self.source.run_id]
        return max([0, *self.newest_s.values(), *played_s])

    @cached_property
    def utc_offset_s(self) -> int:
        found = re.match(r"(-?)(\d\d):(\d\d)", self.calendar.get("gmt_offset") or "")
        if not found:
            return 0
        return (-1 if found[1] else 1) * (int(found[2]) * 3600 + int(found[3]) * 60)


def _in_order(row: Row) -> tuple[float, float]:
    return row.get("date") or 0, row.get("stint_number") or row.get("lap_number") or 0


def _listed(state: State, source: Source, entity: str, field: str, key: str) -> Row:
    # The calendar is filed by year, except in a replay, which brings its own.
    found = [
        (place.source == source, place, row)
        for place, part in state.items()
        if place.entity == entity
        for row in part.current(None)
        if str(row[field]) == key
    ]
    return max(found, key=lambda one: one[:2])[2] if found else {}
