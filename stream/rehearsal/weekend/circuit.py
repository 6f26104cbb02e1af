"""An invented circuit, cut into equal cells, and the time a perfect lap spends in each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream.rehearsal.rows import Floats

LENGTH_M = 5200
CELLS = 520
CELL_M = LENGTH_M / CELLS
SECTOR_ENDS = (170, 350, CELLS)
SPEED_TRAP = 55
PIT_ENTRY, PIT_BOX, PIT_EXIT = CELLS - 18, 4, 28
PIT_LANE_CELL_S = CELL_M / (80 / 3.6)

_TOP_SPEED = 338 / 3.6
_CORNERING, _BRAKING, _ACCELERATING = 25.0, 36.0, 13.0  # m/s²

# Each corner is where two straights would meet, and how long before that the track turns in.
# The lap begins at the origin.
_CORNERS = [
    (760 + 0j, 70), (800 + 190j, 70), (610 + 270j, 80), (650 + 460j, 100), (930 + 520j, 150),
    (1010 + 800j, 90), (800 + 880j, 90), (40 + 590j, 80), (120 + 410j, 70), (340 + 390j, 80),
    (300 + 180j, 80), (-90 + 220j, 190), (-300 + 520j, 130), (-560 + 430j, 100),
    (-430 + 220j, 90), (-600 + 0j, 110),
]  # fmt: skip

Points = NDArray[np.complex128]


def _lay_out() -> tuple[Points, list[int]]:
    """The start of each cell in metres, as x + iy, and the cell of each apex."""
    share = np.linspace(0, 1, 201)
    pieces = [np.zeros(1, complex)]
    for index, (corner, reach) in enumerate(_CORNERS):
        neighbours = (_CORNERS[(index + step) % len(_CORNERS)][0] for step in (-1, 1))
        entry, leave = (corner + reach * (to - corner) / abs(to - corner) for to in neighbours)
        pieces.append(
            (1 - share) ** 2 * entry + 2 * share * (1 - share) * corner + share**2 * leave
        )
    line = np.concatenate([*pieces, pieces[0]])
    along = np.concatenate([[0], np.cumsum(abs(np.diff(line)))])
    cells = along / along[-1] * CELLS
    points = np.interp(np.arange(CELLS), cells, line) * LENGTH_M / along[-1]
    return points, [round(cell) for cell in cells[1 + len(share) // 2 :: len(share)]]


def _accelerated(speed: Floats | float, distance_m: NDArray[np.floating]) -> Floats:
    """At full throttle, against drag that grows with the square of speed."""
    still_to_gain = np.exp(-2 * _ACCELERATING * distance_m / _TOP_SPEED**2)
    return np.asarray(np.sqrt(_TOP_SPEED**2 - (_TOP_SPEED**2 - speed**2) * still_to_gain))


def _fastest_speeds() -> Floats:
    """What grip allows in each cell, given that the car must brake for and leave every other."""
    heading = np.roll(POINTS, -1) - POINTS
    curvature = abs(np.angle(heading / np.roll(heading, 1))) / CELL_M
    limit = np.sqrt(_CORNERING / np.maximum(curvature, _CORNERING / _TOP_SPEED**2))
    ahead_m = (np.arange(CELLS) - np.arange(CELLS)[:, None]) % CELLS * CELL_M
    braking_for = np.sqrt(limit**2 + 2 * _BRAKING * ahead_m)
    return np.asarray(np.minimum(braking_for, _accelerated(limit, ahead_m.T)).min(axis=1))


POINTS, APEXES = _lay_out()
PERFECT_CELL_S = CELL_M / _fastest_speeds()
PERFECT_LAP_S = float(PERFECT_CELL_S.sum())
IS_DRS_ZONE = np.zeros(CELLS, bool)
IS_DRS_ZONE[: APEXES[0] - 12] = IS_DRS_ZONE[APEXES[6] + 15 : APEXES[7] - 12] = True


def lap_of(lap_s: float) -> Floats:
    """The seconds spent in each cell on a lap of this length."""
    return PERFECT_CELL_S * (lap_s / PERFECT_LAP_S)


def pulling_away(cells_s: Floats, cell: int, speed: float) -> Floats:
    """The same lap for a car that has only `speed`, in m/s, as it enters `cell`."""
    travelled_m = (np.arange(CELLS - cell) + 0.5) * CELL_M
    least_s = CELL_M / _accelerated(speed, travelled_m)
    return np.concatenate([cells_s[:cell], np.maximum(cells_s[cell:], least_s)])


def entering_pits(cells_s: Floats) -> Floats:
    to_go_m = np.maximum(PIT_ENTRY - np.arange(CELLS), 0) * CELL_M
    speeds = np.sqrt((CELL_M / PIT_LANE_CELL_S) ** 2 + 2 * _BRAKING * to_go_m)
    return np.asarray(np.maximum(cells_s, CELL_M / speeds))


def leaving_pits(cells_s: Floats, stationary_s: float) -> Floats:
    cells_s = pulling_away(cells_s, PIT_EXIT, CELL_M / PIT_LANE_CELL_S)
    cells_s[:PIT_EXIT] = PIT_LANE_CELL_S
    cells_s[PIT_BOX] += stationary_s
    return cells_s


def corners_reply() -> dict[str, Any]:
    """In the shape of MultiViewer's: tenths of a metre, and an angle that points off the track."""
    corners = []
    for number, apex in enumerate(APEXES, 1):
        before, point, after = POINTS[apex - 1 : apex + 2].tolist()
        corners.append(
            {
                "number": number,
                "angle": round(float(np.angle(2 * point - before - after, deg=True)), 1),
                "length": apex * CELL_M * 10,
                "trackPosition": {"x": round(point.real * 10, 1), "y": round(point.imag * 10, 1)},
            }
        )
    return {"rotation": 0, "corners": corners}
