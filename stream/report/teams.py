"""Charts with a row for each team. Each is None without its data."""

from typing import Any

from stream.report.data import SessionData
from stream.report.style import Figure, acronym, axis, colour, figure, text


def pit_stops(data: SessionData) -> Figure | None:
    teams = [team for team in data.teams_pit_stops if team["median_lane_duration_s"] is not None]
    drivers = {driver["driver_number"]: driver for driver in data.drivers}
    row_of = {team["team_name"]: row for row, team in enumerate(teams)}
    stops = [
        (stop, driver)
        for stop in data.pits
        if stop["is_real_stop"] and stop["lane_duration_s"]
        if (driver := drivers.get(stop["driver_number"])) and driver["team_name"] in row_of
    ]
    if not stops:
        return None
    each = {
        "mode": "markers",
        "x": [stop["lane_duration_s"] for stop, _ in stops],
        "y": [row_of[driver["team_name"]] for _, driver in stops],
        "marker": {"size": 11, "opacity": 0.85, "color": [colour(driver) for _, driver in stops]},
        "text": [f"{text(acronym(driver))}, lap {stop['lap_number']}" for stop, driver in stops],
        "hovertemplate": "%{text}: %{x} s<extra></extra>",
    }
    medians = {
        "mode": "markers",
        "x": [team["median_lane_duration_s"] for team in teams],
        "y": list(range(len(teams))),
        "marker": {"symbol": "line-ns-open", "size": 20, "color": "#fff"},
        "hovertemplate": "Median %{x} s<extra></extra>",
    }
    return _by_team([each, medians], [team["team_name"] for team in teams], "Seconds in the lane")


def teammate_gaps(data: SessionData) -> Figure | None:
    drivers = {driver["driver_number"]: driver for driver in data.drivers}
    faster = [
        gap
        for gap in data.teammate_gaps
        if gap["gap_s"] is not None
        and (gap["gap_s"], gap["driver_number"]) < (0, gap["teammate_number"])
    ]
    if not faster:
        return None
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [-gap["gap_s"] for gap in faster],
        "y": list(range(len(faster))),
        "marker": {"color": [colour(drivers[gap["driver_number"]]) for gap in faster]},
        "text": [
            f"{text(acronym(drivers[gap['driver_number']]))} over "
            f"{text(acronym(drivers[gap['teammate_number']]))} "
            f"by {abs(gap['gap_s']):.3f} s in Q{gap['phase']}"
            for gap in faster
        ],
        "textposition": "auto",
        "hoverinfo": "none",
    }
    return _by_team([bars], [gap["team_name"] for gap in faster], "Seconds")


def _by_team(traces: list[dict[str, Any]], teams: list[str | None], title: str) -> Figure:
    names = [text(team or "Unknown") + " " for team in teams]
    yaxis = axis(autorange="reversed", tickvals=list(range(len(teams))), ticktext=names)
    return figure(traces, 90 + 30 * len(teams), showlegend=False, xaxis=axis(title), yaxis=yaxis)
