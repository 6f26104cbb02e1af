"""The shape of `bronze.load_audit` and `bronze.rejects`, the same in every warehouse."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import pyarrow as pa

from loaders.archive.keys import key_of
from loaders.warehouse import AuditEntry
from schemas.batch import Header, Kind
from schemas.decoding import Reject
from schemas.decoding.columns import TIMESTAMP
from schemas.window import Window

AUDIT_SCHEMA = pa.schema(
    {
        "batch_id": pa.string(),
        "entity": pa.string(),
        "partition_key": pa.string(),
        "kind": pa.string(),
        "window_from": TIMESTAMP,
        "window_to": TIMESTAMP,
        "fetched_at": TIMESTAMP,
        "content_hash": pa.string(),
        "row_count": pa.int64(),
        "reject_count": pa.int64(),
        "archive_key": pa.string(),
        "loaded_at": TIMESTAMP,
    }
)
REJECTS_SCHEMA = pa.schema(
    {
        "batch_id": pa.string(),
        "entity": pa.string(),
        "partition_key": pa.string(),
        "row_index": pa.int64(),
        "row_text": pa.string(),
        "reason": pa.string(),
        "loaded_at": TIMESTAMP,
    }
)


def audit_row(entry: AuditEntry) -> dict[str, Any]:
    header = entry.header
    return _identity(header) | {
        "kind": header.kind.value,
        "window_from": header.window.start,
        "window_to": header.window.end,
        "fetched_at": header.fetched_at,
        "content_hash": header.content_hash,
        "row_count": header.row_count,
        "reject_count": entry.reject_count,
        "archive_key": key_of(header),
        "loaded_at": entry.loaded_at,
    }


def audit_entry(row: Mapping[str, Any]) -> AuditEntry:
    header = Header(
        entity=row["entity"],
        partition=row["partition_key"],
        kind=Kind(row["kind"]),
        window=Window(row["window_from"], row["window_to"]),
        fetched_at=row["fetched_at"],
        content_hash=row["content_hash"],
        row_count=row["row_count"],
    )
    return AuditEntry(header, row["reject_count"], row["loaded_at"])


def reject_rows(
    header: Header, rejects: Iterable[Reject], loaded_at: datetime
) -> list[dict[str, Any]]:
    return [
        _identity(header)
        | {"row_index": one.row, "row_text": one.text, "reason": one.reason, "loaded_at": loaded_at}
        for one in rejects
    ]


def _identity(header: Header) -> dict[str, Any]:
    return {"batch_id": header.batch_id, "entity": header.entity, "partition_key": header.partition}
