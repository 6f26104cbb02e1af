"""Bronze as a dbt source, written from the `.avsc` files so that keys are stated once."""

import json

from schemas.entity import Catalogue, Entity, Type

_HEAD = """\
# Generated from the .avsc files by `make sources`. Edit those, not this.
sources:
  - name: bronze
    schema: "{{ env_var('F1STREAM_DATASET_PREFIX', '') }}bronze"
    config:
      loaded_at_field: _loaded_at
      # Long enough for a summer break; it only ever warns.
      freshness: {warn_after: {count: 35, period: day}}
    tables:
      - name: load_audit
        description: One row for each batch ever loaded.
        config: {loaded_at_field: loaded_at}
      - name: rejects
        description: Rows that could not be decoded, each with its text and the reason.
        config: {loaded_at_field: loaded_at, freshness: null}
"""


def sources_yaml(catalogue: Catalogue) -> str:
    return _HEAD + "".join(map(_table, catalogue))


def _table(entity: Entity) -> str:
    meta = {"key": entity.key, "time_field": entity.time_field}
    # BigQuery cannot partition a window by a float, so the macros must know of such a key.
    floats = [
        {"name": n, "data_type": "float"} for n in entity.key if entity.fields[n] is Type.FLOAT
    ]
    return (
        f"      - name: {entity.name}\n"
        f"        description: {json.dumps(entity.doc)}\n"
        f"        config:\n          meta: {json.dumps(meta)}\n"
    ) + (f"        columns: {json.dumps(floats)}\n" if floats else "")
