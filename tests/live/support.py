"""Batches for live state: made by hand, or sliced from a recording by the real paced replay."""

import csv
import math
from collections import deque
from contextlib import aclosing

import msgspec

from schemas.batch import join_rows
from stream.clock import SystemClock
from stream.live.state import Arrival, fold_all
from stream.live.view import view
from stream.parts import open_archive
from stream.replay.paced import Player
from stream.replay.reader import Reader
from stream.replaying import play_each
from stream.settings import Settings
from tests.support.batches import CATALOGUE, at, delta, snapshot

TELEMETRY = ("car_data", "locations")


def folded(*batches, state=None, run_id=""):
    return fold_all(CATALOGUE, state or {}, [Arrival(batch, run_id) for batch in batches])


def seen(state):
    """As /api/state gives it."""
    return msgspec.json.decode(msgspec.json.encode(view(CATALOGUE, state).sections))


def order_of(shown):
    return [line["driver_number"] for line in shown["tower"]]


def row(second=None, driver=1, **fields):
    dated = {} if second is None else {"date": at(second).isoformat()}
    return {"session_key": 1, "driver_number": driver} | dated | fields


def snapshots_of(recording, without=()):
    """One for each entity that has rows, except telemetry, which is cut to fit a Kafka record."""
    for entity in CATALOGUE:
        is_calendar = entity.name in ("sessions", "meetings")
        partition = str(recording.session["year"] if is_calendar else recording.session_key)
        if entity.name in (*without, "circuit_corners"):
            continue
        rows = recording.rows(entity.endpoint).split()
        make = snapshot if len(rows) <= 40_000 else delta
        for first in range(0, len(rows), 40_000):
            payload = join_rows(rows[first : first + 40_000])
            yield make(payload, entity=entity.name, partition=partition)


async def archive_in(home, recording, without=()):
    async with aclosing(await open_archive(Settings(home=home))) as archive:
        await archive.write([*snapshots_of(recording, without)])


class Tape:
    """Every slice of a session's paced replay, to be handed on up to a chosen moment."""

    def __init__(self, arrivals):
        self.arrivals = arrivals
        self._left = deque(arrivals)

    @classmethod
    async def of(cls, home, recording, without=()):
        await archive_in(home, recording, without)
        arrivals, settings, clock = [], Settings(home=home), SystemClock()

        async def keep(batch, run_id):
            arrivals.append(Arrival(batch, run_id))

        async with aclosing(await open_archive(settings)) as archive:
            player = Player(Reader(archive, clock), CATALOGUE, clock, 1e6, [keep])
            await play_each(settings, archive, [str(recording.session_key)], player)
        return cls(arrivals)

    def rewound(self):
        return Tape(self.arrivals)

    def until(self, time_s=math.inf):
        """The slices not handed on yet that begin before then."""
        taken = []
        while self._left and self._left[0].batch.header.window.start.timestamp() < time_s:
            taken.append(self._left.popleft())
        return taken


def official(folder, table):
    with (folder / "official" / f"{table}.csv").open() as file:
        return list(csv.DictReader(file))


def official_order(folder, lap):
    laps = [one for one in official(folder, "laps") if one["lap_number"] == str(lap)]
    return [int(one["driver_number"]) for one in sorted(laps, key=lambda x: int(x["position"]))]
