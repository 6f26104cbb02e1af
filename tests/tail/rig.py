"""A tail and a rehearsal in one process, on a virtual clock."""

import asyncio
from collections import Counter
from contextlib import aclosing, asynccontextmanager
from datetime import datetime, timedelta

import msgspec

from loaders.archive import Archive
from loaders.archive.folder import FolderStore
from schemas.batch import Kind
from schemas.entity import Catalogue
from schemas.versions import surviving
from stream.openf1.calendar import parse_calendar
from stream.parts import open_warehouse
from stream.settings import Settings
from stream.tail.running import Options, run_tail
from stream.tasks import task_group
from tests.support.clock import VirtualClock
from tests.support.rehearsal import (
    IN_PROCESS_URL,
    Playback,
    Recording,
    RehearsalTransport,
    rehearsal_of,
)

CATALOGUE = Catalogue.load()
SIGNED_IN = {"api_username": "fan", "api_password": "hunter2-secret"}
START = datetime.fromisoformat("2025-06-01T13:00:00+00:00")
KEY = 7001


def at(seconds):
    return START + timedelta(seconds=seconds)


def short_session(
    key=KEY, start=START, meeting_key=700, flag_s=180, scheduled_s=180, silent=(0, 0), **replaced
):
    """A generated race of two cars, with a sample a second except during `silent`."""
    ids = {"session_key": key, "meeting_key": meeting_key}

    def dated(seconds, **fields):
        return ids | {"date": (start + timedelta(seconds=seconds)).isoformat()} | fields

    cars = [{"driver_number": number} for number in (1, 2)]
    ticks = [second for second in range(-20, flag_s + 10) if second not in range(*silent)]
    end = start + timedelta(seconds=scheduled_s)
    schedule = {"year": start.year, "date_start": start.isoformat(), "date_end": end.isoformat()}
    laps = [
        ids
        | car
        | {"lap_number": lap + 1, "date_start": dated(lap * 60)["date"]}
        | {"lap_duration": 60.0, **{f"duration_sector_{n}": 20.0 for n in (1, 2, 3)}}
        for lap in range(flag_s // 60)
        for car in cars
        if lap * 60 not in range(*silent)
    ]
    rows = {
        "sessions": [ids | schedule | {"session_name": "Race", "session_type": "Race"}],
        "meetings": [
            {"meeting_key": meeting_key, "year": start.year, "meeting_name": "Generated GP"}
        ],
        "drivers": [ids | car for car in cars],
        "car_data": [dated(tick, speed=tick % 300, **car) for tick in ticks for car in cars],
        "location": [dated(tick, x=tick, y=0, z=0, **car) for tick in ticks for car in cars],
        "position": [dated(-20, position=car["driver_number"], **car) for car in cars],
        "laps": laps,
        "race_control": [dated(flag_s, flag="CHEQUERED", message="CHEQUERED FLAG")],
        "championship_teams": [ids | {"team_name": None, "points_start": 1, "points_current": 9}],
        "session_result": [ids | car | {"position": car["driver_number"]} for car in cars],
    }
    return Recording.of(rows | replaced)


def session_of(recording):
    return parse_calendar(recording.rows("sessions").split(), [])[0]


class Rig:
    """Plays from `skip_s` after the session's start. Our clock reads `now`, or 2027."""

    def __init__(
        self, home, *sources, key=KEY, skip_s=-30, speed=1, now=None, settings=SIGNED_IN, **rules
    ):
        self.clock = VirtualClock(now) if now else VirtualClock()
        self.key = key
        self.rehearsal = rehearsal_of(*sources, clock=self.clock, **({"tier": "free"} | rules))
        self.player = self.rehearsal.play(Playback(speed, key, skip_s))
        self.settings = Settings(home=home, api_url=IN_PROCESS_URL, **settings)
        self.archive = Archive(FolderStore(home / "archive"))

    async def tail(self, stop=None, **options):
        options = {"session": str(self.key), "quiet_for_s": 60, "build": False} | options
        transport = RehearsalTransport(self.rehearsal, latency_s=0.15)
        await run_tail(self.settings, CATALOGUE, self.clock, Options(**options), stop, transport)

    async def tail_while(self, meddling, **options):
        async with task_group() as tasks:
            tasks.create_task(meddling)
            await self.tail(**options)

    @asynccontextmanager
    async def tailing(self, **options):
        """Runs beside the block, and is stopped at its end as by Ctrl-C."""
        stop = asyncio.Event()
        async with task_group() as tasks:
            tasks.create_task(self.tail(stop, **({"session": None} | options)))
            yield
            stop.set()

    async def until(self, moment):
        await self.clock.sleep(
            (moment - self.player.now()).total_seconds() / self.player.playback.speed
        )

    def asked(self, endpoint):
        return [request for request in self.rehearsal.requests() if request.endpoint == endpoint]

    async def sent(self, entity, key=None):
        """Every row of every delta, oldest first."""
        return await sent_rows(self.archive, key or self.key, entity)

    async def is_settled(self, key=None):
        headers = surviving(await self.archive.headers(str(key or self.key)))
        return bool(headers) and all(header.kind is Kind.SNAPSHOT for header in headers)

    async def bronze(self, sql):
        async with aclosing(
            await open_warehouse(self.settings, CATALOGUE, self.clock)
        ) as warehouse:
            with warehouse.query(sql) as reader:
                return reader.read_all().to_pylist()


async def sent_rows(archive, key, entity):
    return [
        row
        for header in await archive.headers(str(key))
        if header.entity == entity and header.kind is Kind.DELTA
        for row in msgspec.json.decode((await archive.read(header)).payload())
    ]


def samples(rows):
    return Counter((row["driver_number"], row["date"].removesuffix("+00:00")) for row in rows)
