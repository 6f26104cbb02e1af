"""Live state: one pure fold over batches, shared by the Faust worker and the embedded server."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from schemas.batch import Batch
from schemas.entity import Catalogue
from schemas.errors import DamagedError
from stream.live.feeds import FEEDS
from stream.live.part import Part, add

log = logging.getLogger(__name__)

CALENDAR = ("meetings", "sessions")
_SESSIONS_KEPT = 4


class Source(NamedTuple):
    run_id: str  # of a paced replay; empty for what really was fetched
    partition: str


class Place(NamedTuple):
    source: Source
    entity: str


class Arrival(NamedTuple):
    batch: Batch
    run_id: str = ""


State = Mapping[Place, Part]


def fold(catalogue: Catalogue, state: State, arrival: Arrival) -> State:
    """The state with one more batch. Parts that it leaves alone are the same objects as before.

    A newer replay takes the place of an older one, whose stragglers are then ignored.
    """
    batch, run_id = arrival
    name = batch.header.entity
    newest_run = max([run_id, *(place.source.run_id for place in state)])
    if name not in FEEDS or run_id not in ("", newest_run):
        return state
    place = Place(Source(run_id, batch.header.partition), name)
    folded = {at: part for at, part in state.items() if at.source.run_id in ("", newest_run)}
    folded[place] = add(state.get(place, Part()), catalogue[name], batch)
    return _without_old_sessions(folded)


def fold_all(catalogue: Catalogue, state: State, arrivals: Iterable[Arrival]) -> State:
    """Blocks. A damaged batch is named in the log, and costs nothing else."""
    for arrival in arrivals:
        try:
            state = fold(catalogue, state, arrival)
        except DamagedError as error:
            log.warning("The live page skips %s: %s.", arrival.batch.header, error)
    return state


def shown(state: State) -> Source | None:
    """The session that was last tailed or played, so a backfill cannot take the page from it."""
    sessions = _sessions(state)

    def recency(source: Source) -> tuple[float, float, Source]:
        parts = sessions[source]
        return max(p.followed_s for p in parts), max(p.fetched_s for p in parts), source

    return max(sessions, key=recency, default=None)


def _sessions(state: State) -> dict[Source, list[Part]]:
    sessions = defaultdict(list)
    for place, part in state.items():
        if place.entity not in CALENDAR:
            sessions[place.source].append(part)
    return sessions


def _without_old_sessions(state: State) -> State:
    sessions = _sessions(state)
    by_age = sorted(sessions, key=lambda s: (max(part.fetched_s for part in sessions[s]), s))
    old = set(by_age[:-_SESSIONS_KEPT]) - {shown(state)}
    return {place: part for place, part in state.items() if place.source not in old}
