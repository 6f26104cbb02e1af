"""A line of the timing tower. These names are those of /api/state."""

import msgspec


class Tyre(msgspec.Struct):
    compound: str | None
    age_laps: int | None


class Line(msgspec.Struct):
    driver_number: int
    position: int | None = None  # None for a car that is not classified
    acronym: str = ""
    name: str | None = None
    team: str | None = None
    colour: str | None = None
    # running, pit, out, finished or eliminated; and in a classification dnf, dns or dsq
    status: str = "running"
    laps: int = 0  # completed
    crossed_line_s: float | None = None  # when its lap began, if that was at speed
    gap_s: float | None = None  # to the leader
    laps_behind: int = 0
    interval_s: float | None = None  # to the car ahead
    last_lap_s: float | None = None
    best_lap_s: float | None = None
    phase: int | None = None  # of qualifying: the one that `best_lap_s` is from
    grid_position: int | None = None
    tyre: Tyre | None = None
    compounds: list[str | None] = []
    stops: int | None = None
    location: dict[str, float] | None = None
    telemetry: dict[str, float | bool | None] | None = None
