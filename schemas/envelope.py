"""A batch as a Kafka record's value: Avro's single-object encoding of `envelope.avsc`."""

import io
import json
from pathlib import Path
from typing import Any

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form

from schemas.batch import Batch, Header, Kind
from schemas.errors import DamagedError
from schemas.window import Window

SCHEMA = fastavro.parse_schema(json.loads(Path(__file__).with_suffix(".avsc").read_bytes()))
_MARKER = b"\xc3\x01"
_FINGERPRINT = bytes.fromhex(fingerprint(to_parsing_canonical_form(SCHEMA), "CRC-64-AVRO"))


def encode(batch: Batch) -> bytes:
    header = batch.header
    record = {
        "batch_id": header.batch_id,
        "entity": header.entity,
        "partition": header.partition,
        "kind": header.kind.value,
        "window_from": header.window.start,
        "window_to": header.window.end,
        "fetched_at": header.fetched_at,
        "content_hash": header.content_hash,
        "row_count": header.row_count,
        "payload": batch.compressed,
    }
    stream = io.BytesIO()
    stream.write(_MARKER + _FINGERPRINT)
    fastavro.schemaless_writer(stream, SCHEMA, record)
    return stream.getvalue()


def decode(value: bytes) -> Batch:
    """Raises DamagedError unless `value` is one envelope. `Batch.rows` checks its payload."""
    stream = io.BytesIO(value)
    if stream.read(len(_MARKER)) != _MARKER:
        raise DamagedError("it is not in Avro's single-object encoding")
    if stream.read(len(_FINGERPRINT)) != _FINGERPRINT:
        raise DamagedError("its schema is unknown, and may be that of a newer f1stream")
    try:
        record: Any = fastavro.schemaless_reader(stream, SCHEMA, None)
        header = Header(
            entity=record["entity"],
            partition=record["partition"],
            kind=Kind(record["kind"]),
            window=Window(record["window_from"], record["window_to"]),
            fetched_at=record["fetched_at"],
            content_hash=record["content_hash"],
            row_count=record["row_count"],
        )
    except (EOFError, IndexError, OverflowError, ValueError) as error:
        raise DamagedError(f"its envelope does not decode ({error})") from error
    if stream.read(1):
        raise DamagedError("bytes follow its envelope")
    if header.batch_id != record["batch_id"]:
        raise DamagedError("its fields do not match its batch id")
    return Batch(header, record["payload"])
