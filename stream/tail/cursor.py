"""Where a time series is read from next, and what lies behind that unread."""

import heapq
from collections.abc import Iterable
from datetime import datetime, timedelta

from schemas.window import Window
from stream.openf1 import windows
from stream.openf1.calendar import Session

# Rows up to 30 s late are caught, with room for the server's cache and its whole-second clock.
OVERLAP = timedelta(seconds=40)
# After this long without a reply, the present is read first and the gap afterwards.
_LEAP_AFTER = timedelta(minutes=3)
# Samples are a quarter of a second apart, so deltas this close have nothing between them.
_SEAM = timedelta(seconds=2)
_DATE_HEADER_STEP = timedelta(seconds=1)


class Cursor:
    """Only rows move it, and never one row alone."""

    def __init__(self, session: Session, entity: str) -> None:
        self.start: datetime | None = None  # of the next request; None until there are rows
        self.backlog: list[Window] = []  # oldest first
        self._session = session
        self._grid = windows.plan(session, entity, [])
        self._newest_two: list[datetime] = []
        self._answered_at: datetime | None = None

    def resume(self, sent: Iterable[Window], now: datetime) -> None:
        """Carries on after the deltas of an earlier run, and owes whatever lies between them."""
        holes, reached = [], None
        for window in sorted(sent, key=lambda window: window.low):
            if window.start is None or window.end is None or window.end > now + OVERLAP:
                continue  # rows with no date, or a wrong one
            if reached is None or window.start > reached + _SEAM:
                holes.append(Window(reached and reached - OVERLAP, window.start))
            reached = max(reached or window.end, window.end)
        self.start = reached and min(reached, now) - OVERLAP
        self._owe(holes)

    def window(self, now: datetime) -> Window:
        marks = filter(None, (self.start, self._answered_at))
        is_behind = all(now - mark > _LEAP_AFTER for mark in marks)
        return Window(now - OVERLAP if is_behind else self.start, None)

    def advance(self, asked: Window, times: Iterable[datetime], now: datetime) -> None:
        """`times` are those of the rows that no earlier reply had."""
        self._answered_at = now
        plausible = (time for time in times if time <= now + _DATE_HEADER_STEP and time in asked)
        self._newest_two = heapq.nlargest(2, [*self._newest_two, *plausible])
        if len(self._newest_two) == 2 and self._newest_two[1] in asked:
            self._skip_to(asked.start)
            self.start = max(asked.low, self._newest_two[1] - OVERLAP)

    def narrow(self, asked: Window, now: datetime) -> bool:
        """After a reply that was too large. False if less cannot be asked for."""
        halves = windows.split(asked, self._session)
        if asked in self.backlog:
            index = self.backlog.index(asked)
            self.backlog[index : index + 1] = sorted(halves, key=lambda half: half.low) or [asked]
            return bool(halves)
        self._answered_at = None
        if halves[1].low > now - OVERLAP:
            return False
        self._skip_to(halves[1].start)
        return True

    def is_done_with(self, moment: datetime) -> bool:
        """Whether no more rows of this time are expected, even from a slow MQTT connection."""
        if self.start is None or moment > self.start - _LEAP_AFTER:
            return False
        return not any(span.overlaps(Window(moment, moment + _SEAM)) for span in self.backlog)

    def _skip_to(self, start: datetime | None) -> None:
        if start and start > Window(self.start, None).low:
            self._owe([Window(self.start, start)])
            self.start = start

    def _owe(self, holes: list[Window]) -> None:
        """At most one request for each of the backfill's windows, however many holes it has."""
        for cell in self._grid:
            if inside := [hole for hole in holes if hole.overlaps(cell)]:
                start = max(cell, inside[0], key=lambda window: window.low).start
                end = min(cell, inside[-1], key=lambda window: window.high).end
                self.backlog.append(Window(start, end))
