"""How drivers, tyres and times look, the same in every chart and table."""

import html
import re
from typing import Any

from stream.report.data import Row, SessionData

Figure = dict[str, Any]

INK, FAINT, GREY = "#e8eaee", "#2c313b", "#9aa3b2"
COMPOUNDS = {
    "SOFT": "#ff3b3b",
    "MEDIUM": "#ffd12e",
    "HARD": "#f0f0ec",
    "INTERMEDIATE": "#43c14b",
    "WET": "#3d8bff",
}


def text(value: object) -> str:
    """Plotly reads tags in its strings, and `%{}` in its templates."""
    return html.escape(str(value), quote=False).replace("%", "&#37;")


def acronym(driver: Row) -> str:
    return str(driver["name_acronym"] or driver["driver_number"])


def colour(driver: Row) -> str:
    digits = re.fullmatch(r"#?([0-9a-fA-F]{6})", driver["team_colour"] or "")
    return f"#{digits[1]}" if digits else GREY


def line_of(data: SessionData, driver: Row) -> dict[str, Any]:
    """Team-mates share a colour, so the one placed behind is dotted."""
    first = next(other for other in data.order if colour(other) == colour(driver))
    return {"color": colour(driver), "width": 1.6, "dash": "solid" if first is driver else "dot"}


def clock(seconds: float | None) -> str:
    """1:23.456, with hours when there are any."""
    if seconds is None:
        return ""
    minutes, millis = divmod(round(seconds * 1000), 60_000)
    lead = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{lead}:{millis / 1000:06.3f}"


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    return {
        "title": {"text": title},
        "gridcolor": FAINT,
        "zeroline": False,
        "automargin": True,
    } | options


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    base = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 24, "b": 10},
        "paper_bgcolor": "transparent",
        "plot_bgcolor": "transparent",
        "font": {"color": INK, "family": "system-ui, sans-serif", "size": 12},
        "hovermode": "closest",
    }
    return {"data": traces, "layout": base | layout}
