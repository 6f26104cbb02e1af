"""Who is where in a race: on the road, in the results and in the championship."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations, pairwise

import numpy as np

from stream.rehearsal.weekend.circuit import CELLS
from stream.rehearsal.weekend.field import DRIVERS, Driver
from stream.rehearsal.weekend.session import (
    FEEDS_BEGIN_S,
    Drive,
    Row,
    Slot,
    position_changes,
    result,
)

_UPDATES_EVERY_S = 4
_POINTS = dict(enumerate((25, 18, 15, 12, 10, 8, 6, 4, 2, 1), 1))


def race_rows(
    slot: Slot, drives: list[Drive], laps: int, penalties_s: Mapping[Driver, int]
) -> dict[str, list[Row]]:
    """`drives` are in grid order."""
    finish_s = {drive: drive.line_s(laps) for drive in drives if drive.laps_completed == laps}
    first_s = drives[0].line_s(0) + 3 * _UPDATES_EVERY_S
    times_s = np.arange(first_s, max(finish_s.values()) + _UPDATES_EVERY_S, _UPDATES_EVERY_S)
    covered = np.minimum([drive.cells_covered(times_s) for drive in drives], laps * CELLS)
    orders, intervals = [(float(FEEDS_BEGIN_S), drives)], []
    for time_s, cells in zip(times_s.tolist(), covered.T.tolist(), strict=True):
        reached = dict(zip(drives, cells, strict=True))
        order = sorted(drives, key=lambda drive: (-reached[drive], finish_s.get(drive, 0)))
        orders.append((time_s, order))
        for ahead, drive in pairwise([order[0], *order]):
            if time_s < finish_s.get(drive, drive.now_s - _UPDATES_EVERY_S) + _UPDATES_EVERY_S:
                intervals.append(
                    {
                        "date": slot.date(time_s),
                        "driver_number": drive.driver.number,
                        "gap_to_leader": _gap_s(order[0], drive, reached[drive]),
                        "interval": _gap_s(ahead, drive, reached[drive]),
                    }
                )
    results = _results(drives, finish_s, penalties_s)
    by_driver = [(time_s, [drive.driver for drive in order]) for time_s, order in orders]
    return {
        "position": position_changes(slot, by_driver),
        "intervals": intervals,
        "overtakes": _overtakes(slot, orders),
        "session_result": results,
        **_championships({row["driver_number"]: row["points"] for row in results}),
    }


def _gap_s(ahead: Drive, drive: Drive, cells: float) -> float:
    """At the last point that both have passed."""
    cell = int(cells)
    return max(0.0, round(float(drive.passes_s[cell] - ahead.passes_s[cell]), 3))


def _overtakes(slot: Slot, orders: list[tuple[float, list[Drive]]]) -> list[Row]:
    return [
        {
            "date": slot.date(time_s),
            "overtaking_driver_number": passer.driver.number,
            "overtaken_driver_number": passed.driver.number,
            "position": after.index(passer) + 1,
        }
        for (_, before), (time_s, after) in pairwise(orders)
        if before != after
        for passer, passed in combinations(after, 2)
        if before.index(passer) > before.index(passed) and time_s < passed.now_s
    ]


def _results(
    drives: list[Drive], finish_s: Mapping[Drive, float], penalties_s: Mapping[Driver, int]
) -> list[Row]:
    totals_s = {
        drive: round(end_s - drive.line_s(0) + penalties_s.get(drive.driver, 0), 3)
        for drive, end_s in finish_s.items()
    }
    rows = []
    for place, drive in enumerate(sorted(totals_s, key=totals_s.__getitem__), 1):
        gap_s = round(totals_s[drive] - min(totals_s.values()), 3)
        rows.append(result(drive.driver, place, drive.laps_completed, totals_s[drive], gap_s))
    retired = (drive for drive in drives if drive not in finish_s)
    rows += [result(drive.driver, None, drive.laps_completed, None, None) for drive in retired]
    return [row | {"points": float(_POINTS.get(row["position"], 0))} for row in rows]


def _championships(won: Mapping[int, float]) -> dict[str, list[Row]]:
    """As if the season so far had gone by form."""
    held = {driver.number: float(round(190 * 0.78**rank)) for rank, driver in enumerate(DRIVERS)}
    teams_held: Counter[str] = Counter()
    teams_won: Counter[str] = Counter()
    for driver in DRIVERS:
        teams_held[driver.team] += int(held[driver.number])
        teams_won[driver.team] += int(won[driver.number])
    return {
        "championship_drivers": _table("driver_number", held, won),
        "championship_teams": _table("team_name", teams_held, teams_won),
    }


def _table[Who](field: str, held: Mapping[Who, float], won: Mapping[Who, float]) -> list[Row]:
    before = sorted(held, key=lambda who: -held[who])
    return [
        {
            field: who,
            "position_start": before.index(who) + 1,
            "position_current": place,
            "points_start": float(held[who]),
            "points_current": float(held[who] + won[who]),
        }
        for place, who in enumerate(sorted(held, key=lambda who: -held[who] - won[who]), 1)
    ]
