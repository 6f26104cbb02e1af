"""What the tail reads of a row: when it happened, which row it is, and what it says."""

from collections.abc import Hashable
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

import msgspec

from schemas.entity import Entity, Type

_OBJECT = msgspec.json.Decoder(dict[str, Any])
_UNHASHABLE = {list, dict}
_SANE_YEARS = range(1000, 9999)  # so that no arithmetic on a time overflows


class Row(NamedTuple):
    text: bytes  # exactly as it came
    fields: dict[str, Any]  # empty if it is not a JSON object: the warehouse then rejects it
    time: datetime | None


def read_row(entity: Entity, text: bytes) -> Row:
    try:
        fields = _OBJECT.decode(text)
    except msgspec.MsgspecError, ValueError, RecursionError:
        fields = {}
    return Row(text, fields, time_of(fields.get(entity.time_field or "")))


def key_of(entity: Entity, row: Row) -> Hashable:
    """The same over REST and over MQTT. A row with no usable key is known by its text."""
    key = _to_the_millisecond(row.time), *map(row.fields.get, _undated_key(entity))
    if entity.time_field not in entity.key:
        key = key[1:]
    return key if row.fields and _UNHASHABLE.isdisjoint(map(type, key)) else row.text


def values_of(entity: Entity, row: Row) -> dict[str, Any]:
    """Equal for rows that differ only in spelling: field order, 15.0, a time's zone, `_id`."""
    return {
        name: _to_the_millisecond(time_of(value)) or value
        if entity.fields.get(name) is Type.TIMESTAMP
        else value
        for name, value in row.fields.items()
        if value is not None and not name.startswith("_")
    }


def time_of(value: object) -> datetime | None:
    return _parse_time(value) if isinstance(value, str) else None


@lru_cache(maxsize=1024)  # all cars share each sample time
def _parse_time(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    if moment.year not in _SANE_YEARS:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


@lru_cache(maxsize=1024)
def _to_the_millisecond(moment: datetime | None) -> datetime | None:
    # MQTT can show microseconds that the database behind REST drops.
    return moment and moment.replace(microsecond=moment.microsecond // 1000 * 1000)


@cache
def _undated_key(entity: Entity) -> list[str]:
    return [name for name in entity.key if name != entity.time_field]
