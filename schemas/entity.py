"""An entity is one kind of row. Its `.avsc` file is the only place that describes it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from schemas.errors import F1StreamError

ENTITY_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
FIELD_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
OPENF1_SCHEMAS = Path(__file__).parent / "openf1"


class Type(Enum):
    INTEGER = "integer"
    FLOAT = "float"
    BOOLEAN = "boolean"
    TEXT = "text"
    TIMESTAMP = "timestamp"
    # Arrays, objects and mixed types, stored as text: strings as they are, the rest as JSON.
    MIXED = "mixed"


PRIMITIVES = {
    "int": Type.INTEGER,
    "long": Type.INTEGER,
    "float": Type.FLOAT,
    "double": Type.FLOAT,
    "boolean": Type.BOOLEAN,
    "string": Type.TEXT,
}


@dataclass(frozen=True, eq=False)
class Entity:
    name: str
    namespace: str  # its topic is <namespace>.<name>
    doc: str
    endpoint: str  # where the source finds it
    fields: Mapping[str, Type]
    key: tuple[str, ...]  # empty when rows have no identity; it then takes snapshots only
    time_field: str | None  # the field that windows refer to
    partition_by_day: str | None
    cluster_by: tuple[str, ...]
    avro: Mapping[str, Any]

    @classmethod
    def from_avro(cls, schema: Mapping[str, Any]) -> Entity:
        entity = cls(
            name=schema["name"],
            namespace=schema["namespace"],
            doc=schema.get("doc", ""),
            endpoint=schema.get("endpoint", schema["name"]),
            fields={field["name"]: _column_type(field["type"]) for field in schema["fields"]},
            key=tuple(schema.get("key", ())),
            time_field=schema.get("time_field"),
            partition_by_day=schema.get("partition_by_day"),
            cluster_by=tuple(schema.get("cluster_by", ())),
            avro=schema,
        )
        entity._check()
        return entity

    def _check(self) -> None:
        # These names end up in SQL, paths and topics.
        for name in (self.name, self.namespace):
            if not ENTITY_NAME.fullmatch(name) or name in ("load_audit", "rejects"):
                raise ValueError(f"{name!r} is reserved, or is not a lower_case name")
        for name in self.fields:
            if not FIELD_NAME.fullmatch(name):
                raise ValueError(f"field {name!r} is not a letter and then letters, digits or _")
        for name in (*self.key, *self.cluster_by):
            if name not in self.fields:
                raise ValueError(f"{name!r} is not one of its fields")
        for time in {self.time_field, self.partition_by_day} - {"_loaded_at"}:
            if time and self.fields.get(time) is not Type.TIMESTAMP:
                raise ValueError(f"{time!r} is not one of its timestamp fields")


def _column_type(avro: Any) -> Type:
    branches = [one for one in (avro if isinstance(avro, list) else [avro]) if one != "null"]
    if len(branches) != 1:
        return Type.MIXED
    (only,) = branches
    if isinstance(only, str):
        return PRIMITIVES[only]
    if only.get("logicalType", "").startswith("timestamp-"):
        return Type.TIMESTAMP
    return PRIMITIVES.get(only["type"], Type.MIXED)


class Catalogue:
    """The entities of one feed. Iterating gives entities; indexing takes a name."""

    def __init__(self, folder: Path, entities: list[Entity]) -> None:
        self.folder = folder
        self._entities = {entity.name: entity for entity in entities}

    @classmethod
    def load(cls, folder: Path = OPENF1_SCHEMAS) -> Catalogue:
        entities = []
        for path in sorted(folder.glob("*.avsc")):
            try:
                entities.append(Entity.from_avro(json.loads(path.read_bytes())))
            except KeyError as error:
                raise F1StreamError(f"{path}: {error} is missing or not supported.") from error
            except (ValueError, TypeError) as error:
                raise F1StreamError(f"{path} is not a valid schema: {error}.") from error
        if not entities:
            raise F1StreamError(f"{folder} holds no .avsc file. Put one there for each entity.")
        return cls(folder, entities)

    def __iter__(self) -> Iterator[Entity]:
        return iter(self._entities.values())

    def __contains__(self, name: object) -> bool:
        return name in self._entities

    def require(self, names: Iterable[str]) -> None:
        """Raises unless it has them all."""
        for name in names:
            self[name]

    def __getitem__(self, name: str) -> Entity:
        if name not in self._entities:
            raise F1StreamError(
                f"There is no entity {name!r}; the known ones are {', '.join(self._entities)}. "
                "If it belongs to another feed, check F1STREAM_FEED and F1STREAM_HOME: two feeds "
                "cannot share storage. If it belongs to a newer f1stream, upgrade."
            )
        return self._entities[name]
