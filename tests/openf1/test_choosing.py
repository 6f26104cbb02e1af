import json
from datetime import UTC, date, datetime

import pytest

from schemas.batch import split_rows
from schemas.errors import F1StreamError
from stream.choice import Choice
from stream.openf1.calendar import parse_calendar
from stream.openf1.choosing import choose

NOW = datetime(2024, 12, 1, tzinfo=UTC)
MEETINGS = {
    1: ("United States Grand Prix", "Austin", "United States"),
    2: ("Miami Grand Prix", "Miami", "United States"),
    3: ("São Paulo Grand Prix", "São Paulo", "Brazil"),
    4: ("São Paulo Grand Prix", "São Paulo", "Brazil"),
}
SESSIONS = [
    (11, 1, "Race", "2024-10-20"),
    (21, 2, "Sprint Qualifying", "2024-05-03"),
    (22, 2, "Sprint", "2024-05-04"),
    (23, 2, "Qualifying", "2024-05-04"),
    (24, 2, "Race", "2024-05-05"),
    (31, 3, "Race", "2024-11-03"),
    (41, 4, "Race", "2025-11-09"),
]


def rows(objects):
    return split_rows(json.dumps(objects).encode())


CALENDAR = parse_calendar(
    rows(
        [
            {"session_key": float(key), "meeting_key": meeting, "session_name": name}
            | {"date_start": f"{day}T15:00:00", "country_name": MEETINGS[meeting][2]}
            for key, meeting, name, day in SESSIONS
        ]
        + [{"session_key": 99, "date_start": None}]
    ),
    rows([{"meeting_key": key, "meeting_name": names[0]} for key, names in MEETINGS.items()]),
)


@pytest.mark.parametrize(
    ("choice", "keys"),
    [
        (Choice(sessions=("24", "11")), [24, 11]),
        (Choice(sessions=("latest",)), [31]),
        (Choice(meeting=2), [21, 22, 23, 24]),
        (Choice(year=2025), [41]),
        (Choice(start_date=date(2024, 5, 5), end_date=date(2024, 10, 20)), [24, 11]),
        (Choice(race="united states 2024"), [11]),
        (Choice(race="Miami GP"), [24]),
        (Choice(race="miami sprint"), [22]),
        (Choice(race="miami qualifying"), [23]),
        (Choice(race="sao paulo", year=2025), [41]),
        (Choice(race="braz 2024"), [31]),
    ],
)
def test_each_way_of_choosing(choice, keys):
    assert [session.key for session in choose(CALENDAR, choice, NOW)] == keys


@pytest.mark.parametrize(
    ("choice", "said"),
    [
        (Choice(sessions=("30",)), r"no session 30. Nearest:\n  31 \(São Paulo"),
        (Choice(sessions=("miami",)), "use --race"),
        (Choice(meeting=5), r"no meeting 5. Nearest:\n  4 "),
        (Choice(race="brazil"), r"fits 2 sessions.*\n  31 .*\n  41 "),
        (Choice(race="maimi 2024"), r"Nearest:\n  24 \(Miami"),
        (Choice(year=2019), "runs from 2024-05-03"),
    ],
)
def test_a_miss_offers_the_nearest(choice, said):
    with pytest.raises(F1StreamError, match=said):
        choose(CALENDAR, choice, NOW)
