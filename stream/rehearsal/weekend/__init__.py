"""An invented race weekend. Nothing in it is real, and the same seed gives the same bytes.

Each session is simulated once, as the time at which every car passes every few metres of track.
All endpoints are read off those times, which is why they agree with each other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from stream.rehearsal.recording import CIRCUITS, Recording
from stream.rehearsal.rows import Rows
from stream.rehearsal.weekend import feeds, telemetry
from stream.rehearsal.weekend.circuit import corners_reply
from stream.rehearsal.weekend.race import run_race
from stream.rehearsal.weekend.session import Row, Session, Slot
from stream.rehearsal.weekend.timed import run_practice, run_qualifying

MEETING_KEY = 90000
PRACTICE_KEY, QUALIFYING_KEY, RACE_KEY = 90001, 90002, 90003

_SLOTS = [
    Slot(
        MEETING_KEY,
        key,
        name,
        kind,
        datetime(2025, 8, day, hour, tzinfo=UTC),
        timedelta(minutes=length),
    )
    for key, name, kind, day, hour, length in [
        (PRACTICE_KEY, "Practice 1", "Practice", 15, 12, 30),
        (QUALIFYING_KEY, "Qualifying", "Qualifying", 16, 14, 43),
        (RACE_KEY, "Race", "Race", 17, 13, 60),
    ]
]
_PLACE: Row = {
    "circuit_key": 900,
    "circuit_short_name": "Veldmere",
    "location": "Veldmere",
    "country_key": 900,
    "country_code": "GEN",
    "country_name": "Generated",
    "gmt_offset": "02:00:00",
    "year": 2025,
    "is_cancelled": False,
}
_MEETING: Row = {
    "meeting_key": MEETING_KEY,
    "meeting_name": "Veldmere Grand Prix (generated)",
    "meeting_official_name": "VELDMERE GRAND PRIX 2025 (GENERATED DATA)",
    "circuit_type": "Permanent",
    "date_start": _SLOTS[0].start.isoformat(),
    "date_end": _SLOTS[-1].end.isoformat(),
    **_PLACE,
}


@dataclass(frozen=True)
class Size:
    race_laps: int
    samples_per_s: float  # of each car, in car_data and in location

    def __post_init__(self) -> None:
        # Fewer laps leave no room for stops and a safety car; in more, cars would be lapped.
        if not 12 <= self.race_laps <= 40:
            raise ValueError("a generated race has 12 to 40 laps")


FULL = Size(race_laps=32, samples_per_s=3.7)
TINY = Size(race_laps=12, samples_per_s=0.2)


def generate_weekend(seed: int = 0, size: Size = FULL) -> list[Recording]:
    """Practice, qualifying and the race. Telemetry is made when it is first read."""
    random = np.random.default_rng(seed)
    practice = run_practice(_SLOTS[0], random)
    qualifying, grid = run_qualifying(_SLOTS[1], random)
    race = run_race(_SLOTS[2], grid, size.race_laps, random)
    return [_recording(session, size, random) for session in (practice, qualifying, race)]


def _recording(session: Session, size: Size, random: np.random.Generator) -> Recording:
    slot = session.slot
    scheduled = {
        "session_name": slot.name,
        "session_type": slot.kind,
        "date_start": slot.start.isoformat(),
        "date_end": slot.end.isoformat(),
    }
    rows = {
        "sessions": [scheduled | _PLACE],
        "drivers": feeds.drivers(),
        "laps": feeds.laps(session),
        "stints": feeds.stints(session),
        "pit": feeds.pits(session),
        "weather": feeds.weather(session, random),
        "team_radio": feeds.team_radio(session, random),
        **session.rows,
    }
    readers: dict[str, Callable[[], Rows]] = {
        name: partial(Rows.of, [slot.keys | row for row in rows[name]]) for name in rows
    }
    readers["meetings"] = partial(Rows.of, [_MEETING])
    readers[CIRCUITS] = partial(Rows.of, [corners_reply()])
    readers["car_data"] = partial(telemetry.car_data, session, size.samples_per_s)
    readers["location"] = partial(telemetry.location, session, size.samples_per_s)
    return Recording(readers, "The generated weekend")
