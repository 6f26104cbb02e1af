"""Finished sessions on a clock of their own, as if they were happening."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from schemas.errors import UsageError
from stream.clock import Clock
from stream.rehearsal.filters import Filters, parse_time
from stream.rehearsal.library import CALENDAR, Library, Part, find_recorded
from stream.rehearsal.recording import CIRCUITS, Recording
from stream.rehearsal.timeline import Lateness, Timeline

_LAST_MOMENT = datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Playback:
    speed: float = 1  # played seconds a second
    session_key: int | None = None  # play from this session's scheduled start; None: the last one
    skip_s: float = 0  # or from so long after it; negative is before
    lateness: Lateness = field(default_factory=Lateness)


class Player:
    """Earlier sessions are over and later ones are to come. Making one indexes its session."""

    def __init__(self, library: Library, playback: Playback, clock: Clock) -> None:
        self.playback = playback
        self._clock = clock
        self._timelines: dict[Recording, dict[str, Timeline]] = {}
        key = playback.session_key or library.latest(_LAST_MOMENT).get("session_key", 0)
        first = library.recordings.get(key)
        start = parse_time(str(first.session.get("date_start"))) if first else None
        if first is None or start is None:
            served = ", ".join(map(str, library.recordings))
            raise UsageError(
                f"Session {key} is not served, or has no start. Choose from: {served}."
            )
        self.session_key = key
        self.start = start + timedelta(seconds=playback.skip_s)
        ends_s = [timeline.ends_s for timeline in self.timelines(first).values()]
        self.end = datetime.fromtimestamp(max([start.timestamp(), *ends_s]), UTC)
        self._began_at = clock.now()

    def now(self) -> datetime:
        return self.start + (self._clock.now() - self._began_at) * self.playback.speed

    def timelines(self, recording: Recording) -> dict[str, Timeline]:
        if recording not in self._timelines:
            self._timelines[recording] = {
                endpoint: Timeline(recording, endpoint, self.playback.lateness)
                for endpoint in recording.endpoints
                if endpoint not in (*CALENDAR, CIRCUITS)
            }
        return self._timelines[recording]

    def find(self, now: datetime, recording: Recording, endpoint: str, filters: Filters) -> Part:
        timeline = self.timelines(recording).get(endpoint)
        if timeline is None:  # nobody recorded it
            return find_recorded(recording, endpoint, filters)
        return timeline.find(filters, now.timestamp())
