"""`car_data` and `location`, computed and written as JSON a column at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stream.rehearsal.rows import Floats, Rows
from stream.rehearsal.weekend import circuit
from stream.rehearsal.weekend.session import FEEDS_BEGIN_S, Session

_GEAR_TOPS_KPH = np.array([1, 85, 120, 155, 190, 225, 260, 295, 340])  # neutral first
_IDLE_RPM, _TOP_RPM = 4200, 12000
_DRS_OPEN = 12


def car_data(session: Session, samples_per_s: float) -> Rows:
    times_s, cells = _samples(session, samples_per_s, offset_s=0)
    # The mean since the previous sample, so that speed sums to distance at any sample rate.
    steps_s = np.diff(times_s, prepend=times_s[0] - 1)[:, None]
    speed = np.diff(cells, axis=0, prepend=cells[:1]) * circuit.CELL_M / steps_s
    acceleration = np.diff(speed, axis=0, append=speed[-1:]) / steps_s
    kph = speed * 3.6
    gear = np.searchsorted(_GEAR_TOPS_KPH[:-1], kph)
    is_braking = acceleration < -6
    throttle = np.clip(kph / 2.8 + 12 * acceleration, 0, 100) * (gear > 0) * ~is_braking
    laps, cell = np.divmod(cells.astype(int), circuit.CELLS)
    has_drs = [
        np.isin(laps[:, car] + 1, [*drive.drs_laps]) for car, drive in enumerate(session.drives)
    ]
    columns = {
        "speed": kph,
        "rpm": np.maximum(_TOP_RPM * kph / _GEAR_TOPS_KPH[gear], _IDLE_RPM) * (gear > 0),
        "n_gear": gear,
        "throttle": throttle,
        "brake": 100 * is_braking,
        "drs": _DRS_OPEN * (np.transpose(has_drs) & circuit.IS_DRS_ZONE[cell] & ~is_braking),
    }
    return _rows(session, times_s, columns)


def location(session: Session, samples_per_s: float) -> Rows:
    # As in the real feeds, its times do not line up with those of car_data.
    times_s, cells = _samples(session, samples_per_s, offset_s=0.111)
    point_m = np.interp(cells, np.arange(circuit.CELLS), circuit.POINTS, period=circuit.CELLS)
    height_m = 40 + point_m.imag / 50
    columns = {"x": point_m.real * 10, "y": point_m.imag * 10, "z": height_m * 10}
    return _rows(session, times_s, columns)


def _samples(session: Session, samples_per_s: float, offset_s: float) -> tuple[Floats, Floats]:
    """The times, and the cells covered at each of them, a column for each car."""
    times_s = np.arange(FEEDS_BEGIN_S + offset_s, session.feeds_end_s, 1 / samples_per_s).round(3)
    return times_s, np.column_stack([drive.cells_covered(times_s) for drive in session.drives])


def _rows(session: Session, times_s: Floats, columns: Mapping[str, NDArray[Any]]) -> Rows:
    numbers = [drive.driver.number for drive in session.drives]
    keys = "".join(f',"{name}":{key}' for name, key in session.slot.keys.items())
    openings = pa.array(
        f'{{"date":"{session.slot.date(time_s)}"{keys}' for time_s in times_s.tolist()
    )
    pieces = [openings.take(np.repeat(np.arange(len(times_s)), len(numbers)))]
    for name, values in {"driver_number": np.tile(numbers, len(times_s)), **columns}.items():
        pieces += [f',"{name}":', pc.cast(np.rint(values).astype(np.int64).ravel(), pa.string())]
    rows = pc.binary_join_element_wise(*pieces, "}", "")
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), ",")
    return Rows(b"[%b]" % joined[0].as_buffer())
