"""How a session's time is cut into requests."""

from datetime import datetime, timedelta
from itertools import pairwise

from schemas.window import EPOCH, Window
from stream.openf1.calendar import Session
from stream.openf1.endpoints import TELEMETRY

STEP = timedelta(minutes=10)
_FINEST = timedelta(seconds=1)
# A race's feed starts about an hour early, for the laps to the grid; others start 15 minutes early.
_RACE_LEAD = timedelta(minutes=50)
_OTHER_LEAD = timedelta(minutes=10)
_LONGEST_SESSION = timedelta(hours=12)


def plan(session: Session, entity: str, stored: list[Window]) -> list[Window]:
    """Windows that tile all of time: the stored ones, and aligned ones in the gaps."""
    edges = {edge for window in stored for edge in (window.start, window.end) if edge}
    if entity in TELEMETRY:
        edges |= {edge for edge in _grid(session) if not any(edge in window for window in stored)}
    return [Window(start, end) for start, end in pairwise([None, *sorted(edges), None])]


def split(window: Window, session: Session, peel: timedelta = STEP) -> list[Window]:
    """Two windows that tile this one, the smaller first; none if it cannot be cut finer."""
    start, end = window.start, window.end
    if start and end:
        middle = start + (end - start) // 2 // _FINEST * _FINEST
        return [Window(start, middle), Window(middle, end)] if middle > start else []
    if start:
        return [Window(start, start + peel), Window(start + peel, None)]
    if end:
        return [Window(end - peel, end), Window(None, end - peel)]
    return [Window(None, _aligned(session.start)), Window(_aligned(session.start), None)]


def _grid(session: Session) -> list[datetime]:
    first = _aligned(session.start - (_RACE_LEAD if session.type == "Race" else _OTHER_LEAD))
    last = min(session.end, session.start + _LONGEST_SESSION)
    return [first + step * STEP for step in range(max((last - first) // STEP, 0) + 1)]


def _aligned(moment: datetime) -> datetime:
    return moment - (moment - EPOCH) % STEP
