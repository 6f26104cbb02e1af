"""Where the cars are and what they are doing, and the track that they have traced."""

from functools import lru_cache
from statistics import fmean

from stream.live.feeds import CELL, Row

_DRS_OPEN = (10, 12, 14)
_AROUND = [(dx, dy) for dx in range(-2, 3) for dy in range(-2, 3)]


def location(row: Row) -> dict[str, float]:
    return {"time_s": row["date"], "x": row["x"], "y": row["y"]}


def telemetry(row: Row) -> dict[str, float | bool | None]:
    return {
        "time_s": row["date"],
        "speed_kph": row["speed"],
        "throttle": _up_to(100, row["throttle"]),  # the feed's 104 means no reading
        "brake": _up_to(100, row["brake"]),
        "gear": _up_to(8, row["n_gear"]),
        "rpm": row["rpm"],
        "is_drs_open": None if row["drs"] is None else row["drs"] in _DRS_OPEN,
    }


@lru_cache(maxsize=1)
def outline(cells: frozenset[tuple[int, int]]) -> list[tuple[int, ...]]:
    """Points on the track and pit lane, in no order. One with no neighbour is a stray fix."""
    points = set()
    for x, y in cells:
        near = [(x + dx, y + dy) for dx, dy in _AROUND if (x + dx, y + dy) in cells]
        if len(near) > 1:  # their mean smooths the steps of the grid away
            points.add(tuple(round((fmean(axis) + 0.5) * CELL) for axis in zip(*near, strict=True)))
    return sorted(points)


def _up_to(most: int, value: int | None) -> int | None:
    return value if value is not None and 0 <= value <= most else None
