"""Charts with a race's or a session's laps along the bottom. Each is None without its data."""

import statistics
from itertools import groupby
from typing import Any

from stream.report import style
from stream.report.data import Row, SessionData
from stream.report.style import Figure, acronym, axis, figure, text

_NEUTRALISED = {
    "is_red_flag_lap": ("Red flag", "rgba(255,59,59,.22)"),
    "is_safety_car_lap": ("SC", "rgba(255,209,46,.18)"),
    "is_vsc_lap": ("VSC", "rgba(255,209,46,.09)"),
}
# A stoppage or a long repair would otherwise flatten everyone else.
_WIDEST_GAP_S = 150


def race_trace(data: SessionData) -> Figure | None:
    gaps = [gap for gap in map(_gap, data.laps) if gap is not None]
    if not gaps:
        return None
    traces = [
        _trace(data, driver, [*map(_gap, laps)], laps)
        | {
            "mode": "lines",
            "text": [f"P{lap['position']}, +{lap['gap_to_leader_s']} s" for lap in laps],
        }
        for driver in data.order
        if (laps := data.laps_of[driver["driver_number"]])
    ]
    yaxis = axis("Seconds behind the leader", range=[min(max(gaps), _WIDEST_GAP_S) * 1.03, -2])
    return figure(traces, 540, xaxis=axis("Lap"), yaxis=yaxis, **_shading(data))


def lap_times(data: SessionData) -> Figure | None:
    is_race = data.session["is_race"]
    times = sorted(lap["lap_time_s"] for lap in data.laps if lap["is_valid_lap"])
    if not times:
        return None
    traces = []
    for driver in data.order:
        laps = data.laps_of[driver["driver_number"]]
        valid = [lap["lap_time_s"] if lap["is_valid_lap"] else None for lap in laps]
        if any(valid):
            trace = _trace(data, driver, valid, laps)
            symbol = "circle" if trace["line"]["dash"] == "solid" else "circle-open"
            notes = [
                f"{style.clock(lap['lap_time_s'])} {text(lap['compound'] or '')}" for lap in laps
            ]
            marker = {"size": 4 if is_race else 8, "symbol": symbol}
            mode = "lines+markers" if is_race else "markers"
            traces.append(trace | {"mode": mode, "marker": marker, "text": notes})
            if not is_race:
                traces[-1] |= {
                    "x": [_minute(data, lap) for lap in laps],
                    "hovertemplate": "%{text}",
                }
    # Outside a race, half the laps are slow ones between attempts.
    slowest = (
        times[len(times) * 99 // 100] if is_race else max(t for t in times if t <= times[0] * 1.07)
    )
    low, high = times[0] - 0.3, slowest + 0.3
    ticks = list(range(int(low), int(high) + 1, max(1, round((high - low) / 8))))
    labels = [style.clock(tick)[:-4] for tick in ticks]
    yaxis = axis("Lap time", range=[low, high], tickvals=ticks, ticktext=labels)
    xaxis = axis("Lap" if is_race else "Minutes after the scheduled start")
    return figure(traces, 540, xaxis=xaxis, yaxis=yaxis, **_shading(data))


def tyre_strategy(data: SessionData) -> Figure | None:
    names = {driver["driver_number"]: text(acronym(driver)) for driver in data.order}
    stints = [stint for stint in data.stints if stint["driver_number"] in names]
    if not stints:
        return None
    row_of = {number: row for row, number in enumerate(names)}
    traces = []
    for compound in dict.fromkeys(stint["compound"] for stint in stints):
        used = [stint for stint in stints if stint["compound"] == compound]
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "width": 0.8,
                "name": text((compound or "unknown").capitalize()),
                "y": [row_of[stint["driver_number"]] for stint in used],
                "base": [stint["first_lap"] - 1 for stint in used],
                "x": [stint["last_lap"] - stint["first_lap"] + 1 for stint in used],
                "hovertext": [f"Laps {s['first_lap']} to {s['last_lap']}" for s in used],
                "hoverinfo": "text+name",
                "marker": {
                    "color": style.COMPOUNDS.get(compound, style.GREY),
                    "line": {"color": "#171a21", "width": 2},
                },
            }
        )
    rows: dict[str, Any] = {
        "tickvals": [*row_of.values()],
        "ticktext": [*names.values()],
        "showgrid": False,
    }
    yaxis = axis(autorange="reversed", **rows)
    height = 90 + 22 * len(names)
    return figure(
        traces, height, barmode="overlay", showlegend=True, xaxis=axis("Lap"), yaxis=yaxis
    )


def _trace(data: SessionData, driver: Row, values: list[Any], laps: list[Row]) -> dict[str, Any]:
    return {
        "name": text(acronym(driver)),
        "x": [lap["lap_number"] for lap in laps],
        "y": values,
        "line": style.line_of(data, driver),
        "hovertemplate": "Lap %{x}: %{text}",
    }


def _shading(data: SessionData) -> dict[str, Any]:
    """Bands over the laps that the race's leader ran neutralised."""
    leaders = sorted((lap for lap in data.laps if lap["position"] == 1), key=_lap_number)
    shapes, labels = [], []
    for flag, run in groupby(leaders, key=lambda lap: next(filter(lap.get, _NEUTRALISED), None)):
        if flag:
            numbers = [*map(_lap_number, run)]
            label, fill = _NEUTRALISED[flag]
            band = {"x0": numbers[0] - 0.5, "x1": numbers[-1] + 0.5, "y0": 0, "y1": 1}
            shapes.append(band | {"yref": "paper", "fillcolor": fill, "line": {"width": 0}})
            place = {"x": statistics.mean(numbers), "y": 1, "yref": "paper", "yanchor": "bottom"}
            labels.append(place | {"text": label, "showarrow": False})
    return {"shapes": shapes, "annotations": labels}


def _minute(data: SessionData, lap: Row) -> float | None:
    start, ended = data.session["scheduled_start_at"], lap["ended_at"]
    return round((ended - start).total_seconds() / 60, 2) if start and ended else None


def _gap(lap: Row) -> float | None:
    """Under a red flag, cars cross the line before or after the stoppage, so gaps mean nothing."""
    return None if lap["is_red_flag_lap"] else lap["gap_to_leader_s"]


def _lap_number(lap: Row) -> int:
    return int(lap["lap_number"])
