"""From a row's `_batch_id` back to its archive object and the request that fetched it."""

import re
from typing import Any

from loaders.warehouse import Warehouse
from loaders.warehouse.bookkeeping import audit_entry
from schemas.batch import Header, Kind
from schemas.entity import Catalogue, Entity
from schemas.errors import F1StreamError, UsageError
from stream.openf1.calendar import CALENDAR_ENTITIES, CORNERS
from stream.openf1.filters import query_string
from stream.settings import Settings


def trace(
    settings: Settings, catalogue: Catalogue, warehouse: Warehouse, batch_id: str
) -> dict[str, Any]:
    """Blocks."""
    if not re.fullmatch(r"[0-9a-f]{32}", batch_id):
        raise UsageError("--batch takes the 32 hex digits in a bronze row's _batch_id.")
    with warehouse.query(
        f"select * from bronze.load_audit where batch_id = '{batch_id}'"
    ) as reader:
        rows = reader.read_all().to_pylist()
    if not rows:
        raise F1StreamError(f"Batch {batch_id} is not in bronze.load_audit. Check F1STREAM_HOME.")
    entry = audit_entry(rows[0])
    header, entity = entry.header, catalogue[entry.header.entity]
    return {
        "batch": f"{batch_id}, a {header.kind} of {header}",
        "request": _request(settings, entity, header),
        "fetched": header.fetched_at,
        "topic": f"{entity.namespace}.{entity.name}, key {header.partition}",
        "archive": f"{settings.archive_place}/{rows[0]['archive_key']}",
        "sha256": header.content_hash,
        "loaded": entry.loaded_at,
        "table": f"bronze.{entity.name}",
        "rows": f"{header.row_count:,}, of which {entry.reject_count:,} rejected",
    }


def _request(settings: Settings, entity: Entity, header: Header) -> str:
    """Worked out from the batch and today's settings."""
    if settings.feed:
        return f"{entity.endpoint}, for {header.partition}"
    if entity.name == CORNERS:
        return f"GET {settings.circuits or '<circuits>'}/{header.partition.replace('-', '/')}"
    equals = {"year" if entity.name in CALENDAR_ENTITIES else "session_key": header.partition}
    filters = query_string(equals, entity.time_field, header.window)
    request = f"GET {settings.api_url}/{entity.endpoint}?{filters}"
    return request if header.kind is Kind.SNAPSHOT else f"some of {request}, by REST or MQTT"
