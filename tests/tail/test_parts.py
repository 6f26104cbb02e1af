"""The cursor, the sieves, deltas, the finish and the view, each alone."""

import io
import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from schemas.errors import UsageError
from schemas.window import Window
from stream.settings import Settings
from stream.tail.broker import Broker
from stream.tail.cursor import OVERLAP, Cursor
from stream.tail.deltas import cut_deltas
from stream.tail.finish import has_finished
from stream.tail.health import FeedStatus, Status
from stream.tail.rows import read_row
from stream.tail.sieves import RevisionSieve, SeriesSieve
from stream.tail.view import render
from tests.tail.rig import CATALOGUE, SIGNED_IN, at, session_of, short_session

SESSION = session_of(short_session())
CARS, LAPS = CATALOGUE["car_data"], CATALOGUE["laps"]


def text(**fields):
    return json.dumps({"session_key": 1, "driver_number": 1} | fields).encode()


@given(
    rows=st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 30)), max_size=60),
    pauses=st.lists(st.sampled_from([1, 5, 5, 60, 400]), max_size=30),
)
def test_no_row_up_to_30_s_late_is_missed_however_the_polls_fall(rows, pauses):
    cursor, seen, now = Cursor(SESSION, "car_data"), set(), 0

    def read(window):
        found = {n for n, (s, late) in enumerate(rows) if s + late <= now and at(s) in window}
        news = found - seen
        seen.update(found)
        return [at(rows[n][0]) for n in news]

    for pause in [*pauses, 1600, 5]:
        now += pause
        window = cursor.window(at(now))
        cursor.advance(window, read(window), at(now))
        while cursor.backlog:
            read(cursor.backlog.pop())
    assert len(seen) == len(rows)


@pytest.mark.parametrize(
    "times",
    [[], [at(86_400), at(86_400)], [at(99)]],
    ids=["an empty reply", "rows dated in the future", "one row far ahead of the rest"],
)
def test_what_does_not_move_the_cursor(times):
    cursor = Cursor(SESSION, "car_data")
    cursor.advance(Window(), [at(0), at(0)], at(5))
    cursor.advance(cursor.window(at(100)), times, at(100))
    assert cursor.window(at(105)) == Window(at(0) - OVERLAP, None)


def test_a_sample_passes_once_in_either_spelling():
    sieve = SeriesSieve(CARS)
    pushed = read_row(CARS, text(date="2025-06-01T13:00:00.123456", _id=5, _key="k"))
    assert sieve.news([pushed]) == [pushed]
    assert sieve.news(sieve.unfamiliar([text(date="2025-06-01T13:00:00.123000+00:00")])) == []


def test_a_revision_is_a_change_of_value_and_not_of_spelling():
    sieve = RevisionSieve(LAPS)
    first = text(lap_number=1, lap_duration=90, i1_speed=None)
    respelt = b'{"lap_duration":90.0,"lap_number":1,"driver_number":1,"session_key":1}'
    revised = text(lap_number=1, lap_duration=91)
    sent = [len(sieve.polled([reply], at(0))) for reply in (first, first, respelt, revised, first)]
    assert sent == [1, 0, 0, 1, 1]


def test_a_cached_reply_never_overrides_a_newer_push_but_a_later_one_corrects_it():
    sieve = RevisionSieve(LAPS)

    def push(duration, push_id):
        row = read_row(LAPS, text(lap_number=1, lap_duration=duration, _id=push_id))
        return sieve.pushed([row], at(10))

    assert push(92, 7)
    assert not push(91, 6), "messages can overtake each other"
    stale = [text(lap_number=1, lap_duration=None)]
    assert not sieve.polled(stale, at(9))
    assert not sieve.polled(stale, at(13))
    assert sieve.polled([text(lap_number=1, lap_duration=93)], at(40))


@given(st.one_of(st.binary(max_size=20), st.sampled_from([
    b"null", b"[1]", text(date=5), text(driver_number=[1]), text(date="0001-01-01T00:00:00+23:00"),
    text(date="9999-12-31T23:59:59.999999"),
])))  # fmt: skip
def test_a_broken_row_is_passed_on_once_for_the_warehouse_to_judge(broken):
    series, revisions = SeriesSieve(CARS), RevisionSieve(LAPS)
    assert [len(series.news([read_row(CARS, broken)])) for _ in range(2)] == [1, 0]
    assert [len(revisions.polled([broken], at(0))) for _ in range(2)] == [1, 0]


def test_deltas_fit_any_bus_and_span_their_rows():
    noise = random.Random(0)
    times = [*map(at, range(-1500, 0)), at(86_400)]
    rows = [read_row(CARS, text(date=t.isoformat(), x=noise.randbytes(999).hex())) for t in times]
    deltas = cut_deltas("car_data", "1", rows, at(0), at(0))
    assert [bytes(row) for delta in deltas for row in delta.rows()] == [row.text for row in rows]
    assert not any(delta.is_oversized for delta in deltas)
    assert [delta.header.window for delta in deltas] == [
        Window.spanning(at(-1500), at(-751)),
        Window.spanning(at(-750), at(-1)),
        Window.spanning(at(86_400), at(86_400)),
    ]


@pytest.mark.parametrize(
    ("kind", "story", "expected"),
    [
        ("Race", "started red", False),
        ("Race", "started red started flag", True),
        ("Race", "started finished started", False),
        ("Practice", "finished", True),
        ("Qualifying", "flag finished flag finished", False),
        ("Qualifying", "flag flag flag", True),
    ],
)
def test_the_finish(kind, story, expected):
    messages = {
        "started": {"message": "SESSION STARTED"},
        "finished": {"message": "SESSION FINISHED"},
        "flag": {"flag": "CHEQUERED"},
        "red": {"flag": "RED", "message": "SESSION ABORTED"},
    }
    rows = [messages[word] | {"date": at(n)} for n, word in enumerate(story.split())]
    session = replace(SESSION, type=kind)
    assert has_finished(session, rows, has_results=False) is expected
    assert has_finished(session, rows, has_results=True)


def test_the_view_shows_rows_lag_and_state_and_obeys_no_text():
    session = replace(SESSION, event="[red]\x1b[2J")
    feeds = [FeedStatus("car_data", 12_345, 4.2, "stalled")]
    console = Console(file=io.StringIO(), width=80)
    console.print(render(Status(session, at(0), "under way", "REST", feeds)))
    shown = console.file.getvalue()
    assert shown.split()[-5:] == ["car_data", "12,345", "4", "s", "stalled"]
    assert r"[red]\x1b[2J" in shown


def test_the_hosted_broker_is_only_for_those_signed_in_to_the_hosted_api():
    assert str(Broker.of(Settings(**SIGNED_IN))) == "mqtt.openf1.org:8883"
    assert Broker.of(Settings()) is None
    assert Broker.of(Settings(api_url="http://127.0.0.1:1/v1", **SIGNED_IN)) is None
    with pytest.raises(UsageError, match="F1STREAM_MQTT_URL"):
        Broker.of(Settings(mqtt_url="mqtt://host:port", **SIGNED_IN))
