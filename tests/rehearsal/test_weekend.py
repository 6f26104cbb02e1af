"""The generated endpoints must tell one story, whatever the seed."""

import re
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest

from schemas.entity import Catalogue
from stream.rehearsal.rows import epoch_seconds
from stream.rehearsal.weekend import TINY, Size, circuit, generate_weekend


@pytest.fixture(scope="module", params=[(0, 32), (1, 12), (2, 40), (3, 13), (4, 20)], ids=str)
def weekend(request):
    seed, laps = request.param
    return generate_weekend(seed, Size(laps, samples_per_s=1))


def rows(session, endpoint):
    return session.rows(endpoint).objects()


def by_driver(session, endpoint):
    grouped = defaultdict(list)
    for row in rows(session, endpoint):
        grouped[row["driver_number"]].append(row)
    return grouped


def said(session, pattern):
    """The time and the match of the one message like this."""
    found = ((row, re.search(pattern, row["message"])) for row in rows(session, "race_control"))
    ((row, match),) = [(row, match) for row, match in found if match]
    return epoch_seconds(row["date"]), match


def ended_s(lap):
    return epoch_seconds(lap["date_start"]) + lap["lap_duration"]


def samples(session, endpoint, driver, *fields):
    table = session.rows(endpoint)
    own = table.column("driver_number").numbers == driver
    return table.column("date").times[own], *(table.column(f).numbers[own] for f in fields)


def test_the_seed_decides_every_byte():
    def payloads(seed):
        weekend = generate_weekend(seed, TINY)
        return [one.rows(name).payload() for one in weekend for name in one.endpoints]

    assert payloads(1) == payloads(1) != payloads(2)


def test_every_endpoint_has_rows_with_known_fields_and_distinct_keys():
    weekend = generate_weekend(size=TINY)
    for entity in Catalogue.load():
        found = [row for session in weekend for row in rows(session, entity.endpoint)]
        if entity.endpoint == "circuits":
            found = found[0]["corners"]
        elif entity.endpoint == "meetings":
            found = found[:1]
            assert "generated" in found[0]["meeting_name"]
        assert found, entity.name
        assert {field for row in found for field in row} <= set(entity.fields)
        if entity.key:
            assert len({tuple(map(row.get, entity.key)) for row in found}) == len(found)


def test_sectors_add_up_and_stints_cover_every_lap_once(weekend):
    for session in weekend:
        stints = by_driver(session, "stints")
        for driver, laps in by_driver(session, "laps").items():
            covered = [n for s in stints[driver] for n in range(s["lap_start"], s["lap_end"] + 1)]
            assert covered == [lap["lap_number"] for lap in laps]
            for lap in (lap for lap in laps if lap["lap_duration"]):
                sectors = sum(lap[f"duration_sector_{sector}"] for sector in (1, 2, 3))
                assert abs(sectors - lap["lap_duration"]) < 1e-6
                assert 80 < lap["lap_duration"] < 170


def test_race_results_are_the_laps_plus_the_penalty(weekend):
    race = weekend[-1]
    _, penalty = said(race, r"(\d+) SECOND TIME PENALTY FOR CAR (\d+)")
    laps, results = by_driver(race, "laps"), rows(race, "session_result")
    assert [row["position"] for row in results] == [*range(1, 20), None]
    for row in results:
        times = [lap["lap_duration"] for lap in laps[row["driver_number"]] if lap["lap_duration"]]
        assert len(times) == row["number_of_laps"]
        added_s = int(penalty[1]) * (row["driver_number"] == int(penalty[2]))
        assert row["dnf"] or sum(times) + added_s == pytest.approx(row["duration"], abs=0.002)


def test_positions_run_from_the_grid_to_the_order_at_the_line(weekend):
    _, qualifying, race = weekend
    positions, laps = by_driver(race, "position"), by_driver(race, "laps")
    grid = {row["driver_number"]: row["position"] for row in rows(qualifying, "starting_grid")}
    assert {driver: own[0]["position"] for driver, own in positions.items()} == grid
    finishers = [driver for driver in laps if laps[driver][-1]["lap_duration"]]
    finishers.sort(key=lambda driver: ended_s(laps[driver][-1]))
    assert [positions[driver][-1]["position"] for driver in finishers] == [*range(1, 20)]
    intervals = by_driver(race, "intervals")
    for driver in finishers:
        gap_s = ended_s(laps[driver][-1]) - ended_s(laps[finishers[0]][-1])
        assert intervals[driver][-1]["gap_to_leader"] == pytest.approx(gap_s, abs=0.002)


def test_each_stop_lies_between_an_in_lap_and_an_out_lap(weekend):
    race = weekend[-1]
    out_laps = {
        (r["driver_number"], r["lap_number"]) for r in rows(race, "laps") if r["is_pit_out_lap"]
    }
    assert {(pit["driver_number"], pit["lap_number"] + 1) for pit in rows(race, "pit")} == out_laps
    assert all(20 < pit["lane_duration"] < 30 for pit in rows(race, "pit"))


def test_the_safety_car_slows_and_bunches_the_field(weekend):
    race = weekend[-1]
    (deployed_s, _), (clear_s, _) = said(race, "CAR DEPLOYED"), said(race, "^TRACK CLEAR")
    timed = [lap for lap in rows(race, "laps") if lap["lap_duration"]]
    begun = [lap for lap in timed if deployed_s < epoch_seconds(lap["date_start"]) < clear_s]
    assert min(lap["lap_duration"] for lap in begun) > 100
    restart = [ended_s(lap) for lap in timed if lap["lap_number"] == begun[-1]["lap_number"]]
    assert max(restart) - min(restart) < 30


def test_qualifying_eliminates_by_the_laps_that_count(weekend):
    qualifying = weekend[1]
    _, deleted = said(qualifying, r"CAR (\d+) \(\w+\) TIME 1:([\d.]+) DELETED")
    results, laps = rows(qualifying, "session_result"), by_driver(qualifying, "laps")
    assert [sum(map(bool, row["duration"])) for row in results] == [3] * 10 + [2] * 5 + [1] * 5
    for phase, through in ((0, 15), (1, 10)):
        times = [row["duration"][phase] for row in results if row["duration"][phase]]
        assert max(times[:through]) <= min(times[through:])
    for row in results:
        set_times = {lap["lap_duration"] for lap in laps[row["driver_number"]]}
        assert {*filter(None, row["duration"])} <= set_times
        if row["driver_number"] == int(deleted[1]):
            lost_s = round(60 + float(deleted[2]), 3)
            assert lost_s in set_times
            assert row["duration"][1] > lost_s


def test_speed_sums_to_the_lap_length_and_locations_follow_the_track(weekend):
    race = weekend[-1]
    winner = rows(race, "session_result")[0]["driver_number"]
    lines_s = [ended_s(lap) for lap in by_driver(race, "laps")[winner]]
    times_s, kph = samples(race, "car_data", winner, "speed")
    distance_m = np.cumsum(kph / 3.6 * np.diff(times_s, prepend=times_s[0]))
    for start_m, end_m in pairwise(np.interp(lines_s, times_s, distance_m)):
        assert end_m - start_m == pytest.approx(circuit.LENGTH_M, rel=0.005)
    assert race.rows("car_data").column("speed").numbers.max() < 350

    times_s, x, y = samples(race, "location", winner, "x", "y")
    points_m = (x + 1j * y) / 10
    assert abs(points_m[:, None] - circuit.POINTS).min(axis=1).max() < circuit.CELL_M
    assert abs(np.interp(lines_s, times_s, points_m)).max() < 10
