import gzip
import json
from datetime import UTC, datetime
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.batch import split_rows
from schemas.decoding import decode, native
from schemas.decoding.native import parse_natively
from schemas.decoding.rowwise import parse_row_by_row
from schemas.errors import DamagedError
from tests.support.batches import CATALOGUE, START, position, snapshot


def decoded(entity, rows):
    return decode(CATALOGUE[entity], snapshot(rows, entity=entity), START)


def column(entity, name, values):
    """Decodes one field, which must not need the slow path."""
    payload = json.dumps([{name: value} for value in values], separators=(",", ":")).encode()
    return parse_natively(CATALOGUE[entity], split_rows(payload))[name].to_pylist()


def test_dates_with_and_without_fraction_or_zone_are_read_natively():
    forms = ["2024-03-02T15:00:00", "2024-03-02T17:00:00+02:00", "2024-03-02T15:00:00.000000Z"]
    moment = datetime(2024, 3, 2, 15, tzinfo=UTC)
    assert column("positions", "date", [*forms, None]) == [moment, moment, moment, None]


def test_whole_numbers_with_a_point_are_read_natively():
    assert column("positions", "position", [15, 15.0, None]) == [15, 15, None]


def test_mixed_fields_are_read_natively_as_text():
    assert column("intervals", "interval", [1.5, "+1 LAP", None]) == ["1.5", "+1 LAP", None]
    assert column("laps", "segments_sector_1", [[None, 2048], [], None]) == [
        "[null,2048]",
        "[]",
        None,
    ]


def test_text_that_looks_like_a_mixed_field_is_left_alone():
    text = '{"interval":1.5,"gap_to_leader":[1]}'
    assert column("intervals", "interval", [text]) == [text]


def test_unknown_fields_are_kept_and_absent_ones_are_null():
    (row,) = decoded(
        "positions", b'[{"position": 2, "new": {"a": [1.50, null]}}]'
    ).table.to_pylist()
    assert (row["position"], row["date"], row["_extra"]) == (2, None, '{"new":{"a":[1.50,null]}}')


def test_a_field_that_appears_midway_is_kept_natively():
    rows = split_rows(b'[{"position":1},{"b":2.50,"position":2},{"b":null,"a":"x\\n"}]')
    extra = parse_natively(CATALOGUE["positions"], rows)["_extra"].to_pylist()
    assert extra == [None, '{"b":2.50}', '{"a":"x\\n","b":null}']


def test_a_field_that_only_one_inner_row_has_is_kept():
    extra = decoded("positions", [{"a": 1}, {"a": 2, "rare": 3}, {}]).table["_extra"].to_pylist()
    assert extra == ['{"a":1}', '{"a":2,"rare":3}', None]


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (b'{"position":1.5}', "position"),
        (b'{"position":"3"}', "position"),
        (b'{"position":true}', "position"),
        (b'{"position":99999999999999999999}', "position"),
        (b'{"date":"2024-02-30T00:00:00"}', "date"),
        (b'{"date":"2024-03-02"}', "date"),
        (b'{"\xff":1}', "the row"),
        (b"null", "the row"),
        (b"[{}]", "the row"),
    ],
)
def test_one_bad_row_costs_one_row(bad, named):
    good = json.dumps(position(0)).encode()
    result = decoded("positions", b"[" + b",".join([good, bad, good]) + b"]")
    assert result.table["_row"].to_pylist() == [0, 2]
    (reject,) = result.rejects
    assert (reject.row, reject.text) == (1, bad.decode(errors="backslashreplace"))
    assert reject.reason.startswith(named)


def test_an_integer_beyond_a_double_keeps_its_digits():
    assert decoded("positions", [{"position": 2**53 + 1}]).table["position"][0].as_py() == 2**53 + 1


def test_a_pretty_printed_reply_gives_the_same_rows():
    rows = [{"lap_number": 1, "segments_sector_1": [None, 2048], "lap_duration": 90}]
    plain, pretty = (json.dumps(rows, indent=indent).encode() for indent in (None, 2))
    tables = [
        decoded("laps", payload).table.drop_columns("_batch_id") for payload in (plain, pretty)
    ]
    assert tables[0] == tables[1]
    assert tables[0]["segments_sector_1"].to_pylist() == ["[null,2048]"]


TIMES = st.datetimes(timezones=st.sampled_from([None, UTC])).map(datetime.isoformat)
NUMBERS = st.integers(-(2**65), 2**65) | st.floats(allow_nan=False, allow_infinity=False)


def nested(inner):
    return st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)


ANYTHING = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(max_size=5) | TIMES, nested, max_leaves=3
)
LIKELY = {
    "date_start": TIMES,
    "lap_number": st.integers(0, 99) | st.integers(0, 99).map(float),
    "lap_duration": NUMBERS,
    "is_pit_out_lap": st.booleans(),
    "segments_sector_1": st.lists(st.none() | NUMBERS, max_size=3) | NUMBERS | st.text(max_size=5),
}


@given(
    rows=st.lists(st.fixed_dictionaries({}, optional=LIKELY), max_size=3),
    odd=st.dictionaries(st.sampled_from([*LIKELY, "new", 'é"', "b"]), ANYTHING, max_size=2),
)
def test_what_the_fast_path_accepts_the_slow_path_reads_alike(rows, odd):
    raw = split_rows(json.dumps([*rows, odd], separators=(",", ":")).encode())
    slow, rejects = parse_row_by_row(CATALOGUE["laps"], raw)
    assert len(slow) + len(rejects) == len(raw)
    if (fast := parse_natively(CATALOGUE["laps"], raw)) is not None:
        assert fast == slow


TRICKY_TEXT = st.lists(st.sampled_from([",", '"', "}", "{", ":", "\n", "\\", "flag", "1"])).map(
    "".join
)
ALIKE = {"date": TIMES, "message": TRICKY_TEXT, "flag": TRICKY_TEXT, "lap_number": NUMBERS}


@settings(max_examples=400)
@given(st.data())
def test_rows_that_look_alike_are_read_as_the_slow_path_reads_them(data):
    names = data.draw(st.lists(st.sampled_from([*ALIKE]), min_size=1, unique=True))
    alike = st.fixed_dictionaries({name: st.none() | ALIKE[name] for name in names})
    odd = ANYTHING | st.dictionaries(st.sampled_from([*ALIKE]), ANYTHING)
    rows = data.draw(st.lists(alike, min_size=1, max_size=3)) + data.draw(st.lists(odd, max_size=1))
    indent = data.draw(st.sampled_from([None, None, None, 0]))
    raw = split_rows(json.dumps([*rows, rows[0]], indent=indent).encode())
    with mock.patch.object(native, "_MANY_ROWS", 1):
        fast = parse_natively(CATALOGUE["race_control"], raw)
    assert fast is None or (fast, []) == parse_row_by_row(CATALOGUE["race_control"], raw)


def test_telemetry_has_each_distinct_member_parsed_once():
    rows = split_rows(json.dumps([position(n % 3) for n in range(3000)]).encode())
    with mock.patch.object(native, "_read", wraps=native._read) as read:
        fast = parse_natively(CATALOGUE["positions"], rows)
    assert max(call.args[1] for call in read.call_args_list) == 3
    assert (fast, []) == parse_row_by_row(CATALOGUE["positions"], rows)


@given(st.data())
def test_a_mangled_payload_is_refused_whole_or_every_row_is_accounted_for(data):
    payload = bytearray(json.dumps([position(0) | {"interval": [1]}, {"interval": "x"}]).encode())
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(payload) - 1))
        payload[start : start + data.draw(st.integers(0, 2))] = data.draw(st.binary(max_size=2))
    try:
        batch = snapshot(bytes(payload), entity="intervals")
    except DamagedError:
        return
    result = decode(CATALOGUE["intervals"], batch, START)
    result.table.validate(full=True)
    assert len(result.table) + len(result.rejects) == batch.header.row_count


def test_every_real_row_decodes_natively(recordings):
    checked = 0
    for entity in CATALOGUE:
        files = sorted(recordings.glob(f"*/{entity.endpoint}.json.gz"))
        for path in files[:1] if entity.name in ("car_data", "locations") else files:
            rows = split_rows(gzip.decompress(path.read_bytes()))
            assert parse_natively(entity, rows) is not None, path
            checked += 1
    assert checked > 100
