"""Puts a report together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path

from loaders.warehouse import Warehouse
from schemas.errors import F1StreamError
from stream.pages import write_page
from stream.report import duel, laps, tables, teams
from stream.report.data import Row, SessionData, read_sessions, read_telemetry
from stream.report.style import Figure, acronym

_NO_LAPS = "There are no laps to show."


@dataclass(frozen=True)
class Section:
    title: str
    note: str  # what it shows; or, with nothing to show, why
    figure: Figure | None = None
    rows: Sequence[Row] = ()


def write_report(
    warehouse: Warehouse, session_keys: Sequence[int], out: Path, drivers: Sequence[str] = ()
) -> None:
    """`drivers` is two acronyms or numbers in capitals, or none. Blocks."""
    sessions = read_sessions(warehouse, session_keys)
    everyone = [driver for data in sessions for driver in data.order]
    for name in drivers:
        if not any(name in duel.names(driver) for driver in everyone):
            known = ", ".join(dict.fromkeys(map(acronym, everyone)))
            raise F1StreamError(f"{name} did not take part. Choose from {known}.")
    write_page(
        Path(__file__).with_suffix(".html"),
        out,
        event=sessions[0].session,
        sessions=[(data.session, _sections(warehouse, data, drivers)) for data in sessions],
        plotly=(resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
    )


def _sections(warehouse: Warehouse, data: SessionData, drivers: Sequence[str]) -> list[Section]:
    standing = "" if data.results else "No result is stored: this is the order that the laps give."
    sections = [Section("Classification", standing, rows=tables.classification(data))]
    if data.session["is_race"]:
        note = "Shaded laps were neutralised. Double-click a driver in the key to isolate them."
        sections.append(_chart("Race trace", laps.race_trace(data), note, _NO_LAPS))
    note = "Valid laps only: none that was deleted, neutralised, or into or out of the pits."
    sections.append(_chart("Lap times", laps.lap_times(data), note, _NO_LAPS))
    if data.session["is_race"]:
        note = "Each real stop, and a line at the team's median. Red-flag waits are left out."
        sections += [
            _chart("Tyre strategy", laps.tyre_strategy(data), "", "There are no stints to show."),
            _chart("Pit stops by team", teams.pit_stops(data), note, "No stop was timed."),
        ]
    if data.session["is_qualifying"]:
        note = "In the last phase in which both set a time."
        absent = "No two team-mates both set a time."
        sections.append(_chart("Gaps to team-mates", teams.teammate_gaps(data), note, absent))
    pair = duel.fastest_laps(data, drivers, partial(read_telemetry, warehouse))
    note = "Samples are a quarter of a second apart, so the gap is exact only at the line."
    absent = f"This needs a timed lap with telemetry from {' and '.join(drivers) or 'two drivers'}."
    return [
        *sections,
        _chart("Fastest laps", duel.overlay(*pair) if len(pair) == 2 else None, note, absent),
        Section("Data coverage", "How far to trust the above.", rows=tables.coverage(data)),
    ]


def _chart(title: str, figure: Figure | None, note: str, absent: str) -> Section:
    return Section(title, note if figure else absent, figure)
