"""A user's choice, matched against the calendar. A miss offers the nearest matches."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime

from schemas.errors import F1StreamError, UsageError
from stream.choice import LATEST, Choice
from stream.openf1.calendar import Session

_OFFERS = 5
_FILLER = {"gp", "grand", "prix"}


def choose(calendar: list[Session], choice: Choice, now: datetime) -> list[Session]:
    """Never empty."""
    if not calendar:
        raise F1StreamError("The calendar has no sessions there. Check the year and the settings.")
    chosen = [
        session
        for session in calendar
        if choice.year in (None, session.year) and choice.includes_day(session.start.date())
    ]
    if choice.meeting is not None:
        meeting = choice.meeting
        if not any(session.meeting_key == meeting for session in calendar):
            names = {s.meeting_key: f"{s.meeting_key} ({s.event} {s.year})" for s in calendar}
            nearest = sorted(names, key=lambda key: abs(key - meeting))
            raise _miss(f"There is no meeting {meeting}.", (names[key] for key in nearest))
        chosen = [session for session in chosen if session.meeting_key == meeting]
    if choice.sessions:
        named = {_by_key(calendar, key, now) for key in choice.sessions}
        chosen = [session for session in chosen if session in named]
    if choice.race is not None and chosen:
        chosen = [_by_name(chosen, choice.race)]
    if not chosen:
        first, last = calendar[0].start, calendar[-1].start
        raise F1StreamError(
            f"No session fits that choice. The calendar runs from {first:%Y-%m-%d} to "
            f"{last:%Y-%m-%d}; `f1stream sessions` lists it."
        )
    return chosen


def _by_key(calendar: list[Session], key: str, now: datetime) -> Session:
    if key == LATEST:
        begun = [s for s in calendar if s.start <= now and not s.is_cancelled]
        if not begun:
            raise F1StreamError("No session has started yet, so none is the latest.")
        return begun[-1]
    if not re.fullmatch(r"[0-9]{1,9}", key):
        raise UsageError(f"--session takes a key or `latest`, not {key!r}. For a name, use --race.")
    nearest = sorted(calendar, key=lambda session: abs(session.key - int(key)))
    if nearest[0].key != int(key):
        raise _miss(f"There is no session {key}.", nearest)
    return nearest[0]


def _by_name(calendar: list[Session], text: str) -> Session:
    """`qatar 2024` is that weekend's race; `qatar 2024 sprint` is its sprint."""
    asked = _words(text) - _FILLER
    kind = asked & _words(*(session.name for session in calendar))
    place = asked - kind
    of_kind = [s for s in calendar if _words(s.name) == (kind or {"race"})] or [
        s for s in calendar if kind <= _words(s.name)
    ]
    # The event's own name comes first: three races are in the United States, but one is named so.
    matches = [s for s in of_kind if place <= _words(s.event, str(s.year))] or [
        s for s in of_kind if all(any(w.startswith(p) for w in _described(s)) for p in place)
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise _miss(f"{text!r} fits {len(matches)} sessions; say more, or use --session.", matches)
    nearest = sorted(of_kind or calendar, key=lambda session: -_likeness(place, session))
    raise _miss(f"No session matches {text!r}.", nearest)


def _likeness(asked: set[str], session: Session) -> float:
    return sum(
        max(difflib.SequenceMatcher(None, word, known).ratio() for known in _described(session))
        for word in asked
    )


def _described(session: Session) -> set[str]:
    return _words(session.event, str(session.year), *session.places)


def _words(*texts: str) -> set[str]:
    plain = unicodedata.normalize("NFKD", " ".join(texts)).casefold()
    return set(re.findall(r"\w+", "".join(c for c in plain if not unicodedata.combining(c))))


def _miss(message: str, nearest: Iterable[object]) -> F1StreamError:
    offers = "".join(f"\n  {offer}" for offer in list(nearest)[:_OFFERS])
    return F1StreamError(f"{message} Nearest:{offers}")
