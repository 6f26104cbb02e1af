"""When a paced replay releases the rows of a session that carry no time of their own."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import timedelta

import msgspec
import numpy as np

from schemas.batch import Batch, join_rows
from schemas.entity import Catalogue
from stream.openf1.calendar import Session
from stream.rehearsal.recording import Recording
from stream.rehearsal.revisions import history_of
from stream.rehearsal.rows import Rows
from stream.replay.paced import Script
from stream.replay.reader import Reader
from stream.replay.reel import Reel

_LEAD_IN = timedelta(seconds=30)
# These have no time field. They appear, and are revised, as OpenF1 would have done it live.
_UNFOLDING = (
    *("laps", "stints", "session_results", "starting_grids"),
    *("championship_drivers", "championship_teams"),
)


async def script_of(reader: Reader, catalogue: Catalogue, session: Session) -> Script:
    """Plays a finished session without giving away what is to come."""
    own = (*_UNFOLDING, "drivers", "race_control")
    places = dict.fromkeys(own, session.key) | dict.fromkeys(("sessions", "meetings"), session.year)
    stored = {name: await reader.latest(str(place), name) for name, place in places.items()}
    reels = await asyncio.to_thread(_reels, catalogue, session, stored)
    return Script(session.start - _LEAD_IN, reels)


def _reels(
    catalogue: Catalogue, session: Session, stored: Mapping[str, Sequence[Batch]]
) -> list[Reel]:
    rows = {
        name: [row for batch in batches for row in batch.rows()] for name, batches in stored.items()
    }
    rows["sessions"] = _last_with(rows["sessions"], "session_key", session.key)
    rows["meetings"] = _last_with(rows["meetings"], "meeting_key", session.meeting_key)
    recording = Recording.of({catalogue[name].endpoint: join_rows(rows[name]) for name in rows})
    histories = {name: history_of(recording, catalogue[name].endpoint) for name in _UNFOLDING}
    return [
        *(Reel(name, rows[name]) for name in ("sessions", "meetings", "drivers")),
        *(Reel(name, one.versions.split(), one.happens_s) for name, one in histories.items()),
    ]


def _last_with(rows: list[msgspec.Raw], field: str, key: int) -> list[msgspec.Raw]:
    (matches,) = np.nonzero(Rows(join_rows(rows)).column(field).numbers == key)
    return [rows[index] for index in matches[-1:]]
