"""The `_extra` column: each row's fields that its schema does not know, as a JSON object."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from schemas.batch import join_rows
from schemas.entity import Entity

FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
# Every row gets a slot for each name, so a batch with more is cheaper to read row by row.
_MOST_NAMES = 32


def unknown_names(entity: Entity, rows: list[msgspec.Raw]) -> list[str]:
    """Those of the first and the last row, which is where a field that comes or goes shows."""
    names = {name for row in rows[:1] + rows[-1:] for name in FIELDS(row)} - entity.fields.keys()
    if len(names) > _MOST_NAMES:
        raise ValueError("too many unknown fields")
    return sorted(names)


def unknown_fields(entity: Entity, rows: list[msgspec.Raw], names: Sequence[str]) -> pa.Array:
    """Raises MsgspecError if any row has an unknown field that is not among `names`."""
    payload = compact(join_rows(rows))
    _picker((*entity.fields, *names), forbid_others=True).decode(payload)
    picked = _picker(tuple(names), forbid_others=False).decode(payload)
    texts = pa.array(msgspec.json.Encoder().encode_lines(picked).splitlines(), pa.string())
    return pc.if_else(pc.equal(texts, "{}"), None, texts)


def compact(json: msgspec.Raw | bytes) -> bytes:
    return msgspec.json.format(json, indent=-1)


@lru_cache(maxsize=128)
def _picker(names: tuple[str, ...], *, forbid_others: bool) -> msgspec.json.Decoder[list[object]]:
    slots = {f"field_{index}": name for index, name in enumerate(names)}
    fields = [(slot, msgspec.Raw, msgspec.UNSET) for slot in slots]
    row = msgspec.defstruct(
        "Row", fields, rename=slots, forbid_unknown_fields=forbid_others, gc=False
    )
    return msgspec.json.Decoder(list[row])  # type: ignore[valid-type]
