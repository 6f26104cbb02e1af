"""Records are put together from encoded fields, so they are held against whole encoded rows."""

import io
from datetime import UTC

import fastavro
from hypothesis import given
from hypothesis import strategies as st

from stream.live.worker.records import records_of
from tests.support.batches import CATALOGUE, at, delta

NUMBERS = st.floats(-1e6, 1e6)
INTERVALS = st.fixed_dictionaries(
    {},
    optional={
        "driver_number": st.none() | st.integers(1, 3),
        "date": st.integers(0, 3).map(lambda second: at(second).astimezone(UTC)),
        "gap_to_leader": st.none() | NUMBERS | st.sampled_from(["+1 LAP", "1.5"]),
    },
)


def records(rows):
    dated = [row | {"date": row["date"].isoformat()} if "date" in row else row for row in rows]
    return records_of(CATALOGUE["intervals"], delta(dated, entity="intervals", partition="7"))


def whole(row):
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, dict(CATALOGUE["intervals"].avro), row)
    return buffer.getvalue()


@given(st.lists(INTERVALS, max_size=8))
def test_each_record_is_its_row_in_avro_keyed_by_driver_or_partition(rows):
    expected = [(str(row.get("driver_number") or 7).encode(), whole(row)) for row in rows]
    assert [(key, value[10:]) for key, value in records(rows)] == expected


def test_a_row_that_does_not_fit_is_left_out_alone(caplog):
    rows = [
        {"driver_number": 1},
        {"driver_number": "two"},
        {"driver_number": 3, "gap_to_leader": [1, 2]},
        {"driver_number": 4},
    ]
    assert [key for key, _ in records(rows)] == [b"1", b"4"]
    assert "2 rows of intervals" in caplog.text
