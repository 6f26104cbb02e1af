import json
from datetime import datetime, timedelta

import pytest

from loaders.archive import Archive
from loaders.archive.folder import FolderStore
from loaders.archive.keys import key_of
from schemas import envelope
from schemas.batch import Kind
from schemas.entity import Catalogue
from schemas.errors import F1StreamError
from schemas.window import Window
from stream.rehearsal.weekend import RACE_KEY, TINY, generate_weekend
from stream.replay.paced import Player, Script
from stream.replay.reader import Reader
from stream.replaying import play_each
from stream.settings import Settings
from tests.bus.outsider import Outsider
from tests.bus.support import CATALOGUE, NOON, batch
from tests.cluster.processes import Command


class Stage:
    """Both the clock and the audience. Time passes only while the player sleeps."""

    def __init__(self, archive, catalogue=CATALOGUE, speed=10, entities=()):
        self.elapsed_s = 0
        self.shown = []
        self.reader = Reader(archive, self)
        self.player = Player(self.reader, catalogue, self, speed, [self.show], entities)

    def now(self):
        return NOON + timedelta(seconds=self.elapsed_s)

    async def sleep(self, seconds):
        self.elapsed_s += seconds

    async def show(self, batch, run_id):
        self.shown.append((self.elapsed_s, batch, run_id))

    def rows(self, entity=None):
        """Each with when it was shown, and its slice's header."""
        return [
            (elapsed_s, one.header, row)
            for elapsed_s, one, _ in self.shown
            for row in json.loads(one.payload())
            if entity in (None, one.header.entity)
        ]

    def ids(self):
        return [row["id"] for *_, row in self.rows()]


def at(seconds):
    return NOON + timedelta(seconds=seconds)


def timed(*seconds, **fields):
    return [{"id": second, "at": at(second).isoformat(), **fields} for second in seconds]


async def played(archive, batches, script=None, **options):
    await archive.write(batches)
    stage = Stage(archive, **options)
    await stage.player.play("1", script or Script())
    return stage


async def test_rows_of_all_entities_come_in_event_order_at_the_chosen_speed(archive):
    readings, alarms = timed(100, 0, 40, 300), timed(20, 200)
    stage = await played(archive, [batch(1, rows=readings), batch(2, entity="alarms", rows=alarms)])

    assert stage.ids() == [0, 20, 40, 100, 200, 300]
    for elapsed_s, header, row in stage.rows():
        assert 0 <= elapsed_s - row["id"] / 10 <= 0.25
        assert at(row["id"]) in header.window
        assert header.kind is Kind.DELTA


async def test_versions_rise_within_a_run_and_each_run_has_a_later_id(archive):
    stage = await played(archive, [batch(rows=timed(0, 5)), batch(entity="alarms", rows=timed(0))])
    await stage.player.play("1", Script())

    versions = [one.header.fetched_at for _, one, _ in stage.shown[:3]]
    assert versions == sorted(set(versions))
    first, second = sorted({run_id for *_, run_id in stage.shown})
    assert [run_id for *_, run_id in stage.shown] == [first] * 3 + [second] * 3


async def test_replaced_rows_stay_away_and_a_revision_comes_last(archive):
    stage = await played(
        archive,
        [
            batch(1, rows=timed(0, 10, 20), kind=Kind.SNAPSHOT),
            batch(2, rows=timed(11), kind=Kind.SNAPSHOT, window=Window(at(5), at(15))),
            batch(3, rows=timed(20, note="revised"), window=Window(at(20), at(21))),
        ],
    )
    assert stage.ids() == [0, 11, 20, 20]
    assert stage.rows()[-1][-1]["note"] == "revised"


async def test_strays_days_or_ages_away_cause_no_wait(archive):
    ages = [{"id": -1, "at": "1000-01-01T00:00:00Z"}, {"id": 1, "at": "9999-12-31T23:59:59Z"}]
    stage = await played(archive, [batch(rows=[*timed(-86_400, 0, 10, 86_400), *ages])])

    assert stage.ids() == [-1, -86_400, 0, 10, 86_400, 1]
    assert stage.elapsed_s < 3


async def test_what_precedes_the_start_comes_in_order_with_no_wait(archive):
    stage = await played(archive, [batch(rows=timed(30, -200, -400))], Script(start=at(0)))
    assert [(round(s), row["id"]) for s, _, row in stage.rows()] == [(0, -400), (0, -200), (3, 30)]


@pytest.mark.parametrize("others", [[], [5]])
async def test_a_row_with_no_time_comes_first_and_a_bad_one_never(archive, others):
    stage = await played(archive, [batch(rows=[*timed(*others), {"id": "bad"}, {"id": 7}])])
    assert stage.ids() == [7, *others]


async def test_a_burst_is_cut_into_slices_that_fit_a_record(archive):
    stage = await played(archive, [batch(rows=timed(0) * 45_000)])
    assert [one.header.row_count for _, one, _ in stage.shown] == [11_250] * 4


async def test_entities_can_be_chosen(archive):
    batches = [batch(rows=timed(1)), batch(entity="alarms", rows=timed(2))]
    assert (await played(archive, batches, entities=["alarms"])).ids() == [2]


async def test_a_damaged_object_is_named_and_the_rest_plays(archive, caplog):
    broken = batch(entity="alarms", rows=timed(1))
    await archive.store.put_if_absent(key_of(broken.header), b"junk")
    stage = await played(archive, [batch(rows=timed(2))])

    assert stage.ids() == [2]
    assert key_of(broken.header) in caplog.text
    with pytest.raises(F1StreamError, match="damaged"):
        stage.reader.refuse_damage()


@pytest.mark.slow
async def test_a_backfilled_race_gives_nothing_away_and_ends_as_it_did(backfilled):
    archive, catalogue = Archive(FolderStore(backfilled / "archive")), Catalogue.load()
    stage = Stage(archive, catalogue, speed=100)
    await play_each(Settings.load(), archive, [str(RACE_KEY)], stage.player)
    *_, race = generate_weekend(size=TINY)

    assert [one.header.entity for _, one, _ in stage.shown[:3]] == [
        "sessions",
        "meetings",
        "drivers",
    ]
    assert [row["session_key"] for *_, row in stage.rows("sessions")] == [RACE_KEY]
    newest_lap = 0
    for _, header, row in stage.rows():
        if header.entity == "laps":
            newest_lap = max(newest_lap, row["lap_number"])
            if row["lap_duration"] and row["date_start"]:
                began = datetime.fromisoformat(row["date_start"])
                assert began + timedelta(seconds=row["lap_duration"] - 0.01) < header.window.end
        if header.entity == "stints":
            assert row["lap_end"] <= newest_lap
        if header.entity == "session_results":
            assert newest_lap == TINY.race_laps
    for name in ("laps", "stints", "car_data", "intervals", "race_control", "session_results"):
        entity = catalogue[name]
        final = {tuple(map(row.get, entity.key)): row for *_, row in stage.rows(name)}
        assert sorted(final.values(), key=repr) == sorted(
            race.rows(entity.endpoint).objects(), key=repr
        )


@pytest.mark.slow
async def test_on_kafka_slices_go_to_the_paced_topics_alone(backfilled, kafka):
    env = kafka.isolated() | {"F1STREAM_HOME": backfilled, "F1STREAM_KAFKA_PARTITIONS": 1}
    prefix, outsider = env["F1STREAM_KAFKA_PREFIX"], Outsider(kafka)
    choice = ["--session", RACE_KEY, "--entity", "weather"]
    Command("replay", *choice, "--speed", 100_000, env=env).finish()

    assert all(topic.startswith(f"{prefix}f1.paced.") for topic in await outsider.topics(prefix))
    records = await outsider.read(f"{prefix}f1.paced.weather")
    *_, race = generate_weekend(size=TINY)
    rows = [
        row for record in records for row in json.loads(envelope.decode(record.value).payload())
    ]
    assert rows == race.rows("weather").objects()
    assert len({dict(record.headers)["run_id"] for record in records}) == 1
