"""What a report reads from silver and gold, in SQL that both warehouses accept."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from loaders.warehouse import Warehouse
from schemas.errors import F1StreamError

Row = dict[str, Any]
_CHANNELS = "sampled_at, distance_m, speed_kph, throttle_pct, is_braking"


@dataclass(frozen=True)
class SessionData:
    """Each list holds one session's rows of the table named in TABLES."""

    session: Row
    drivers: list[Row]
    results: list[Row]
    laps: list[Row]
    stints: list[Row]
    pits: list[Row]
    summaries: list[Row]
    teams_pit_stops: list[Row]
    teammate_gaps: list[Row]
    coverage: list[Row]

    @cached_property
    def laps_of(self) -> dict[int, list[Row]]:
        laps = defaultdict(list)
        for lap in self.laps:
            laps[lap["driver_number"]].append(lap)
        return laps

    @cached_property
    def best_laps(self) -> dict[int, Row]:
        """Each driver's fastest lap that counts, fastest first."""
        best: dict[int, Row] = {}
        counted = (lap for lap in self.laps if _counts(lap))
        for lap in sorted(counted, key=lambda lap: lap["lap_time_s"]):
            best.setdefault(lap["driver_number"], lap)
        return best

    @cached_property
    def order(self) -> list[Row]:
        """Drivers as classified; then by distance run in a race, and by best lap otherwise."""
        classified = {row["driver_number"]: row["position"] for row in self.results}
        by_pace = {number: index for index, number in enumerate(self.best_laps)}

        def rank(driver: Row) -> tuple[float, ...]:
            number = driver["driver_number"]
            laps = self.laps_of[number] if self.session["is_race"] else []
            last = next((lap for lap in reversed(laps) if lap["position"]), None)
            on_road = (-last["lap_number"], last["position"]) if last else (0, 0)
            return (classified.get(number) or 999, *on_road, by_pace.get(number, 999), number)

        return sorted(self.drivers, key=rank)


TABLES = {
    "drivers": ("silver.dim_drivers", "driver_number"),
    "results": ("silver.fct_results", "driver_number"),
    "laps": ("silver.fct_laps", "driver_number, lap_number"),
    "stints": ("silver.fct_stints", "driver_number, first_lap"),
    "pits": ("silver.fct_pits", "driver_number, lap_number"),
    "summaries": ("gold.gold_driver_race_summary", "driver_number"),
    "teams_pit_stops": ("gold.gold_pit_stop_duration_by_team", "median_lane_duration_s, team_name"),
    "teammate_gaps": ("gold.gold_qualifying_teammate_gap", "gap_s, driver_number"),
    "coverage": ("gold.gold_session_coverage", "entity"),
}


def read_sessions(warehouse: Warehouse, keys: Sequence[int]) -> list[SessionData]:
    """The built ones among `keys`, newest first. Blocks."""

    def by_session(table: str, order: str) -> dict[int, list[Row]]:
        grouped = defaultdict(list)
        where = f"session_key in ({', '.join(map(str, keys))})"
        for row in _rows(warehouse, f"select * from {table} where {where} order by {order}"):
            grouped[row["session_key"]].append(row)
        return grouped

    sessions = by_session("silver.dim_sessions", "scheduled_start_at desc")
    tables = {name: by_session(*source) for name, source in TABLES.items()}
    built = [
        SessionData(session, **{name: rows[key] for name, rows in tables.items()})
        for key, (session,) in sessions.items()
        if tables["coverage"][key]
    ]
    if not built:
        raise F1StreamError("Those sessions are not built yet. Run `f1stream build` first.")
    return built


def read_telemetry(warehouse: Warehouse, lap: Row) -> list[Row]:
    keys = ("session_key", "driver_number", "lap_number")
    where = " and ".join(f"{key} = {int(lap[key])}" for key in keys)
    return _rows(
        warehouse,
        f"select {_CHANNELS} from silver.fct_telemetry "
        f"where {where} and distance_m is not null and speed_kph is not null order by sampled_at",
    )


def _rows(warehouse: Warehouse, sql: str) -> list[Row]:
    with warehouse.query(sql) as reader:
        rows: list[Row] = reader.read_all().to_pylist()
    return rows


def _counts(lap: Row) -> bool:
    if lap["is_counted_lap"] is not None and lap["phase"] is not None:
        return bool(lap["is_counted_lap"] and lap["lap_time_s"])
    return bool(lap["is_valid_lap"])
