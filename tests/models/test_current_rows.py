"""The current-row rule in SQL against the same rule said plainly in Python."""

from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.batch import Kind
from schemas.versions import superseded
from schemas.window import TICK, Window
from tests.models.invented import at
from tests.models.rig import open_home

pytestmark = pytest.mark.slow

SESSION_KEYS = count(1)
seconds = st.integers(0, 5)
edges = st.none() | seconds
windows = st.tuples(edges, edges).filter(lambda ends: None in ends or ends[0] < ends[1])
# A row is a time, which need not be in its batch's window, and a car. Either can be null.
rows = st.lists(st.tuples(edges, st.sampled_from([None, 7, 8])), max_size=4)
histories = st.lists(st.tuples(st.sampled_from(Kind), windows, seconds, rows), max_size=6)


def moment(second):
    return None if second is None else at(second)


def current(loaded):
    latest = {}
    for header, batch_rows in sorted(loaded.items(), key=lambda item: item[0].version):
        if header.kind is Kind.SNAPSHOT:
            latest = {
                key: [(time, url) for time, url in versions if time not in header.window]
                for key, versions in latest.items()
            }
        for row in batch_rows:
            window = header.window
            time = min(max(row["date"] or window.low, window.low), window.high - TICK)
            key = (row["date"], row["driver_number"])
            latest.setdefault(key, []).append((time, row["recording_url"]))
    return sorted(versions[-1][1] for versions in latest.values() if versions)


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    with open_home(tmp_path_factory.mktemp("views")) as home:
        home.build(select="stg_team_radio stg_load_audit")
        yield home


@settings(max_examples=80)
@given(histories)
def test_any_history_gives_the_same_rows_before_and_after_housekeeping(views, history):
    key = next(SESSION_KEYS)
    loaded = {}
    for number, (kind, ends, fetched, pairs) in enumerate(history):
        batch_rows = [
            {
                "session_key": key,
                "date": moment(second),
                "driver_number": car,
                "recording_url": f"{number}/{index}",
            }
            for index, (second, car) in enumerate(pairs)
        ]
        window = Window(*map(moment, ends))
        loaded[views.load("team_radio", key, batch_rows, kind, window, at(fetched))] = batch_rows
    sql = f"select recording_url from staging.stg_team_radio where session_key = {key} order by 1"

    assert [url for (url,) in views.rows(sql)] == current(loaded)
    views.run(views.warehouse.tidy())
    assert [url for (url,) in views.rows(sql)] == current(loaded)
    assert superseded(loaded) == {
        batch_id
        for (batch_id,) in views.rows(
            "select batch_id from staging.stg_load_audit "
            f"where partition_key = '{key}' and is_superseded"
        )
    }
