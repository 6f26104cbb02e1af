"""Ways in which OpenF1's data has gone wrong for its users, each as a generated session."""

from random import Random

import pytest

from schemas.batch import Kind
from tests.models.invented import (
    CARS,
    at,
    driver,
    lap,
    message,
    result,
    session,
    stint,
    timed,
)
from tests.models.rig import CATALOGUE, open_home

pytestmark = pytest.mark.slow

CASES = {}
JUMBLED = range(1000, 1060)
SAMPLE = {"driver_number": 7, "speed": 200}


def case(name, sql, expected, kind="Race", later=None, **entities):
    """`sql` sees one session's rows. `later` is `(entity, rows, kind)`, fetched afterwards."""
    CASES[name] = (session(len(CASES) + 1, kind, **entities), later, sql, expected)


case(
    "a lap with no start is placed by its neighbour, in whatever order rows come",
    "select lap_number, started_at, is_valid_lap from silver.fct_laps",
    [(1, at(0), False), (2, at(90), True), (3, at(180), True)],
    laps=[lap(7, 3), lap(7, 2, date_start=None), lap(7, 1)],
)
case(
    "laps that arrive weeks later fill the gap",
    "select missing_lap_count, status from gold.gold_session_coverage where entity = 'laps'",
    [(0, "complete")],
    laps=[lap(7, 1), lap(7, 6)],
    later=("laps", [lap(car, n) for car in CARS for n in range(1, 7)], Kind.SNAPSHOT),
)
case(
    "missing laps and a race cut short are counted",
    "select missing_lap_count, status from gold.gold_session_coverage where entity = 'laps'",
    [(4, "flawed")],
    laps=[lap(car, number) for car in CARS for number in (1, 3, 4, 5)],
)
case(
    "the row before is not taken for the lap before",
    "select lap_number, ended_at, is_pit_in_lap from silver.fct_laps",
    [(2, at(180), False), (5, at(450), False)],
    laps=[lap(7, 2), lap(7, 5, is_pit_out_lap=True)],
)
case(
    "an empty first lap keeps its row and its position, and gets no time",
    "select lap_time_s, position, is_valid_lap from silver.fct_laps where lap_number = 1",
    [(None, 1, False)],
    laps=[lap(7, 1, date_start=None, lap_duration=None, duration_sector_1=None), lap(7, 2)],
)
case(
    "a first lap dated at the restart starts with the others",
    "select distinct started_at from silver.fct_laps where lap_number = 1",
    [(at(0),)],
    laps=[lap(7, 1), lap(7, 2), lap(8, 1, date_start=at(3000)), lap(8, 2)],
)
case(
    "overlapping stints give each lap one, and end with the race",
    "select lap_number, compound from silver.fct_laps where driver_number = 7",
    [(1, "SOFT"), (2, "SOFT"), (3, "SOFT"), (4, "HARD"), (5, "HARD"), (6, "HARD")],
    stints=[stint(7, 1, 1, 3), stint(7, 2, 3, 9, "HARD")],
)
case(
    "an inverted stint is dropped, and one with no compound kept",
    "select stint_number, first_lap, last_lap, compound from silver.fct_stints",
    [(1, 1, 3, "SOFT"), (2, 4, 6, None)],
    stints=[stint(7, 1, 1, 3), stint(7, 2, 4, 3), stint(7, 3, 4, 6, None)],
)
case(
    "stints are not counted as stops",
    "select stint_count, stop_count from gold.gold_driver_race_summary where driver_number = 7",
    [(2, 0)],
    stints=[stint(7, 1, 1, 3), stint(7, 2, 4, 6)],
)
case(
    "a shrunken reply removes nothing, and shows",
    "select row_count, status from gold.gold_session_coverage where entity = 'stints'",
    [(2, "unsettled")],
    later=("stints", [stint(7, 1, 1, 6)], Kind.DELTA),
)
case(
    "tyre age is the feed's, and unknown where that is",
    "select driver_number, tyre_age_laps from silver.fct_laps where lap_number = 3",
    [(7, 2), (8, None)],
    stints=[stint(7, 1, 1, 6, age=0), stint(8, 1, 1, 6, age=None)],
)
case(
    "lane time comes from the old field, and needs no stationary time",
    "select median_lane_duration_s, median_stop_duration_s "
    "from gold.gold_pit_stop_duration_by_team",
    [(21.5, None)],
    pits=[{"driver_number": 7, "lap_number": 3, "date": at(285), "pit_duration": 21.5}],
)
case(
    "a stationary time filled in months later replaces the row",
    "select stop_count, median_stop_duration_s from gold.gold_pit_stop_duration_by_team",
    [(1, 2.4)],
    pits=[{"driver_number": 7, "lap_number": 3, "date": at(285), "lane_duration": 21}],
    later=(
        "pits",
        [{"driver_number": 7, "lap_number": 3, "date": at(286), "stop_duration": 2.4}],
        Kind.DELTA,
    ),
)
case(
    "a red flag in the 2026 wording keeps its wait out of the average",
    "select stop_count, median_lane_duration_s from gold.gold_pit_stop_duration_by_team",
    [(1, 22.0)],
    race_control=[message(200, "RED FLAG - RACE SUSPENDED"), message(300, "SESSION STARTED")],
    pits=[
        {"driver_number": 7, "lap_number": 1, "date": at(100), "lane_duration": 22},
        {"driver_number": 7, "lap_number": 3, "date": at(305), "lane_duration": 60},
    ],
)
case(
    "of a driver listed twice the fuller row wins, though it comes first",
    "select full_name, team_name, team_colour from silver.dim_drivers where driver_number = 7",
    [("Generated DRIVER7", "Generated Racing", "00FF0A")],
    drivers=[driver(7), {"driver_number": 7, "full_name": "G. 7", "team_colour": "00ff0a"}],
)
case(
    "a nameless driver keeps every lap, and takes no name from another meeting",
    "select count(*), count(driver_name) from gold.gold_lap_time_progression",
    [(12, 6)],
    drivers=[driver(7)],
)
case(
    "a blank is filled from the same meeting",
    "select team_name from silver.dim_drivers where driver_number = 7",
    [("Generated Racing",)],
    kind="Practice 1",
    meeting=1,
    drivers=[driver(7, team_name=None)],
)
case(
    "gaps are seconds, laps or unknown",
    "select measured_at, gap_to_leader_s, laps_behind_leader from silver.fct_intervals",
    [(at(0), 1.5, 0), (at(1), None, 1), (at(2), None, 2), (at(3), None, 1), (at(4), None, None)],
    intervals=[
        {"driver_number": 7, "date": at(second), "gap_to_leader": gap}
        for second, gap in enumerate([1.5, "+1 LAP", "2 L", "1L", None])
    ],
)
case(
    "a ruling disqualifies the winner",
    "select driver_number, position, is_dsq from silver.fct_results",
    [(7, None, True), (8, 1, False)],
    later=("session_results", [result(8, 1), result(7, "DQ")], Kind.SNAPSHOT),
)
case(
    "standings without team names are all kept",
    "select team_name, provisional_points from staging.stg_championship_teams",
    [(None, 10.0), (None, 20.0)],
    championship_teams=[{"points_current": 10}, {"points_current": 20}],
)
case(
    "an empty reply is told from one never asked for",
    "select entity, status from gold.gold_session_coverage "
    "where entity in ('intervals', 'overtakes')",
    [("intervals", "empty"), ("overtakes", "not_loaded")],
    intervals=[],
)
case(
    "a feed that stops while the others run on shows as a gap",
    "select entity, gap_count, longest_gap_s from gold.gold_session_coverage "
    "where entity in ('car_data', 'locations')",
    [("car_data", 0, None), ("locations", 1, 441.0)],
    car_data=[SAMPLE | {"date": at(second)} for second in range(0, 545, 5)],
    locations=[SAMPLE | {"date": at(second), "x": 1} for second in range(0, 105, 5)],
)
case(
    "a session that moved has its new time, and a cancelled one says so",
    "select scheduled_start_at, is_cancelled from silver.dim_sessions",
    [(at(3600), True)],
    later=("sessions", [{"date_start": at(3600), "is_cancelled": True}], Kind.DELTA),
)
case(
    "a virtual safety car is no safety car in either wording, and the chequered flag not red",
    "select started_at, status_label from silver.fct_track_status "
    "where status_label != 'all_clear'",
    [(at(100), "vsc"), (at(110), "vsc_ending"), (at(200), "vsc"), (at(210), "vsc_ending")],
    race_control=[
        message(100, "VIRTUAL SAFETY CAR DEPLOYED", "SafetyCar"),
        message(110, "VIRTUAL SAFETY CAR ENDING", "SafetyCar"),
        message(120, "TRACK CLEAR", "Flag"),
        message(200, "VSC DEPLOYED", "SafetyCar"),
        message(210, "VSC ENDING", "SafetyCar"),
        message(220, "TRACK CLEAR", "Flag"),
        message(300, "INCIDENT NOTED - RED FLAG INFRINGEMENT"),
        message(540, "CHEQUERED FLAG", "Flag"),
    ],
)
case(
    "new safety car wording and a period that never ends are both faults",
    "select fault_count from gold.gold_session_coverage where entity = 'race_control'",
    [(2,)],
    race_control=[
        message(100, "PACE CAR OUT", "SafetyCar"),
        message(200, "SAFETY CAR DEPLOYED", "SafetyCar"),
    ],
)
case(
    "a deleted best lap does not count toward the gap",
    "select driver_number, phase, gap_s from gold.gold_qualifying_teammate_gap",
    [(7, 1, 0.5), (8, 1, -0.5)],
    kind="Qualifying",
    laps=[lap(7, 2, **timed(88.123)), lap(7, 3, **timed(90.5)), lap(8, 2)],
    race_control=[
        message(0, "GREEN LIGHT - PIT EXIT OPEN", "Flag"),
        message(300, "CAR 7 (GD7) TIME 1:28.123 DELETED - TRACK LIMITS AT TURN 1 LAP 3 14:02:00"),
    ],
    session_results=[],
)
case(
    "with no laps at all the gap follows the official times",
    "select driver_number, phase, gap_s from gold.gold_qualifying_teammate_gap",
    [(7, 2, -0.25), (8, 2, 0.25)],
    kind="Sprint Shootout",
    laps=[],
    session_results=[
        result(7, 1, duration=[81, 80, 79]),
        result(8, 11, duration=[80, 80.25, None]),
    ],
)
case(
    "no reading, an impossible gear, an odd DRS code and no fix are all null",
    "select throttle_pct, is_braking, gear, is_drs_open, x from silver.fct_telemetry",
    [(99, True, 8, True, 5), (None, None, None, None, None)],
    car_data=[
        SAMPLE | {"date": at(1), "throttle": 99, "brake": 100, "n_gear": 8, "drs": 12},
        SAMPLE | {"date": at(9), "throttle": 104, "brake": 104, "n_gear": 47, "drs": 3},
    ],
    locations=[
        SAMPLE | {"date": at(1), "x": 5, "y": 0, "z": 0},
        SAMPLE | {"date": at(9), "x": 0, "y": 0, "z": 0},
    ],
)
case(
    "a row that cannot be decoded is counted",
    "select row_count, reject_count from gold.gold_session_coverage where entity = 'laps'",
    [(1, 1)],
    laps=[lap(7, 1), lap(7, 2, lap_duration="fast")],
)
case(
    "until a later fetch replaces it",
    "select row_count, reject_count from gold.gold_session_coverage where entity = 'laps'",
    [(2, 0)],
    laps=[lap(7, 1), lap(7, 2, lap_duration="fast")],
    later=("laps", [lap(7, 1), lap(7, 2)], Kind.SNAPSHOT),
)
case(
    "a row that names another session joins neither",
    "select count(*) from silver.fct_laps",
    [(1,)],
    laps=[lap(7, 1), lap(7, 2, session_key=1)],
)


def absurd_rows(entity):
    """A row of nulls, then rows with one extreme value each among ordinary ones."""
    values = {
        "integer": (7, [-(2**62), -1, 0, 2**62]),
        "float": (30.0, [-1e300, 0.0, 1e300]),
        "text": ("x", ["", "NaN"]),
        "mixed": ("1", ["", "NaN", "1e999", [], {"x": None}]),
        "boolean": (False, [True]),
        "timestamp": (at(60), ["1970-01-01T00:00:00", "2200-01-01T00:00:00"]),
    }
    fields = {
        name: values[kind.value]
        for name, kind in entity.fields.items()
        if name not in ("session_key", "meeting_key")
    }
    rows = [{}]
    for name, (_, extremes) in fields.items():
        for extreme in [None, *extremes]:
            # Keys differ from row to row, or each would replace the one before.
            keys = {"lap_number": len(rows), "stint_number": len(rows), "date": at(len(rows))}
            ordinary = {field: keys.get(field, usual) for field, (usual, _) in fields.items()}
            rows.append(ordinary | {name: extreme})
    return rows


for name in ("Race", "Qualifying"):
    case(
        f"absurd values in every field of a {name} fail no build",
        "select count(*) from gold.gold_session_coverage",
        [(16,)],
        kind=name,
        **{
            entity.name: absurd_rows(entity)
            for entity in CATALOGUE
            if "session_key" in entity.fields and entity.name != "sessions"
        },
    )


def jumbled_session(key):
    """Real kinds of row in an order that makes no sense."""
    chance = Random(key)
    wording = [
        *("GREEN LIGHT - PIT EXIT OPEN", "SESSION STARTED", "CHEQUERED FLAG", "RED FLAG"),
        *("SAFETY CAR DEPLOYED", "SAFETY CAR IN THIS LAP", "VSC DEPLOYED", "VSC ENDING"),
        *("TRACK CLEAR", "RACE WILL RESUME AT 14:05", "SAFETY CAR THROUGH THE PIT LANE"),
        *("CAR 7 (GD7) TIME 1:30.000 DELETED", "DRIVE THROUGH PENALTY FOR CAR 7 (GD7)"),
    ]

    def lap_number():
        return chance.choice([None, *range(8)])

    def moment():
        return chance.randrange(0, 600, 30)

    return session(
        key,
        chance.choice(["Race", "Qualifying"]),
        race_control=[message(moment(), chance.choice(wording)) for _ in range(30)],
        stints=[stint(7, 0, 1, 1), *(stint(7, n, lap_number(), lap_number()) for n in (1, 2, 3))],
        pits=[{"driver_number": 7, "lap_number": n, "date": at(moment())} for n in (2, 3)],
        laps=[
            lap(7, number, date_start=at(moment()), is_pit_out_lap=chance.random() < 0.3)
            for number in chance.sample(range(1, 8), 5)
        ],
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with open_home(tmp_path_factory.mktemp("faults")) as home:
        for entities, later, _, _ in CASES.values():
            home.load_session(entities)
            if later:
                entity, rows, kind = later
                listed = entities["sessions"][0]
                keys = {name: listed[name] for name in ("session_key", "meeting_key")}
                partition = listed["year" if entity == "sessions" else "session_key"]
                home.load(entity, partition, [keys | row for row in rows], kind)
        for key in JUMBLED:
            home.load_session(jumbled_session(key))
        corners = [
            {"number": 10, "trackPosition": {"x": -1.5, "y": 2}},
            {"number": 9, "letter": "A"},
            {"number": 9},
        ]
        home.load("circuit_corners", "1-2030", corners)
        home.build()
        yield home


@pytest.mark.parametrize("name", CASES)
def test_case(built, name):
    entities, _, sql, expected = CASES[name]
    joiner = "and" if " where " in sql else "where"
    key = entities["sessions"][0]["session_key"]
    assert built.rows(f"{sql} {joiner} session_key = {key} order by all") == expected


def test_jumbled_rows_still_give_each_lap_one_stint_and_periods_that_run_forward(built):
    jumbled = f"session_key >= {JUMBLED.start}"
    assert built.rows(
        f"select count(*), count(stint_number), max(phase) from silver.fct_laps where {jumbled}"
    ) == [(5 * len(JUMBLED), 5 * len(JUMBLED), 3)]
    assert built.value(f"select min(duration_s) from silver.fct_track_status where {jumbled}") >= 0


def test_corners_come_in_lap_order(built):
    assert built.rows(
        "select circuit_key, season, corner_name, x, y from staging.stg_circuit_info "
        "order by corner_order"
    ) == [(1, 2030, "9", None, None), (1, 2030, "9A", None, None), (1, 2030, "10", -1.5, 2.0)]
