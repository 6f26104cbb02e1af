"""The models on every recording, against the official tables that came with it."""

import duckdb
import pytest

pytestmark = pytest.mark.slow

MODELS = (
    "bronze.laps",
    "bronze.race_control",
    "staging.stg_lap_deletions",
    "silver.fct_laps",
    "silver.fct_pits",
    "silver.fct_results",
    "silver.fct_stints",
    "silver.fct_track_status",
    "gold.gold_driver_race_summary",
    "gold.gold_pit_stop_duration_by_team",
    "gold.gold_qualifying_teammate_gap",
    "gold.gold_session_coverage",
)
LAP = "session_key, driver_number, lap_number"


@pytest.fixture(scope="module")
def ask(seasons, recordings):
    """Runs SQL on the models, by their bare names, and on `official_<table>`."""
    with duckdb.connect() as db:
        for model in MODELS:
            db.register(model.partition(".")[2], seasons.table(f"from {model}"))
        for table in ("laps", "results", "pit_stops", "qualifying"):
            db.execute(
                f"""create table official_{table} as
                select parse_path(filename)[-3]::int as session_key, * exclude (filename)
                from read_csv(?, filename = true, union_by_name = true)""",
                [str(recordings / "*" / "official" / f"{table}.csv")],
            )
        yield lambda sql: db.sql(sql).fetchall()


def test_no_lap_is_added_or_dropped(ask):
    assert ask(f"select {LAP} from fct_laps order by all") == ask(
        f"select distinct {LAP} from laps order by all"
    )


def test_every_lap_time_that_openf1_has_right_is_right(ask):
    ((compared, wrong),) = ask(f"""
        select count(*), count(*) filter (built.lap_time_s is distinct from fed.lap_duration)
        from official_laps as official
        join laps as fed using ({LAP})
        left join fct_laps as built using ({LAP})
        where lap_number > 1 and abs(fed.lap_duration - official.lap_time_s) < 0.0005""")
    assert compared > 27_000
    assert wrong == 0


def test_positions_at_the_line(ask):
    races = ask(f"""
        select
            count(*),
            count(*) filter (built.position = official.position),
            count(built.lap_number) = count(*) as is_whole
        from official_laps as official
        left join fct_laps as built using ({LAP})
        group by session_key""")
    assert sum(right for _, right, _ in races) / sum(laps for laps, _, _ in races) >= 0.995
    assert min(right / laps for laps, right, is_whole in races if is_whole) >= 0.99


def test_classified_positions_and_grid_slots(ask):
    # The official tables give a pit lane start as slot 0.
    ((classified, wrong_position, wrong_slot),) = ask("""
        select
            count(try_cast(official.position as int)),
            count(*) filter (
                try_cast(official.position as int) > 0
                and try_cast(official.position as int) is distinct from built.position),
            count(*) filter (grid > 0 and grid is distinct from grid_position)
        from official_results as official
        left join fct_results as built using (session_key, driver_number)""")
    assert classified > 400
    assert (wrong_position, wrong_slot) == (0, 0)


def test_disqualifications_are_found_marked_or_not(ask):
    assert ask(
        "select session_key, driver_number from fct_results where is_dsq order by all"
    ) == ask(
        "select session_key, driver_number from official_results where position = 'D' order by all"
    )


def test_each_announcement_is_a_period_that_ends(ask):
    announced = ask("""
        select session_key, epoch(date), case
            when message = 'SAFETY CAR DEPLOYED' then 'safety_car'
            when message in ('VIRTUAL SAFETY CAR DEPLOYED', 'VSC DEPLOYED') then 'vsc'
            when flag = 'RED' then 'red_flag'
        end as label
        from race_control where label is not null order by all""")
    assert len(announced) > 40
    assert announced == ask("""
        select session_key, epoch(started_at), status_label from fct_track_status
        where status_label in ('safety_car', 'vsc', 'red_flag') and ended_at > started_at
        order by all""")


def test_a_safety_car_ends_at_the_next_clear_red_flag_or_deployment(ask):
    assert not ask("""
        from fct_track_status as period
        where status_label in ('safety_car', 'vsc_ending') and ended_at is distinct from (
            select min(date) from race_control
            where session_key = period.session_key and date > period.started_at
                and message in ('TRACK CLEAR', 'RED FLAG', 'SAFETY CAR DEPLOYED'))""")


@pytest.mark.parametrize(
    ("session_key", "resumed_at"),
    [(7787, "05:33"), (9149, "15:14"), (9181, "21:13"), (9205, "17:31"), (11303, "15:03")],
)
def test_a_red_flag_ends_when_running_resumes(ask, session_key, resumed_at):
    assert ask(f"""
        select strftime(min(ended_at) at time zone 'UTC', '%H:%M') from fct_track_status
        where session_key = {session_key} and status_label = 'red_flag'""") == [(resumed_at,)]


def test_no_neutralised_lap_is_valid(ask):
    assert not ask("""
        from fct_laps as lap join fct_track_status as period using (session_key)
        where is_valid_lap and status_label in ('safety_car', 'vsc', 'vsc_ending', 'red_flag')
            and lap.started_at < period.ended_at and lap.ended_at > period.started_at""")


@pytest.mark.parametrize(("session_key", "lap"), [(9149, 66), (9181, 36), (7787, 10), (9205, 4)])
def test_no_restart_lap_is_valid(ask, session_key, lap):
    assert ask(f"""
        select distinct is_restart_lap, is_valid_lap from fct_laps
        where session_key = {session_key} and lap_number = {lap}""") == [(True, False)]


def test_most_race_laps_are_valid(ask):
    races = ask("""
        select count(*), count(*) filter (is_valid_lap) from fct_laps
        where session_kind = 'race' group by session_key""")
    assert sum(valid for _, valid in races) / sum(laps for laps, _ in races) >= 0.83
    assert min(valid / laps for laps, valid in races) >= 0.70


def test_deletions_find_their_lap(ask):
    ((messages, found),) = ask("""
        select count(*), count(deletion.lap_number)
        from race_control as sent
        left join stg_lap_deletions as deletion
            on sent.session_key = deletion.session_key and sent.date = deletion.sent_at
            and trim(sent.message) = deletion.message
        where sent.message like '%DELETED%' and regexp_extract(sent.message, 'CAR (\\d+)', 1)::int
            in (select driver_number from laps where session_key = sent.session_key)""")
    assert messages > 400
    assert found / messages >= 0.98


@pytest.mark.parametrize("flag", ["is_counted_lap", "is_valid_lap"])
@pytest.mark.parametrize(
    ("session_key", "official"), [(9468, "official_qualifying"), (11303, "fct_results")]
)
def test_best_qualifying_laps_are_the_official_times(ask, flag, session_key, official):
    times = ask(f"""
        select driver_number, phase, [q1_s, q2_s, q3_s][phase] as time
        from {official}, range(1, 4) as phases (phase)
        where session_key = {session_key} and time is not null order by all""")
    assert len(times) >= 45
    assert times == ask(f"""
        select driver_number, phase, min(lap_time_s) from fct_laps
        where session_key = {session_key} and {flag} group by all order by all""")


def test_teammate_gaps_follow_the_official_times(ask):
    gaps = ask("""
        select gap.gap_s, coalesce(own.q3_s - mate.q3_s, own.q2_s - mate.q2_s, own.q1_s - mate.q1_s)
        from gold_qualifying_teammate_gap as gap
        join official_qualifying as own using (session_key, driver_number)
        join official_qualifying as mate
            on mate.session_key = gap.session_key and mate.driver_number = gap.teammate_number""")
    assert len(gaps) == 20
    assert [gap for gap, _ in gaps] == pytest.approx([official for _, official in gaps])


def test_official_stops_are_in_laps(ask):
    ((stops, found),) = ask(f"""
        select count(*), count(*) filter (is_pit_in_lap)
        from official_pit_stops left join fct_laps using ({LAP})""")
    # The official table has one stop in Austin on its out-lap, as the lap times show.
    assert found == stops - 1 > 1000


def test_no_wait_and_no_pass_behind_the_safety_car_is_averaged(ask):
    assert not ask(f"""
        from fct_pits join official_pit_stops as official using ({LAP})
        where is_real_stop and (
            official.lane_duration_s > 120
            or (session_key, lap_number) in ((9655, 36), (9655, 37), (9118, 2), (9205, 1)))""")
    # Driving through Lusail's pit lane takes 22.7 s, and the quickest stop there took 27.8.
    assert ask("""
        select min(best_lane_duration_s) from gold_pit_stop_duration_by_team
        where session_key = 9655""") == [(27.8,)]


def test_the_winner_in_qatar_ran_two_stints_not_four(ask):
    assert ask("""
        select strategy, stop_count, road_position from gold_driver_race_summary
        where session_key = 9655 and finish_position = 1""") == [("MEDIUM-HARD", 1, 1)]


def test_every_race_lap_has_a_stint(ask):
    assert not ask("from fct_laps where session_kind = 'race' and stint_number is null")


@pytest.mark.parametrize(("session_key", "length_m"), [(9655, 5419), (9472, 5412), (9149, 4259)])
def test_a_lap_is_as_long_as_the_circuit(seasons, session_key, length_m):
    share = seasons.value(f"""
        select avg(coalesce(abs(length_m / {length_m} - 1) <= 0.02, false)::int)
        from silver.fct_laps
        left join (
            select {LAP}, max(distance_m) as length_m from silver.fct_telemetry group by all
        ) using ({LAP})
        where is_valid_lap and session_key = {session_key}""")
    assert share >= 0.95


def test_coverage_shows_the_known_faults(ask):
    assert ask("""
        select session_key, entity from gold_session_coverage
        where status = 'flawed' and session_key in (9157, 9213, 9472, 9993) order by all""") == [
        (9157, "laps"),
        (9213, "session_results"),
        (9993, "laps"),
    ]
