"""Whether a session has finished. The schedule cannot say: sessions are delayed and suspended."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from stream.openf1.calendar import Session

# Results are published a few minutes after the flag, if at all.
RESULTS_WITHIN = timedelta(minutes=5)
_QUALIFYING_PARTS = 3


def has_finished(
    session: Session, race_control: Iterable[Mapping[str, object]], *, has_results: bool
) -> bool:
    """True once there are results, or its last part has been flagged and has not restarted.

    A red flag finishes nothing, however long the silence after it.
    """
    if has_results:
        return True
    flags, finishes, starts = set(), set(), set()
    for row in race_control:
        if isinstance(date := row.get("date"), datetime):
            if row.get("flag") == "CHEQUERED":
                flags.add(date)
            elif row.get("message") == "SESSION FINISHED":
                finishes.add(date)
            elif row.get("message") == "SESSION STARTED":
                starts.add(date)
    is_qualifying = session.type == "Qualifying" or "Qualifying" in session.name
    if max(len(flags), len(finishes)) < (_QUALIFYING_PARTS if is_qualifying else 1):
        return False
    return all(start < max(flags | finishes) for start in starts)
