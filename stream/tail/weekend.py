"""Which session to attend and when, by a calendar that can change at any time."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from datetime import datetime

from schemas.errors import F1StreamError
from stream.choice import Choice
from stream.openf1.calendar import Session
from stream.openf1.choosing import choose
from stream.openf1.completeness import LONGEST_OVERRUN
from stream.openf1.seasons import look_up
from stream.tail.attending import Attendant
from stream.tail.following import opens_at

log = logging.getLogger(__name__)

_LONGEST_NAP_S = 900
_AFTER_A_FAILURE_S = 60


class Timetable:
    def __init__(self, attendant: Attendant) -> None:
        self._attendant = attendant
        self._server, self._pipeline = attendant.server, attendant.pipeline
        self._naps_s = _naps_s()
        self._announced = ""
        self._attended: set[tuple[int, datetime]] = set()
        self._checked: set[tuple[int, datetime]] = set()

    async def see_through(self, key: str) -> None:
        """Waits for one session, wherever it is moved to, and returns once it is settled."""
        calendar = await self._calendar()
        (session,) = choose(calendar, Choice((key,)), self._server.now())
        while True:
            if session.is_cancelled:
                raise F1StreamError(f"Session {session} is cancelled.")
            if self._server.now() < self._attendant.due_at(session):
                await self._nap(session)
            elif await self._attendant.attend(session):
                return
            calendar = await self._calendar_despite_outages()
            session = next((listed for listed in calendar if listed.key == session.key), session)

    async def follow(self, on_settled: Callable[[], Awaitable[None]]) -> None:
        """Attends every session from now on, until cancelled."""
        calendar = await self._calendar()  # wrong settings stop us now, not on Sunday
        since = self._server.now()
        while True:
            planned = [session for session in calendar if not session.is_cancelled]
            weekends = {s.meeting_key for s in planned if s.end + LONGEST_OVERRUN > since}
            try:
                if await self._do_next([s for s in planned if s.meeting_key in weekends]):
                    await on_settled()
            except F1StreamError as error:
                log.warning("%s The tail carries on, and comes back to it.", error)
                await self._pipeline.clock.sleep(_AFTER_A_FAILURE_S)
            calendar = await self._calendar_despite_outages()

    async def _do_next(self, sessions: list[Session]) -> bool:
        """The newest session first, then older ones, then sleep. True if one was settled."""
        attendant, now = self._attendant, self._server.now()
        due = [session for session in sessions if attendant.due_at(session) <= now]
        for session in reversed(due):
            if now < session.end + LONGEST_OVERRUN:
                if _slot(session) in self._attended:
                    continue
                later = [opens_at(other) for other in sessions if other.start > session.start]
                if is_settled := await attendant.attend(session, min(later, default=None)):
                    self._attended.add(_slot(session))
                return is_settled
            if _slot(session) not in self._checked:
                # Its results may have come late, or it may have been run while we were not.
                if is_lacking := not await attendant.is_complete(session):
                    await attendant.catch_up(session)
                self._checked.add(_slot(session))
                if is_lacking:
                    return True
        await self._nap(next((session for session in sessions if session not in due), None))
        return False

    async def _nap(self, coming: Session | None) -> None:
        news = "No more sessions are listed. Waiting for the calendar to change."
        nap_s = next(self._naps_s) / self._server.speed
        if coming:
            news = f"Next is {coming}, at {coming.start:%Y-%m-%d %H:%M} UTC. Sleeping until then."
            nap_s = min(nap_s, self._server.seconds_until(self._attendant.due_at(coming)))
        if news != self._announced:
            self._announced = news
            log.info("%s", news)
        await self._pipeline.clock.sleep(max(nap_s, 1))

    async def _calendar(self) -> list[Session]:
        return await look_up(self._server.get, self._pipeline.catalogue)

    async def _calendar_despite_outages(self) -> list[Session]:
        while True:
            try:
                return await self._calendar()
            except F1StreamError as error:
                log.warning("%s The tail carries on, and asks for the calendar again.", error)
                await self._pipeline.clock.sleep(_AFTER_A_FAILURE_S)


def _slot(session: Session) -> tuple[int, datetime]:
    """A session that is moved is attended again, even if we had given up on it."""
    return session.key, session.start


def _naps_s() -> Iterator[float]:
    # Short at first, to learn how fast the server's clock runs before sleeping by it.
    yield from (1, 10, 100)
    while True:
        yield _LONGEST_NAP_S
