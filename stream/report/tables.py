"""A report's tables, as rows of text."""

from stream.report.data import Row, SessionData
from stream.report.style import acronym, clock, colour


def classification(data: SessionData) -> list[Row]:
    """Each row has the team's `colour`, and its `cells` by heading."""
    results = {row["driver_number"]: row for row in data.results}
    summaries = {row["driver_number"]: row for row in data.summaries}
    rows = []
    for place, driver in enumerate(data.order, 1):
        number = driver["driver_number"]
        result, best = results.get(number, {}), data.best_laps.get(number, {})
        cells = {
            "Pos": result.get("position") if results else place,
            "Driver": driver["full_name"] or acronym(driver),
            "Team": driver["team_name"],
        }
        if data.session["is_race"]:
            summary = summaries.get(number, {})
            cells |= {
                "Time": _race_time(result),
                "Grid": summary.get("grid_position"),
                "Stops": summary.get("stop_count"),
                "Best lap": clock(best.get("lap_time_s")),
                "Points": f"{result['points']:g}" if result.get("points") else None,
            }
        elif data.session["is_qualifying"] and results:
            cells |= {f"Q{phase}": clock(result.get(f"q{phase}_s")) for phase in (1, 2, 3)}
        else:
            time = result.get("duration_s") or best.get("lap_time_s")
            cells |= {"Best lap": clock(time), "Laps": len(data.laps_of[number])}
        rows.append({"colour": colour(driver), "cells": cells})
    return rows


def coverage(data: SessionData) -> list[Row]:
    return [
        {
            "colour": {"complete": "#43c14b", "empty": "#9aa3b2"}.get(row["status"], "#ffd12e"),
            "cells": {
                "Feed": row["entity"].replace("_", " "),
                "Status": row["status"].replace("_", " "),
                "Rows": f"{row['row_count'] or 0:,}",
                "Silences": row["gap_count"],
                "Missing laps": row["missing_lap_count"],
                "Faulty rows": row["fault_count"],
                "Rejects": row["reject_count"],
            },
        }
        for row in data.coverage
    ]


def _race_time(result: Row) -> str:
    for flag in ("dsq", "dns", "dnf"):
        if result.get(f"is_{flag}"):
            return flag.upper()
    if laps := result.get("laps_behind_leader"):
        return f"+{laps} lap{'s' if laps > 1 else ''}"
    gap = result.get("gap_to_leader_s")
    return f"+{gap:.3f} s" if gap else clock(result.get("duration_s"))
