"""Practice and qualifying: runs out of the garage, ranked by their best lap."""

import math
from dataclasses import dataclass

import numpy as np

from stream.rehearsal.weekend import circuit
from stream.rehearsal.weekend.field import DRIVERS, Driver
from stream.rehearsal.weekend.race_control import RaceControl
from stream.rehearsal.weekend.session import (
    FEEDS_BEGIN_S,
    Drive,
    Session,
    Slot,
    Stint,
    position_changes,
    result,
)

_SLOW_LAP_S = circuit.PERFECT_LAP_S * 1.3
_SHORTEST_GARAGE_VISIT_S = 30
_PHASE_S, _BETWEEN_PHASES_S = 660, 300
_CARS_IN_PHASE = (20, 15, 10)


@dataclass(frozen=True)
class _Lap:
    drive: Drive
    number: int
    phase: int
    time_s: float
    ended_s: float


def run_practice(slot: Slot, random: np.random.Generator) -> Session:
    """A short run on soft tyres, then a long one with fuel."""
    drives, laps = _garages(), []
    for drive in drives:
        short = 1.6 + np.array([0, 0.35]) + random.normal(0, 0.25, 2)
        long = 5.0 + 0.06 * np.arange(7) + random.normal(0, 0.15, 7)
        laps += _run(drive, random.uniform(10, 240), "SOFT", short.tolist())
        laps += _run(drive, random.uniform(800, 1000), "MEDIUM", long.tolist())
    control = RaceControl(slot)
    control.start(0)
    control.finish(slot.length.total_seconds())
    best = _best(laps, 1)
    fastest_s = min(lap.time_s for lap in best.values())
    results = [
        result(driver, place, lap.drive.laps_begun, lap.time_s, round(lap.time_s - fastest_s, 3))
        for place, (driver, lap) in enumerate(best.items(), 1)
    ]
    rows = {
        "position": position_changes(slot, _timing_screen(laps)),
        "race_control": control.rows(),
        "session_result": results,
    }
    return Session(slot, drives, rows)


def run_qualifying(slot: Slot, random: np.random.Generator) -> tuple[Session, list[Driver]]:
    """The session and the grid that it sets. One car loses its best lap of Q2."""
    drives = {drive.driver: drive for drive in _garages()}
    control = RaceControl(slot)
    laps: list[_Lap] = []
    order = DRIVERS
    for phase, cars in enumerate(_CARS_IN_PHASE, 1):
        opens_s = (phase - 1) * (_PHASE_S + _BETWEEN_PHASES_S)
        control.start(opens_s, phase)
        control.finish(opens_s + _PHASE_S, phase)
        for driver in order[:cars]:
            for earliest_s, green_track_s in ((10, 0.25), (440, 0)):
                lost_s = 0.4 * (3 - phase) + green_track_s + abs(random.normal(0, 0.3))
                leaves_s = opens_s + earliest_s + random.uniform(0, 90)
                laps += _run(drives[driver], leaves_s, "SOFT", [lost_s], phase)
        if phase == 2:
            deleted = list(_best(laps, phase).values())[random.integers(3, 10)]
            laps = [lap for lap in laps if lap is not deleted]
            control.delete_qualifying_lap(deleted.drive, deleted.number)
        order = _ranked(laps)

    bests = [
        {driver: lap.time_s for driver, lap in _best(laps, phase).items()} for phase in (1, 2, 3)
    ]
    results, grid = [], []
    for place, driver in enumerate(order, 1):
        times = [best.get(driver) for best in bests]
        gaps = [
            round(best[driver] - min(best.values()), 3) if driver in best else None
            for best in bests
        ]
        results.append(result(driver, place, drives[driver].laps_begun, times, gaps))
        last_s = [*filter(None, times)][-1]
        grid.append({"position": place, "driver_number": driver.number, "lap_duration": last_s})
    rows = {
        "position": position_changes(slot, _timing_screen(laps)),
        "race_control": control.rows(),
        "session_result": results,
        "starting_grid": grid,
    }
    return Session(slot, list(drives.values()), rows), order


def _garages() -> list[Drive]:
    return [Drive(driver, np.array([FEEDS_BEGIN_S - 10.0])) for driver in DRIVERS]


def _run(
    drive: Drive, leaves_s: float, compound: str, lost_s: list[float], phase: int = 1
) -> list[_Lap]:
    """An out-lap, a flying lap for each of `lost_s`, and an in-lap. Returns the flying ones."""
    drive.stints.append(Stint(drive.laps_begun + 1, compound))
    in_lane_s = circuit.PIT_EXIT * circuit.PIT_LANE_CELL_S
    waits_s = max(leaves_s - drive.now_s - in_lane_s, _SHORTEST_GARAGE_VISIT_S)
    drive.add_lap(circuit.leaving_pits(circuit.lap_of(_SLOW_LAP_S), waits_s))
    flying = []
    for lost in lost_s:
        drive.add_lap(circuit.lap_of(circuit.PERFECT_LAP_S + drive.driver.pace_s + lost))
        lap = drive.laps_begun
        drive.drs_laps.add(lap)
        flying.append(_Lap(drive, lap, phase, drive.lap_s(lap), drive.line_s(lap)))
    drive.add_lap(circuit.entering_pits(circuit.lap_of(_SLOW_LAP_S)))
    return flying


def _best(laps: list[_Lap], phase: int) -> dict[Driver, _Lap]:
    """Fastest first; of equal times, the one set first."""
    best: dict[Driver, _Lap] = {}
    for lap in sorted(laps, key=lambda lap: (lap.time_s, lap.ended_s)):
        if lap.phase == phase:
            best.setdefault(lap.drive.driver, lap)
    return best


def _ranked(laps: list[_Lap]) -> list[Driver]:
    by_phase = (driver for phase in (3, 2, 1) for driver in _best(laps, phase))
    return list(dict.fromkeys([*by_phase, *DRIVERS]))


def _timing_screen(laps: list[_Lap]) -> list[tuple[float, list[Driver]]]:
    """The order at the opening, and after each second in which a lap was set."""
    return [
        (time_s, _ranked([lap for lap in laps if lap.ended_s <= time_s]))
        for time_s in [FEEDS_BEGIN_S, *sorted({math.ceil(lap.ended_s) for lap in laps})]
    ]
