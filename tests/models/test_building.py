"""A build gives the same tables whatever else is loaded, and however the rows arrived."""

from datetime import UTC, datetime

import pytest

from schemas.batch import Kind
from schemas.errors import F1StreamError
from tests.models.invented import at, lap, session
from tests.models.rig import differing, open_home, timing_rows

pytestmark = pytest.mark.slow

# Sessions of one meeting lend each other a grid and names, so they cannot be compared alone.
SHARING_A_MEETING = ("9465", "9468", "9472", "9993", "9998")


def test_an_empty_warehouse_builds_every_table_empty(home):
    home.build()
    assert {table.num_rows for table in home.contents().values()} == {0}


def test_a_dotenv_meant_for_another_dbt_project_is_ignored(home, tmp_path):
    (tmp_path / ".env").write_text("DBT_TARGET=elsewhere\n")
    assert home.dbt("parse") == 0


def check_alone(home, seasons, recording):
    home.load_session(timing_rows(recording))
    home.load_telemetry(recording)
    home.build()
    assert home.value("select count(*) from silver.fct_laps") > 100
    if recording.name not in SHARING_A_MEETING:
        assert differing(home.contents(recording.name), seasons.contents(recording.name)) == []


@pytest.mark.parametrize("key", ["11234", "11303"])
def test_an_odd_session_alone_is_as_among_the_others(home, seasons, recordings, key):
    check_alone(home, seasons, recordings / key)


@pytest.mark.exhaustive
@pytest.mark.timeout(3600)
def test_each_session_alone_is_as_among_the_others(seasons, recordings, tmp_path):
    for recording in recordings.iterdir():
        with open_home(tmp_path / recording.name) as home:
            check_alone(home, seasons, recording)


def test_a_race_cut_off_mid_lap_behind_the_safety_car(home, seasons, recordings):
    cut = datetime(2024, 12, 1, 16, 58, tzinfo=UTC)
    race = timing_rows(recordings / "9655")
    for entity, rows in race.items():
        times = [row.get("date") or (entity == "laps" and row["date_start"]) for row in rows]
        race[entity] = [
            row
            for row, time in zip(rows, times, strict=True)
            if not time or datetime.fromisoformat(time) < cut
        ]
    for row in {row["driver_number"]: row for row in race["laps"]}.values():
        row.update(lap_duration=None, duration_sector_2=None, duration_sector_3=None)
    home.load_session(race | {"session_results": []})
    home.build()

    last_period = "select status_label, ended_at from silver.fct_track_status order by started_at"
    assert home.rows(last_period)[-1] == ("safety_car", None)
    assert home.rows("""
        select lap_time_s, position, is_safety_car_lap, is_valid_lap from silver.fct_laps
        where driver_number = 1 and lap_number = 36""") == [(None, None, True, False)]
    early = """select driver_number, lap_number, position, is_valid_lap, compound
        from silver.fct_laps where session_key = 9655 and lap_number < 30 and lap_time_s > 0
        and driver_number != 18 order by all"""
    assert home.rows(early) == seasons.rows(early)


def test_incremental_builds_equal_a_full_refresh(home):
    def sample(second):
        return {"session_key": 1, "driver_number": 7, "date": at(second), "speed": 180}

    def lap_times(key):
        return home.rows(
            f"select lap_number, lap_time_s from silver.fct_laps where session_key = {key} "
            "and driver_number = 7 order by all"
        )

    stop = {"driver_number": 7, "lap_number": 3, "date": at(285), "lane_duration": 21}
    home.load_session(session(1, pits=[stop], car_data=[sample(1)]))
    home.load_session(session(2))
    home.load_session(session(3))
    # A user's test that fails on demand, after the laps are built and before what follows them.
    tripwire = home.folder / "tests" / "tripwire.sql"
    tripwire.parent.mkdir()
    tripwire.write_text("select * from {{ ref('fct_laps') }} where lap_time_s = 666")
    home.build()

    # Corrected, removed, late, and a whole table's partition emptied.
    home.load("laps", 1, session(1, laps=[lap(7, 1), lap(7, 2, lap_duration=88)])["laps"])
    home.load("pits", 1, [])
    home.load("car_data", 1, [sample(-86400), sample(2)], Kind.DELTA)
    # A grid that arrives under another session of race 2's meeting.
    grid = [{"driver_number": 7, "position": 4}]
    home.load_session(session(4, "Qualifying", meeting=2, starting_grids=grid))
    home.build()
    assert lap_times(1) == [(1, 90), (2, 88)]
    assert home.value("select count(*) from gold.gold_pit_stop_duration_by_team") == 0
    assert home.value("select count(*) from silver.fct_telemetry") == 3
    assert home.rows("select session_key from silver.fct_results where grid_position = 4") == [(2,)]

    before_failing = home.contents()
    home.load("laps", 3, session(3, laps=[lap(7, 2, lap_duration=666)])["laps"])
    home.load("laps", 2, session(2, laps=[lap(7, 1, lap_duration=99)])["laps"])
    with pytest.raises(F1StreamError, match="tripwire"):
        home.build()
    assert differing(home.contents(), before_failing) == []
    home.load("laps", 3, session(3)["laps"])

    # Seeds, as a spreadsheet in Europe saves them.
    seeds = home.folder / "seeds"
    seeds.mkdir()
    (seeds / "tyre_allocations.csv").write_text("Meeting key;Hard;Medium;Soft\n1;c1;c2;c3\n")
    (seeds / "events.csv").write_text(
        "session_key;driver_number;lap_number;event_type;description\n"
        '1;7;2;Damage;"Aile cassée, ""50%"" \'?\'"\n',
        encoding="utf-8-sig",
    )
    home.build()
    assert lap_times(2) == [(1, 99)]
    assert home.value("select allocations from silver.dim_compounds_season") == "C3"
    assert home.rows("select event_type, description from silver.fct_events") == [
        ("damage", "Aile cassée, \"50%\" '?'")
    ]

    incremental = home.contents()
    home.build(full_refresh=True)
    assert differing(incremental, home.contents()) == []
