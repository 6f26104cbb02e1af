import json
import subprocess
import sys
from dataclasses import replace

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from loaders.build.project import BUILT_IN_PROJECT
from loaders.build.sources import sources_yaml
from schemas.batch import MAX_PAYLOAD_BYTES, Batch, Kind
from schemas.entity import Catalogue
from schemas.errors import DamagedError, F1StreamError
from schemas.versions import superseded
from tests.support.batches import CATALOGUE, at, batch, position, snapshot


def test_the_id_changes_with_every_field_that_orders_or_places_a_batch():
    header = snapshot([position(0)]).header
    changes = [
        {"entity": "laps"},
        {"partition": "2"},
        {"kind": Kind.DELTA},
        {"window": snapshot([], window=(0, None)).header.window},
        {"window": snapshot([], window=(None, 0)).header.window},
        {"fetched_at": at(1)},
        {"content_hash": "0" * 64},
    ]
    ids = {header.batch_id, *(replace(header, **change).batch_id for change in changes)}
    assert len(ids) == len(changes) + 1
    assert snapshot([position(0)]).header.batch_id == header.batch_id


def test_a_payload_that_is_not_the_header_s_is_damaged():
    one, other = snapshot([position(0)]), snapshot([position(1)])
    for wrong in (other.compressed, one.compressed[:-2], one.compressed + b"x", b""):
        with pytest.raises(DamagedError):
            Batch(one.header, wrong).payload()
    with pytest.raises(DamagedError, match="1 rows, not 2"):
        Batch(replace(one.header, row_count=2), one.compressed).rows()


UNDER_A_MEMORY_CAP = """
import resource, sys
from schemas.batch import Batch, split_rows
from schemas.errors import DamagedError
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
data = sys.stdin.buffer.read()
try:
    Batch(None, data).payload() if sys.argv[1] == "compressed" else split_rows(data)
except DamagedError as error:
    print(error)
"""


def bomb(declared):
    squeezer = zstandard.ZstdCompressor().compressobj(2**31 if declared else -1)
    return b"".join(squeezer.compress(bytes(2**20)) for _ in range(2048)) + squeezer.flush()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
@pytest.mark.parametrize(
    ("form", "make", "said"),
    [
        ("compressed", lambda: bomb(declared=True), "over 64 MiB"),
        ("compressed", lambda: bomb(declared=False), "does not decompress"),
        ("plain", lambda: b"[" * 10**6 + b"]" * 10**6, "not a JSON array"),
        ("plain", lambda: b"[" + b" " * MAX_PAYLOAD_BYTES + b"]", "over 64 MiB"),
        ("plain", lambda: b"[" + b"0," * 30_000_000 + b"0]", "values"),
        ("plain", lambda: b"[" + b"0," * 6_000_000 + b"0]", "over 1,000,000 rows"),
    ],
)
def test_input_past_a_limit_is_refused_within_a_memory_cap(form, make, said):
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP, form]
    done = subprocess.run(command, input=make(), capture_output=True)
    assert said in done.stdout.decode(), done.stderr.decode()


EDGES = st.lists(st.integers(0, 6), min_size=2, max_size=2, unique=True).map(sorted)


@given(st.lists(st.tuples(st.sampled_from(Kind), EDGES, st.integers(0, 3)), max_size=7))
def test_a_batch_is_superseded_when_later_snapshots_cover_its_every_moment(drawn):
    opened = {0: None, 6: None}
    spans = {
        batch([], kind=kind, window=[opened.get(e, e) for e in edges], fetched=at).header: edges
        for kind, edges, at in drawn
    }

    def covered(header, moment):
        later = (h for h in spans if h.kind is Kind.SNAPSHOT and h.version > header.version)
        return any(moment in range(*spans[h]) for h in later)

    expected = {h.batch_id for h in spans if all(covered(h, t) for t in range(*spans[h]))}
    assert superseded(spans) == expected


def test_the_dbt_sources_follow_the_schemas():
    committed = (BUILT_IN_PROJECT / "models" / "bronze.yml").read_text()
    assert committed == sources_yaml(CATALOGUE), "Run `make sources`."


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"key": ["nope"]}, "'nope' is not one of its fields"),
        ({"name": "rejects"}, "reserved"),
        ({"time_field": "position"}, "timestamp"),
        ({"fields": [{"name": "a b", "type": "long"}]}, "'a b'"),
        ({"fields": [{"name": "a", "type": "bytes"}]}, "not supported"),
    ],
)
def test_a_wrong_schema_is_named_with_its_fault(tmp_path, change, said):
    (tmp_path / "x.avsc").write_text(json.dumps({**CATALOGUE["positions"].avro, **change}))
    with pytest.raises(F1StreamError, match=rf"x\.avsc.*{said}"):
        Catalogue.load(tmp_path)
