import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.rehearsal.support import date, get, recording, rows
from tests.support.rehearsal import rehearsal_of

T = "2024-03-02T15:00:00"
ROWS = [
    {"id": "before", "date": date(-0.5), "n": 4, "gap": 1.5, "name": "VER", "out": True},
    {"id": "at", "date": date(0), "n": 81.0, "gap": "+1 LAP", "name": "MAR", "out": False},
    {"id": "after", "date": date(0.5), "n": 1, "gap": None, "team_colour": "229971"},
    {"id": "tomorrow", "date": date(86400)},
    {"id": "undated", "date": None},
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (f"date>={T}", "at after tomorrow"),
        (f"date%3E%3D{T}", "at after tomorrow"),
        (f"date%3E={T}", "at after tomorrow"),
        (f"date>{T}", "after tomorrow"),
        (f"date%3E{T}=", "after tomorrow"),
        (str(httpx.QueryParams({"date>": T})), "at after tomorrow"),
        (str(httpx.QueryParams({"date<": T})), "before at"),
        (str(httpx.QueryParams({"date>=": T})), ""),
        (f"date%253E%3D{T}", ""),
        (f"date={T}Z", "at"),
        (f"date={T}%2B00:00", "at"),
        ("date=2024-03-02T17:00:00+02:00", "at"),
        ("date>=2024-03-02T17:00:00+0200", ""),
        ("date>=2024-03-02%2015:00:00+00:00", ""),
        ("date>=2024-03-02%2015:00", ""),
        ("date>=1709391600", ""),
        ("date>2024-03-02", "tomorrow"),
        ("date<=2024-03-02", "before at after"),
        (f"date>={T}&date<{T}.5", "at"),
        (f"date>={T}.5&date<{T}", "before after tomorrow"),
        ("n=4&n=81", "before at"),
        ("n=4,81", ""),
        ("n>1&name=VER", "before"),
        ("n=true", ""),
        ("out=false", "at"),
        ("gap>0", "before"),
        ("gap=+1 LAP", ""),
        ("gap=%2B1%20LAP", "at"),
        ("name=MAR", ""),
        ("team_colour=229971", "after"),
        ("limit=10", ""),
        ("session_key=latest&n=1", "after"),
        ("meeting_key=latest&n=1", "after"),
        ("session_key=LATEST", ""),
    ],
)
def test_a_query_is_understood_as_the_hosted_api_understands_it(query, expected):
    found = rows(rehearsal_of(recording(intervals=ROWS)), f"intervals?{query}")
    assert [row["id"] for row in found] == expected.split()


def test_a_filter_without_an_operator_is_a_server_error_in_html():
    reply = get(rehearsal_of(recording(intervals=ROWS)), "intervals?date")
    assert (reply.status, reply.headers["Content-Type"]) == (500, "text/html")


@given(st.lists(st.integers(0, 2000)), st.lists(st.integers(0, 2000), min_size=1, unique=True))
def test_adjacent_windows_share_the_rows_out_exactly(millis, cuts):
    data = [{"date": date(ms / 1000), "index": index} for index, ms in enumerate(millis)]
    rehearsal = rehearsal_of(recording(car_data=data))
    edges = [date(ms / 1000) for ms in sorted(cuts)]
    lows, highs = ["", *(f"date>={e}" for e in edges)], [*(f"date<{e}" for e in edges), ""]
    found = [
        row
        for low, high in zip(lows, highs, strict=True)
        for row in rows(rehearsal, f"car_data?{low}&{high}")
    ]
    assert sorted(found, key=lambda row: row["index"]) == data


@given(st.lists(st.sampled_from([*"&=<>%+ \0é", "date", "n", T, "9999-12-31", "1" * 400])))
def test_any_query_gets_a_reply(pieces):
    reply = get(rehearsal_of(recording(intervals=ROWS)), "intervals?" + "".join(pieces))
    assert reply.status in (200, 404, 500)
