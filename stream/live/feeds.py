"""What live state keeps of each entity, and how a batch is cut down to that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Its times are seconds since the epoch.
Row = dict[str, Any]

TRAIL_S = 30
CELL = 40  # a side of the track map's grid, in the tenths of a metre that locations use
_FARTHEST = 1_000_000
_LONGEST_TEXT = 300


@dataclass(frozen=True)
class Feed:
    needed: tuple[str, ...]  # a row is of no use without these
    wanted: tuple[str, ...] = ()
    # If set, only each car's trail is kept: its last TRAIL_S seconds, with one sample a step.
    step_s: float | None = None


_CAR, _LAP = ("driver_number", "date"), ("driver_number", "lap_number")
FEEDS = {
    "meetings": Feed(("meeting_key",), ("meeting_name",)),
    "sessions": Feed(
        ("session_key",),
        (
            *("meeting_key", "year", "session_name", "session_type", "location"),
            *("circuit_short_name", "gmt_offset", "date_start"),
        ),
    ),
    "drivers": Feed(("driver_number",), ("name_acronym", "full_name", "team_name", "team_colour")),
    "laps": Feed(_LAP, ("date_start", "lap_duration", "is_pit_out_lap")),
    "stints": Feed(
        ("driver_number", "stint_number"), ("lap_start", "compound", "tyre_age_at_start")
    ),
    "pits": Feed(_LAP, ("date", "lane_duration", "pit_duration")),
    "positions": Feed((*_CAR, "position")),
    "race_control": Feed(
        ("date", "message"),
        ("driver_number", "lap_number", "category", "flag", "scope", "sector", "qualifying_phase"),
    ),
    "weather": Feed(("date",), ("air_temperature", "track_temperature", "rainfall")),
    "session_results": Feed(
        ("driver_number",),
        ("position", "number_of_laps", "dnf", "dns", "dsq", "duration", "gap_to_leader"),
    ),
    "intervals": Feed(_CAR, ("gap_to_leader", "interval"), step_s=1),
    "locations": Feed((*_CAR, "x", "y"), step_s=1),
    "car_data": Feed(_CAR, ("speed", "throttle", "brake", "n_gear", "rpm", "drs"), step_s=0.5),
}


def usable(feed: Feed, table: pa.Table) -> pa.Table:
    """The feed's columns, of the rows that have what it needs."""
    columns = {name: _plain(table[name]) for name in (*feed.needed, *feed.wanted)}
    keep = pc.is_valid(columns[feed.needed[0]])
    for name in feed.needed[1:]:
        keep = pc.and_(keep, pc.is_valid(columns[name]))
    if "x" in columns:  # (0, 0) stands for no fix
        x, y = (pc.abs(columns[name].cast(pa.float64(), safe=False)) for name in "xy")
        reach = pc.max_element_wise(x, y)
        keep = pc.and_(keep, pc.and_(pc.greater(reach, 0), pc.less(reach, _FARTHEST)))
    return pa.table(columns).filter(keep)


def trails(table: pa.Table, step_s: float) -> pa.Table:
    """For each car, the last sample of each step that is near enough its newest to matter."""
    if not len(table):
        return table
    cars, times = table["driver_number"].to_numpy(), table["date"].to_numpy()
    order = np.lexsort((times, cars))
    cars, steps = cars[order], times[order] // step_s
    ends_car = np.append(cars[1:] != cars[:-1], True)
    ends_step = ends_car | np.append(steps[1:] != steps[:-1], True)
    newest = steps[ends_car][np.cumsum(ends_car) - ends_car]
    return table.take(order[ends_step & (steps >= newest - TRAIL_S / step_s)])


def cells(table: pa.Table) -> frozenset[tuple[int, int]]:
    """The squares of the map in which some car was seen."""
    x, y = (table[name].to_numpy() // CELL for name in "xy")
    distinct = np.unique(x + 1j * y)
    xs, ys = (axis.astype(int).tolist() for axis in (distinct.real, distinct.imag))
    return frozenset(zip(xs, ys, strict=True))


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_timestamp(column.type):
        # To the millisecond, since MQTT gives the same row more digits than REST does.
        millis = pc.divide(column.cast(pa.int64()), 1000)
        return pc.divide(millis.cast(pa.float64()), 1000)
    if pa.types.is_string(column.type):
        return pc.utf8_slice_codeunits(column, 0, _LONGEST_TEXT)
    return column
