import gzip
import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.errors import F1StreamError, UsageError
from stream.rehearsal.recording import read_folders
from tests.rehearsal.support import (
    START,
    SteppedClock,
    bearer,
    date,
    get,
    recording,
    rows,
    session_row,
    sign_in,
)
from tests.support.rehearsal import Fault, Recording, rehearsal_of

LAPS = [{"lap_number": number, "date_start": date(90 * number)} for number in (1, 2, 3)]


def statuses(rehearsal, count, target="laps", **headers):
    return [get(rehearsal, target, **headers).status for _ in range(count)]


def test_rows_go_out_byte_for_byte_whatever_they_hold():
    odd = b'[{"a" : 15.0,\n "b":"\\u00e9"},42,{"a":1e1,"date":"soon"},[],null,{"a":1e999}]'
    rehearsal = rehearsal_of(recording(weather=odd))
    assert get(rehearsal, "weather").body == odd
    assert get(rehearsal, "weather?a=10").body == b'[{"a":1e1,"date":"soon"}]'


def test_laps_are_sorted_by_start_with_nulls_first_and_time_series_are_not():
    unsorted = [{"date": d, "date_start": d} for d in (date(2), None, date(1))]
    rehearsal = rehearsal_of(recording(laps=unsorted, position=unsorted))
    assert [row["date"] for row in rows(rehearsal, "laps")] == [None, date(1), date(2)]
    assert rows(rehearsal, "position") == unsorted


def test_the_calendar_is_merged_and_sessions_are_told_apart():
    meetings = [{"meeting_key": 10}]
    rehearsal = rehearsal_of(
        recording(1, 9000, meetings=meetings, laps=LAPS[:1]),
        recording(2, 0, meetings=meetings, laps=LAPS[1:]),
    )
    assert [row["session_key"] for row in rows(rehearsal, "sessions?year=2024")] == [2, 1]
    assert rows(rehearsal, "meetings") == meetings
    assert rows(rehearsal, "laps?session_key=2") == LAPS[1:]
    assert rows(rehearsal, "laps?meeting_key=10") == LAPS


def test_latest_looks_a_minute_ahead_and_passes_over_cancelled_sessions():
    calendar = [session_row(1), session_row(2, 1000), session_row(3, 1001, is_cancelled=True)]
    clock = SteppedClock(START + timedelta(seconds=939))
    rehearsal = rehearsal_of(Recording.of({"sessions": calendar}), clock=clock)
    assert rows(rehearsal, "sessions?session_key=latest") == [calendar[0]]
    clock.advance(5)
    assert rows(rehearsal, "sessions?session_key=latest") == [calendar[1]]


@pytest.mark.parametrize("target", ["pit", "lapz", "laps?session_key=7"])
def test_no_rows_is_the_404_with_that_body(target):
    reply = get(rehearsal_of(recording(laps=LAPS)), target)
    assert (reply.status, json.loads(reply.body)) == (404, {"detail": "No results found."})


def test_a_reply_above_the_row_limit_is_a_422():
    rehearsal = rehearsal_of(recording(laps=LAPS), max_rows=2)
    assert get(rehearsal, "laps").status == 422
    assert rows(rehearsal, "laps?lap_number<3") == LAPS[:2]


def test_gzip_is_used_when_both_sides_want_it():
    accepting = {"accept-encoding": "gzip, br"}
    rehearsal = rehearsal_of(recording(laps=LAPS))
    assert gzip.decompress(get(rehearsal, "laps", **accepting).body) == get(rehearsal, "laps").body
    plain = get(rehearsal_of(recording(laps=LAPS), gzip=False), "laps", **accepting)
    assert json.loads(plain.body) == LAPS


def test_a_correction_is_served_at_once():
    rehearsal = rehearsal_of(recording(laps=LAPS))
    assert rows(rehearsal, "laps") == LAPS
    rehearsal.replace(1, "laps", LAPS[:1])
    assert rows(rehearsal, "laps") == LAPS[:1]


def test_a_recording_can_be_served_again_under_other_keys():
    row = {"session_key": 1, "meeting_key": 10, "speed": 1}
    original = recording(car_data=[row], meetings=[{"meeting_key": 10}])
    rehearsal = rehearsal_of(original, original.rekeyed(12, 101))
    assert rows(rehearsal, "car_data?session_key=1") == [row]
    assert rows(rehearsal, "car_data?session_key=12&speed=1") == [
        row | {"session_key": 12, "meeting_key": 101}
    ]
    assert rows(rehearsal, "meetings") == [{"meeting_key": 10}, {"meeting_key": 101}]


@pytest.mark.parametrize(
    ("tier", "signed_in", "per_second"), [("free", False, 3), ("free", True, 6), ("paid", False, 6)]
)
def test_both_limits_of_each_tier(tier, signed_in, per_second):
    clock = SteppedClock()
    rehearsal = rehearsal_of(recording(laps=LAPS), tier=tier, clock=clock)
    headers = bearer(rehearsal) if signed_in else {}
    assert statuses(rehearsal, per_second, **headers) == [200] * per_second
    refused = get(rehearsal, "laps", **headers)
    assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
    assert f"Max {per_second} requests/second".encode() in refused.body
    for _ in range(9):
        clock.advance(1)
        assert statuses(rehearsal, per_second, **headers) == [200] * per_second
    clock.advance(1)
    refused = get(rehearsal, "laps", **headers)
    assert f"Max {per_second * 10} requests/minute".encode() in refused.body
    clock.advance(int(refused.headers["Retry-After"]))
    assert get(rehearsal, "laps", **headers).status == 200


@given(st.lists(st.floats(0, 3), min_size=31, max_size=90))
def test_a_client_that_keeps_the_limits_is_never_refused(pauses):
    clock, sent = SteppedClock(), []
    rehearsal = rehearsal_of(recording(laps=LAPS), tier="free", clock=clock)
    for pause in pauses:
        clock.advance(pause)
        for limit, window_s in ((3, 1), (30, 60)):
            if len(sent) >= limit:
                clock.advance(max(0, window_s - (clock.now() - sent[-limit]).total_seconds()))
        sent.append(clock.now())
        assert get(rehearsal, "laps").status == 200


def test_tokens_need_the_right_password_and_expire():
    clock = SteppedClock()
    rehearsal = rehearsal_of(recording(laps=LAPS), clock=clock, credentials=("me", "pw"))
    assert sign_in(rehearsal, b"username=me&password=no").status == 401
    assert json.loads(sign_in(rehearsal).body)["expires_in"] == "3600"
    headers = bearer(rehearsal)
    clock.advance(3599)
    assert get(rehearsal, "laps", **headers).status == 200
    clock.advance(1)
    assert get(rehearsal, "laps", **headers).status == 401
    headers = bearer(rehearsal)
    rehearsal.expire_tokens()
    assert get(rehearsal, "laps", **headers).status == 401
    assert "pw" not in repr(rehearsal.requests())


@pytest.mark.parametrize(("at_s", "status"), [(-1801, 200), (-1800, 401), (9000, 401), (9001, 200)])
def test_the_live_lock_shuts_out_only_the_anonymous(at_s, status):
    clock = SteppedClock(START + timedelta(seconds=at_s))
    rehearsal = rehearsal_of(recording(laps=LAPS), clock=clock, live_lock=True)
    assert get(rehearsal, "laps").status == status
    assert get(rehearsal, "laps", **bearer(rehearsal)).status == 200


def test_a_fault_strikes_its_endpoint_so_many_times_after_sparing_some():
    rehearsal = rehearsal_of(recording(laps=LAPS))
    rehearsal.inject(Fault("unavailable", "laps", times=2, after=1))
    assert statuses(rehearsal, 2, "sessions") == [200, 200]
    assert statuses(rehearsal, 4) == [200, 503, 503, 200]
    assert rehearsal.counts() == {200: 4, 503: 2}
    assert [served.fault for served in rehearsal.requests()[-2:]] == ["unavailable", None]


def test_an_outage_lasts_its_time():
    clock = SteppedClock()
    rehearsal = rehearsal_of(recording(laps=LAPS), clock=clock)
    rehearsal.inject(Fault("timeout", seconds=20, starts_in_s=10))
    seen = []
    for _ in range(4):
        seen += statuses(rehearsal, 2)
        clock.advance(10)
    assert seen == [200, 200, 504, 504, 504, 504, 200, 200]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "race").mkdir()
    (tmp_path / "race/sessions.json").write_text(json.dumps([session_row()]))
    return tmp_path / "race"


def test_a_file_as_an_editor_saves_it_gives_the_same_rows(folder):
    text = json.dumps(LAPS, indent=2) + "\n"
    (folder / "laps.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert rows(rehearsal_of(folder), "laps?lap_number>=1") == LAPS
    assert rows(rehearsal_of(folder.parent), "laps") == LAPS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("laps.json.gz", gzip.compress(b"[1,2,3]", mtime=0)[:-9]),
        ("laps.json", b'{"detail":"No results found."}'),
        ("laps.json", "[]".encode("utf-16")),
        ("laps.json", b""),
    ],
)
def test_a_damaged_file_is_named_and_never_passes_for_no_rows(folder, name, content, caplog):
    (folder / name).write_bytes(content)
    assert get(rehearsal_of(folder), "laps").status == 500
    assert name in caplog.text


def test_a_folder_that_is_no_recording_is_refused(folder):
    with pytest.raises(UsageError, match="not a folder"):
        read_folders([folder / "absent"])
    (folder / "sessions.json").write_text("[]")
    with pytest.raises(F1StreamError, match="no sessions row"):
        read_folders([folder])
    (folder / "sessions.json").unlink()
    with pytest.raises(UsageError, match=r"no sessions\.json"):
        read_folders([folder])


@pytest.mark.slow
def test_real_telemetry_in_windows_is_the_file(recordings):
    rehearsal = rehearsal_of(recordings / "11234")
    edges = ["date<2026-03-08T04:30:00", "date>=2026-03-08T04:30:00"]
    assert get(rehearsal, "car_data?session_key=11234").status == 422
    early, late = (get(rehearsal, f"car_data?session_key=11234&{edge}").body for edge in edges)
    recorded = gzip.decompress((recordings / "11234/car_data.json.gz").read_bytes())
    assert early[:-1] + b"," + late[1:] == recorded.strip()
