"""A JSON array held as its rows' own bytes, and filtered without a Python loop over them."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cached_property
from itertools import count, repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream.rehearsal.filters import OPERATORS, Condition, Filters, parse_time

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

_NULL = msgspec.Raw(b"null")


class Column:
    """One field. Only its distinct values pass through Python."""

    def __init__(self, texts: Iterable[bytes]) -> None:
        codes: dict[bytes, int] = defaultdict(count().__next__)
        self._codes = np.fromiter(map(codes.__getitem__, texts), np.int32)
        self._distinct = [_value_of(text) for text in codes]

    @cached_property
    def numbers(self) -> Floats:
        """NaN where a row has no number."""
        return self._each(lambda value: value if is_number(value) else np.nan, float)

    @cached_property
    def times(self) -> Floats:
        """Epoch seconds; NaN where a row has no time."""
        return self._each(epoch_seconds, float)

    def matches(self, condition: Condition) -> Mask:
        """As in the API's database, values of different types never match."""
        compare, wanted = OPERATORS[condition.operator], condition.value
        if isinstance(wanted, datetime):
            return np.asarray(compare(self.times, wanted.timestamp()))
        if isinstance(wanted, float):
            return np.asarray(compare(self.numbers, wanted))
        return self._each(
            lambda value: (
                type(value) is type(wanted)
                and np.isnan(epoch_seconds(value))
                and compare(value, wanted)
            ),
            bool,
        )

    def _each(self, convert: Callable[[Any], Any], dtype: type) -> NDArray[Any]:
        return np.array([convert(value) for value in self._distinct], dtype)[self._codes]


def _value_of(text: bytes | msgspec.Raw) -> Any:
    """None for what Python cannot hold. The row is still served: it is for the client to reject."""
    try:
        return msgspec.json.decode(text)
    except msgspec.MsgspecError, UnicodeError, RecursionError:
        return None


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**63


def epoch_seconds(value: object) -> float:
    moment = parse_time(value) if isinstance(value, str) else None
    return moment.timestamp() if moment else np.nan


class Rows:
    """Immutable. Raises msgspec.MsgspecError unless `payload` is a JSON array."""

    def __init__(self, payload: bytes = b"[]") -> None:
        rows = msgspec.json.decode(payload, type=list[msgspec.Raw])
        # Each row keeps the comma after it, so any selection of them is a reply as it stands.
        offsets = np.zeros(len(rows) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, rows), np.int64, len(rows)) + 1, out=offsets[1:])
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b",".join([*rows, b""]))]
        self._texts = pa.Array.from_buffers(pa.large_binary(), len(rows), buffers)
        self._columns: dict[str, Column] = {}
        self._swaps: list[tuple[bytes, bytes]] = []

    @classmethod
    def of(cls, rows: Iterable[Any]) -> Rows:
        return cls(msgspec.json.encode(list(rows)))

    def __len__(self) -> int:
        return len(self._texts)

    def column(self, field: str) -> Column:
        if field not in self._columns:
            holder = msgspec.defstruct(
                "Holder", [("value", msgspec.Raw, _NULL)], rename={"value": field}, gc=False
            )
            any_row = holder | list[Any] | str | float | bool | None
            rows = msgspec.json.decode(_array_of(self._texts), type=list[any_row])  # type: ignore[valid-type]
            values = map(getattr, rows, repeat("value"), repeat(_NULL))
            self._columns[field] = Column(map(bytes, values))
        return self._columns[field]

    def matching(self, filters: Filters) -> Mask:
        mask = np.ones(len(self), bool)
        for field, alternatives in filters.items():
            if not field.isidentifier():
                return np.zeros(len(self), bool)
            column = self.column(field)
            passes = [
                np.logical_and.reduce([*map(column.matches, all_of)]) for all_of in alternatives
            ]
            mask &= np.logical_or.reduce(passes)
        return mask

    def payload(self, indices: Indices | None = None) -> bytes:
        """A JSON array of these rows, or of all."""
        payload = _array_of(self._texts if indices is None else self._texts.take(indices))
        for old, new in self._swaps:
            payload = payload.replace(old, new)
        return payload

    def split(self, indices: Indices | None = None) -> list[msgspec.Raw]:
        return msgspec.json.decode(self.payload(indices), type=list[msgspec.Raw])

    def objects(self, indices: Indices | None = None) -> list[dict[str, Any]]:
        """One dictionary a row, empty for a row that is unreadable. Not for rows in bulk."""
        return [row if isinstance(row, dict) else {} for row in map(_value_of, self.split(indices))]

    def rekeyed(self, keys: Mapping[str, int]) -> Rows:
        """The same rows, sharing their memory, sent under other keys than they are filtered by."""
        twin = copy.copy(self)
        first = self.payload(np.arange(min(1, len(self))))
        found = {field: re.search(rb'"%b"\s*:\s*\d+' % field.encode(), first) for field in keys}
        twin._swaps = self._swaps + [
            (old[0], f'"{field}":{keys[field]}'.encode()) for field, old in found.items() if old
        ]
        return twin


def _array_of(texts: pa.Array) -> bytes:
    if not len(texts):
        return b"[]"
    _, offsets, data = texts.buffers()
    end = np.frombuffer(offsets, np.int64)[len(texts)]
    return b"".join((b"[", memoryview(data)[: end - 1], b"]"))
