"""The endpoints that read the same in every kind of session."""

import math
from itertools import pairwise

import numpy as np

from stream.rehearsal.weekend import circuit
from stream.rehearsal.weekend.field import DRIVERS
from stream.rehearsal.weekend.session import FEEDS_BEGIN_S, Drive, Row, Session

_SEGMENTS_A_SECTOR = 8
_YELLOW, _GREEN, _PIT_LANE = 2048, 2049, 2064
_SPEED_TRAPS = {
    "i1_speed": circuit.SECTOR_ENDS[0],
    "i2_speed": circuit.SECTOR_ENDS[1],
    "st_speed": circuit.SPEED_TRAP,
}


def drivers() -> list[Row]:
    return [
        {
            "driver_number": driver.number,
            "broadcast_name": f"{driver.first_name[0]} {driver.last_name.upper()}",
            "full_name": f"{driver.first_name} {driver.last_name.upper()}",
            "name_acronym": driver.acronym,
            "team_name": driver.team,
            "team_colour": driver.colour,
            "first_name": driver.first_name,
            "last_name": driver.last_name,
            "headshot_url": None,
            "country_code": None,
        }
        for driver in DRIVERS
    ]


def laps(session: Session) -> list[Row]:
    rows = [row for drive in session.drives for row in _laps_of(session, drive)]
    return sorted(rows, key=lambda row: row["date_start"])


def _laps_of(session: Session, drive: Drive) -> list[Row]:
    out_laps = {stint.first_lap for stint in drive.stints[session.is_race :]}
    best_s = [math.inf] * len(circuit.SECTOR_ENDS)
    rows = []
    for lap in range(1, drive.laps_begun + 1):
        # A lap out of the garage begins at the pit exit, and its first sector is not timed.
        is_from_garage = lap in out_laps and not session.is_race
        start_s = drive.at(lap, circuit.PIT_EXIT if is_from_garage else 0) or 0
        marks_s = [None if is_from_garage else start_s]
        marks_s += [drive.at(lap, cell) for cell in circuit.SECTOR_ENDS]
        row: Row = {
            "driver_number": drive.driver.number,
            "lap_number": lap,
            "date_start": session.slot.date(start_s),
            "lap_duration": _between(marks_s[0], marks_s[-1]),
            "is_pit_out_lap": lap in out_laps,
        }
        for index, ends in enumerate(pairwise(marks_s)):
            sector_s = _between(*ends)
            is_best = sector_s is not None and sector_s < best_s[index]
            best_s[index] = min(best_s[index], sector_s or math.inf)
            segments = [_GREEN if is_best else _YELLOW] * _SEGMENTS_A_SECTOR
            if index == 0 and lap in out_laps:
                segments[0] = _PIT_LANE
            row[f"duration_sector_{index + 1}"] = sector_s
            row[f"segments_sector_{index + 1}"] = None if ends[1] is None else segments
        for field, cell in _SPEED_TRAPS.items():
            cell_s = _between(drive.at(lap, cell - 1), drive.at(lap, cell))
            row[field] = cell_s and round(circuit.CELL_M / cell_s * 3.6)
        rows.append(row)
    return rows


def stints(session: Session) -> list[Row]:
    rows = []
    for drive in session.drives:
        next_laps = [stint.first_lap for stint in drive.stints[1:]] + [drive.laps_begun + 1]
        for number, (stint, next_lap) in enumerate(zip(drive.stints, next_laps, strict=True), 1):
            rows.append(
                {
                    "stint_number": number,
                    "driver_number": drive.driver.number,
                    "lap_start": stint.first_lap,
                    "lap_end": next_lap - 1,
                    "compound": stint.compound,
                    "tyre_age_at_start": 0,
                }
            )
    return rows


def pits(session: Session) -> list[Row]:
    """Dated at the exit. A race files each under the in-lap, other sessions under the out-lap."""
    rows = []
    for drive in session.drives:
        for stint in drive.stints[session.is_race :]:
            exit_s = drive.at(stint.first_lap, circuit.PIT_EXIT)
            lane_s = _between(drive.at(stint.first_lap - 1, circuit.PIT_ENTRY), exit_s)
            if exit_s is not None:
                rows.append(
                    {
                        "date": session.slot.date(exit_s),
                        "driver_number": drive.driver.number,
                        "lap_number": stint.first_lap - session.is_race,
                        "lane_duration": lane_s,
                        "pit_duration": lane_s,
                        "stop_duration": stint.stationary_s,
                    }
                )
    return sorted(rows, key=lambda row: row["date"])


def weather(session: Session, random: np.random.Generator) -> list[Row]:
    times_s = range(FEEDS_BEGIN_S, int(session.feeds_end_s), 60)
    warming = np.cumsum(random.normal(0.01, 0.06, len(times_s))).tolist()
    return [
        {
            "date": session.slot.date(time_s + 0.412),
            "air_temperature": round(23.5 + warmer, 1),
            "track_temperature": round(37 + 3 * warmer, 1),
            "humidity": float(round(52 - 4 * warmer)),
            "pressure": round(1009.4 - warmer / 2, 1),
            "wind_speed": round(random.gamma(8, 0.25), 1),
            "wind_direction": round(random.normal(230, 15)) % 360,
            "rainfall": 0,
        }
        for time_s, warmer in zip(times_s, warming, strict=True)
    ]


def team_radio(session: Session, random: np.random.Generator) -> list[Row]:
    """The addresses lead nowhere."""
    calls = sorted(
        (random.uniform(0, drive.now_s), drive.driver.number) for drive in session.drives
    )
    return [
        {
            "date": session.slot.date(time_s),
            "driver_number": number,
            "recording_url": f"https://generated.invalid/{session.slot.session_key}/{number}.mp3",
        }
        for time_s, number in calls
    ]


def _between(start_s: float | None, end_s: float | None) -> float | None:
    return None if start_s is None or end_s is None else round(end_s - start_s, 3)
