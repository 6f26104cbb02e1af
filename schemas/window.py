"""Half-open spans of event time."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

TICK = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_BEGINNING = datetime.min.replace(tzinfo=UTC)
_END = datetime.max.replace(tzinfo=UTC)


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // TICK


def from_micros(micros: int) -> datetime:
    return EPOCH + micros * TICK


@dataclass(frozen=True, slots=True)
class Window:
    """`[start, end)`. An end that is None is open, so `Window()` is all of time."""

    start: datetime | None = None
    end: datetime | None = None

    def __post_init__(self) -> None:
        if any(edge and edge.tzinfo is None for edge in (self.start, self.end)):
            raise ValueError("a window's ends need a time zone")
        if self.low >= self.high:
            raise ValueError("a window must start before it ends")

    @classmethod
    def spanning(cls, first: datetime, last: datetime) -> Window:
        return cls(first, last + TICK)

    @property
    def low(self) -> datetime:
        return self.start or _BEGINNING

    @property
    def high(self) -> datetime:
        return self.end or _END

    def __contains__(self, moment: datetime) -> bool:
        return self.low <= moment < self.high

    def overlaps(self, other: Window) -> bool:
        return self.low < other.high and other.low < self.high

    def is_covered_by(self, windows: Iterable[Window]) -> bool:
        reached = self.low
        for window in sorted(windows, key=lambda window: window.low):
            if window.low > reached:
                break
            reached = max(reached, window.high)
        return reached >= self.high

    def __str__(self) -> str:
        start, end = (
            f"{edge:%Y-%m-%d %H:%M:%S}" if edge else "" for edge in (self.start, self.end)
        )
        return f"[{start}..{end})" if start or end else "all time"
