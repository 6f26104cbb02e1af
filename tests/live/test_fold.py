from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.batch import Kind
from stream.live.feeds import FEEDS
from stream.live.state import shown
from tests.live.support import folded, order_of, row, seen
from tests.support.batches import CATALOGUE, at, batch, delta, snapshot

_SECONDS = st.integers(0, 400).map(lambda quarters: quarters / 4)
_TIMES = _SECONDS.map(lambda second: at(second).isoformat())
_WORDINGS = (
    *("SAFETY CAR DEPLOYED", "VSC ENDING", "TRACK CLEAR", "RED FLAG", "CHEQUERED FLAG"),
    *("GREEN LIGHT", "SESSION STARTED", "RACE WILL RESUME AT 13:01", "SC THROUGH THE PIT LANE"),
    *("CAR 1 TIME 0:02.000 DELETED", "FIA STEWARDS: DRIVE THROUGH PENALTY FOR CAR 2"),
)
_SPECIAL = {
    "message": st.sampled_from(_WORDINGS),
    "session_type": st.sampled_from(["Race", "Qualifying", "Practice"]),
    "session_key": st.just(1),
    "meeting_key": st.just(1),
}
_BY_TYPE = {
    "integer": st.integers(-1, 4),
    "float": st.sampled_from([-1, 0, 2.0, 30.5, 900]),
    "boolean": st.booleans(),
    "text": st.sampled_from(["", "SOFT", "YELLOW", "<b>"]),
    "timestamp": _TIMES,
    "mixed": st.sampled_from([0, 1, 2.5, "+1 LAP", "DQ", [80.1, None, 3], {"a": 1}]),
}


@st.composite
def batches(draw):
    entity = CATALOGUE[draw(st.sampled_from(sorted(FEEDS)))]
    feed = FEEDS[entity.name]

    def value(name):
        return _SPECIAL.get(name, _BY_TYPE[entity.fields[name].value])

    rows = st.fixed_dictionaries(
        {name: value(name) for name in feed.needed}, optional={n: value(n) for n in feed.wanted}
    )
    return batch(
        draw(st.lists(rows, max_size=8)),
        entity=entity.name,
        kind=draw(st.sampled_from(Kind)),
        fetched=draw(st.integers(0, 3)),
        window=draw(st.sampled_from([(None, None), (None, 50), (50, None), (20, 70)])),
    )


@given(st.lists(batches(), min_size=4, max_size=30), st.randoms())
def test_any_order_and_any_repeats_give_the_same_page(sent, random):
    jumbled = sent + random.choices(sent, k=3)
    random.shuffle(jumbled)
    one, other = folded(*sent), folded(*jumbled)
    assert one == other
    assert seen(one) == seen(other)


def drivers(*numbers, make=delta, acronym=None, **fields):
    return make([row(driver=n, name_acronym=acronym) for n in numbers], entity="drivers", **fields)


def test_the_state_that_is_folded_into_is_left_alone():
    before = folded(drivers(1))
    folded(drivers(2), state=before)
    assert before == folded(drivers(1))


def test_a_late_batch_does_not_undo_a_revision():
    state = folded(drivers(1, acronym="NEW", fetched=2), drivers(1, acronym="OLD", fetched=1))
    assert seen(state)["tower"][0]["acronym"] == "NEW"


def test_a_snapshot_removes_only_what_was_fetched_before_it():
    settled = drivers(1, make=snapshot, fetched=5)
    assert order_of(seen(folded(settled, drivers(2, fetched=4), drivers(3, fetched=6)))) == [1, 3]


def test_a_snapshot_removes_only_rows_of_its_window():
    messages = delta([row(10, message="A"), row(20, message="B")], entity="race_control")
    emptied = snapshot([], entity="race_control", window=(20, 30), fetched=1)
    assert [one["message"] for one in seen(folded(messages, emptied))["messages"]] == ["A"]


def test_a_car_is_at_its_newest_fix_and_only_a_trail_is_kept():
    fixes = [row(second, x=second + 1, y=0) for second in range(300)] + [row(300, x=0, y=0)]
    late = delta(fixes[:100], entity="locations", fetched=1)
    shown = seen(folded(drivers(1), delta(fixes[100:], entity="locations"), late))
    assert shown["tower"][0]["location"]["x"] == 300
    assert len(shown["trails"]["1"]) == 30


def test_a_bad_row_or_batch_costs_only_itself(caplog):
    mixed = delta([row(driver=1), row(driver="two"), row(driver=None), 7], entity="drivers")
    damaged = replace(drivers(3), compressed=b"torn")
    assert order_of(seen(folded(mixed, damaged, drivers(4)))) == [1, 4]
    assert "does not decompress" in caplog.text


def test_a_newer_replay_starts_afresh_and_stragglers_are_ignored():
    state = folded(drivers(2), run_id="b", state=folded(drivers(1), run_id="a"))
    assert order_of(seen(folded(drivers(3, fetched=9), run_id="a", state=state))) == [2]


@pytest.mark.parametrize(("make", "expected"), [(delta, "1"), (snapshot, "39")])
def test_a_backfill_neither_takes_the_page_from_a_tail_nor_piles_up(make, expected):
    season = [drivers(1, make=snapshot, partition=str(n), fetched=n) for n in range(2, 40)]
    state = folded(drivers(1, make=make), *season)
    assert shown(state).partition == expected
    assert len(state) <= 5
