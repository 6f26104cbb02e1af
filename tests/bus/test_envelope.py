import io
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import fastavro
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from schemas import envelope
from schemas.batch import MAX_COMPRESSED_BYTES, MAX_PAYLOAD_BYTES, Batch
from schemas.errors import DamagedError
from tests.bus.support import batch, headers

SOUND = batch(7, rows=[{"id": 7, "note": "señal"}])
ENCODED = envelope.encode(SOUND)
KAFKA_DEFAULT_RECORD_BYTES = 1_048_588


def rabin_fingerprint(data):
    """CRC-64-AVRO, as the Avro specification defines it."""
    value = empty = 0xC15D213AA4D7A795
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = (value >> 1) ^ (empty if value & 1 else 0)
    return value


@given(headers, st.binary())
def test_any_batch_comes_back_as_it_was(header, compressed):
    assert envelope.decode(envelope.encode(Batch(header, compressed))) == Batch(header, compressed)


def test_a_stranger_can_read_it_with_the_schema_file_alone():
    schema = json.loads(Path(envelope.__file__).with_suffix(".avsc").read_text())
    canonical = fastavro.schema.to_parsing_canonical_form(schema).encode()

    assert ENCODED[:10] == b"\xc3\x01" + rabin_fingerprint(canonical).to_bytes(8, "little")
    record = fastavro.schemaless_reader(io.BytesIO(ENCODED[10:]), schema)
    assert json.loads(zstandard.decompress(record["payload"])) == [{"id": 7, "note": "señal"}]


def test_the_schema_is_still_the_one_that_records_on_brokers_name():
    assert ENCODED[2:10].hex() == "e421fe095f76b534"


@given(headers)
def test_the_largest_batch_fits_a_default_record(header):
    encoded = envelope.encode(Batch(header, bytes(MAX_COMPRESSED_BYTES)))
    assert len(encoded) + 1000 < KAFKA_DEFAULT_RECORD_BYTES


@given(st.binary(max_size=400), st.sampled_from([0, 2, 10, 43, 55]))
def test_arbitrary_bytes_are_damage_and_never_a_crash(junk, kept):
    with pytest.raises(DamagedError):
        envelope.decode(ENCODED[:kept] + junk)


def test_no_change_to_one_byte_yields_other_data():
    for place in range(len(ENCODED)):
        for value in (0, 1, 0x7F, 0x80, 0xFF, ENCODED[place] ^ 1, ENCODED[place] ^ 2):
            with suppress(DamagedError):
                opened = envelope.decode(ENCODED[:place] + bytes([value]) + ENCODED[place + 1 :])
                assert (opened.rows(), opened.header) == (SOUND.rows(), SOUND.header)


def test_every_truncation_and_any_tail_is_damage():
    for value in [*(ENCODED[:length] for length in range(len(ENCODED))), ENCODED + b"\0"]:
        with pytest.raises(DamagedError):
            envelope.decode(value)


@pytest.mark.parametrize("length", [b"\xfe" + b"\xff" * 8 + b"\x01", b"\xff" * 30, b"\x01"])
def test_an_absurd_length_is_damage(length):
    with pytest.raises(DamagedError):
        envelope.decode(ENCODED[:10] + length + ENCODED[11:])


def test_an_unknown_schema_hints_at_a_newer_version():
    with pytest.raises(DamagedError, match="newer f1stream"):
        envelope.decode(ENCODED[:2] + bytes(8) + ENCODED[10:])


@pytest.mark.parametrize("states_its_size", [True, False])
def test_a_decompression_bomb_is_damage(states_its_size):
    compressor = zstandard.ZstdCompressor(level=1, write_content_size=states_its_size)
    bomb = replace(SOUND, compressed=compressor.compress(bytes(MAX_PAYLOAD_BYTES + 1)))
    with pytest.raises(DamagedError, match=r"over 64 MiB|does not decompress"):
        envelope.decode(envelope.encode(bomb)).rows()
