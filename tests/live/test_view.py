"""What the page says, against the official tables where there are any."""

from datetime import datetime
from itertools import groupby

import pytest

from stream.live.state import fold_all
from stream.rehearsal.recording import read_folders
from tests.live.support import (
    TELEMETRY,
    folded,
    official,
    official_order,
    order_of,
    row,
    seen,
    snapshots_of,
)
from tests.support.batches import CATALOGUE, at, delta


def control(*messages):
    rows = [row(second, driver=None, message=text) for second, text in messages]
    return delta(rows, entity="race_control")


def laps(**starts_by_car):
    rows = [
        row(driver=int(car[1:]), lap_number=number, date_start=at(start).isoformat())
        for car, starts in starts_by_car.items()
        for number, start in enumerate(starts, 1)
    ]
    return delta(rows, entity="laps")


async def seen_at(tape, moment):
    return seen(fold_all(CATALOGUE, {}, tape.until(datetime.fromisoformat(moment).timestamp())))


@pytest.mark.parametrize(
    ("messages", "status"),
    [
        (["VIRTUAL SAFETY CAR DEPLOYED"], "vsc"),
        (["VSC DEPLOYED", "VSC ENDING"], "vsc_ending"),
        (["VSC DEPLOYED", "SAFETY CAR DEPLOYED"], "safety_car"),
        (["SAFETY CAR DEPLOYED", "SAFETY CAR IN THIS LAP", "TRACK CLEAR"], "all_clear"),
        (["SAFETY CAR DEPLOYED", "RED FLAG - RACE SUSPENDED", "TRACK CLEAR"], "red_flag"),
        (["SAFETY CAR DEPLOYED", "RED FLAG", "SESSION STARTED"], "all_clear"),
        (["RED FLAG", "RACE WILL RESUME AT 13:05"], "red_flag"),
        (["FIA STEWARDS: RED FLAG INFRINGEMENT NOTED"], "all_clear"),
        (["CHEQUERED FLAG", "RED FLAG"], "chequered"),
    ],
)
def test_track_status(messages, status):
    state = folded(laps(_1=[0]), control(*enumerate(messages)))
    assert seen(state)["session"]["track_status"] == status


@pytest.mark.parametrize(("second", "order"), [(95, [2, 1]), (80, [1, 2])])
def test_the_position_feed_counts_only_since_the_line(second, order):
    swap = delta([row(second, 1, position=2), row(second, 2, position=1)])
    assert order_of(seen(folded(laps(_1=[0, 90], _2=[0, 91]), swap))) == order


def test_a_pass_that_the_position_feed_missed_shows_in_the_gaps():
    gaps = [row(s, car, gap_to_leader=gap) for s in (95, 99) for car, gap in ((2, 22.0), (3, 2.0))]
    state = folded(laps(_1=[0, 90], _2=[0, 91], _3=[0, 92]), delta(gaps, entity="intervals"))
    assert order_of(seen(state)) == [1, 3, 2]


def test_lapped_retired_and_slowing_down_cars():
    race = laps(_1=[0, 60, 120, 180, 240, 400], _2=[0, 85, 170, 255, 380], _3=[0, 61])
    shown = seen(folded(race, control((239, "CHEQUERED FLAG"))))
    lines = [(one["status"], one["laps"], one["laps_behind"]) for one in shown["tower"]]
    assert lines == [("finished", 4, 0), ("finished", 3, 1), ("out", 1, 0)]
    assert shown["session"]["lap"] == 4


@pytest.mark.parametrize(("second", "gap_s"), [(190, 4), (240, None)])
def test_a_car_that_has_stopped_loses_its_gap(second, gap_s):
    state = folded(laps(_1=[0, 90, 180], _2=[0, 94]), control((second, "YELLOW IN SECTOR 2")))
    assert seen(state)["tower"][1]["gap_s"] == gap_s


def test_a_live_feed_lags_real_time_and_a_replayed_one_its_replay():
    sample = delta([row(10, speed=1)], entity="car_data", fetched=14, window=(10, 11))
    assert seen(folded(sample))["feeds"][0]["lag_s"] == 4
    assert seen(folded(sample, run_id="a"))["feeds"][0]["lag_s"] == 1


@pytest.mark.slow
async def test_qatar_is_in_the_official_order_in_every_lap(recordings, tape_of):
    """In laps 34 and 35, cars pit and lose places before the last one has ended the lap."""
    tape = await tape_of(recordings / "9655", without=TELEMETRY)
    state, matched = {}, set()
    for _, slices in groupby(tape.until(), lambda arrival: arrival.batch.header.window):
        state = fold_all(CATALOGUE, state, slices)
        shown = seen(state)
        if lap := shown["tower"] and shown["tower"][0]["laps"]:
            expected = official_order(recordings / "9655", lap)
            matched |= {lap} if order_of(shown)[: len(expected)] == expected else set()
    assert matched >= set(range(1, 58)) - {34, 35}


@pytest.mark.slow
async def test_passes_behind_the_safety_car_and_for_a_penalty_are_no_stops(recordings, tape_of):
    tape = await tape_of(recordings / "9655", without=TELEMETRY)
    lines = {line["acronym"]: line for line in (await seen_at(tape, "2024-12-01T17:19Z"))["tower"]}
    for driver in ("VER", "NOR"):  # both stopped once, on lap 35; NOR has served a stop-go since
        assert lines[driver]["stops"] == 1
        assert lines[driver]["compounds"] == ["MEDIUM", "HARD"]
        assert lines[driver]["tyre"] == {"compound": "HARD", "age_laps": 10}
    assert lines["NOR"]["position"] == 15


@pytest.mark.slow
@pytest.mark.parametrize(("time", "status"), [("15:13", "red_flag"), ("15:15", "all_clear")])
async def test_an_old_red_flag_ends_when_announced(recordings, tape_of, time, status):
    tape = await tape_of(recordings / "9149", without=TELEMETRY)
    assert (await seen_at(tape, f"2023-08-27T{time}Z"))["session"]["track_status"] == status


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "moment", "phase", "cut_off"),
    [
        ("9468", "2024-03-01T16:10Z", 1, 15),
        ("9468", "2024-03-01T16:30Z", 2, 10),
        ("9468", "2024-03-01T16:50Z", 3, None),
    ],
)
async def test_qualifying_phases(recordings, tape_of, key, moment, phase, cut_off):
    shown = await seen_at(await tape_of(recordings / key, without=TELEMETRY), moment)
    assert (shown["session"]["phase"], shown["session"]["cut_off"]) == (phase, cut_off)


@pytest.mark.parametrize("key", ["9468", "11303"])
@pytest.mark.parametrize("without", [(), ("session_results",)])
def test_qualifying_ends_in_the_official_order_and_times(recordings, key, without):
    (recording,) = read_folders([recordings / key])
    tower = seen(folded(*snapshots_of(recording, without=TELEMETRY + without)))["tower"]
    results = sorted(recording.rows("session_result").objects(), key=lambda one: one["position"])
    for line, result in zip(tower, results, strict=True):
        assert line["driver_number"] == result["driver_number"]
        assert line["best_lap_s"] == result["duration"][line["phase"] - 1]


@pytest.mark.slow
def test_every_race_ends_with_its_official_distance_and_classification(recordings):
    for folder in sorted(path.parents[1] for path in recordings.glob("*/official/results.csv")):
        (recording,) = read_folders([folder])
        results = official(folder, "results")
        on_the_road = seen(folded(*snapshots_of(recording, (*TELEMETRY, "session_results"))))
        assert on_the_road["tower"][0]["laps"] == max(int(one["laps"]) for one in results), folder
        tower = seen(folded(*snapshots_of(recording, TELEMETRY)))["tower"]
        places = {line["driver_number"]: str(line["position"]) for line in tower}
        for one in results:
            if one["position"].isdigit():
                assert places[int(one["driver_number"])] == one["position"], folder
