"""Rows in the order of their release, to be taken a span of time at a time."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from schemas.batch import Batch
from schemas.decoding import decode
from schemas.entity import Entity
from schemas.window import EPOCH, Window, to_micros

AT_ONCE = -math.inf
_EARLIEST_S, _LATEST_S = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1000, 9999))


class Reel:
    """Times are in seconds since the epoch. Rows that share one keep their order."""

    def __init__(
        self, entity: str, rows: Sequence[msgspec.Raw], times_s: ArrayLike = AT_ONCE
    ) -> None:
        self.entity = entity
        times = np.broadcast_to(np.asarray(times_s, float), len(rows))
        # Wrong data can work out at any time, or at none.
        times = np.where(times > _EARLIEST_S, np.minimum(times, _LATEST_S), AT_ONCE)
        order = np.argsort(times, kind="stable")
        self._rows = [*map(rows.__getitem__, order.tolist())]
        self._times_s = times[order]
        self._taken = 0

    @classmethod
    def of(cls, entity: Entity, batch: Batch, replaced: Iterable[Window]) -> Reel:
        """The batch's rows at their own times, but for bad ones and those in `replaced`. Blocks."""
        table = decode(entity, batch, EPOCH).table
        micros = table[entity.time_field].cast("int64").cast("float64", safe=False)
        times = micros.fill_null(AT_ONCE).to_numpy()
        kept = np.ones(len(times), bool)
        for window in replaced:
            kept &= (times < to_micros(window.low)) | (times >= to_micros(window.high))
        rows = [*map(batch.rows().__getitem__, table["_row"].to_numpy()[kept].tolist())]
        return cls(entity.name, rows, times[kept] / 1e6)

    @property
    def is_spent(self) -> bool:
        return self._taken == len(self._rows)

    @property
    def next_s(self) -> float:
        """When its next row is due, leaving aside those that are due at once."""
        index = max(self._taken, int(np.searchsorted(self._times_s, AT_ONCE, side="right")))
        return float(self._times_s[index]) if index < len(self._rows) else math.inf

    def take_before(self, time_s: float) -> list[msgspec.Raw]:
        first, self._taken = self._taken, int(np.searchsorted(self._times_s, time_s))
        return self._rows[first : self._taken]
