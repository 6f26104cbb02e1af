"""Bronze as a dbt source, written from the `.avsc` files so that keys are stated once."""

import json

from schemas.entity import Catalogue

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
    return _HEAD + "".join(
        f"      - name: {entity.name}\n"
        f"        description: {json.dumps(entity.doc)}\n"
        "        config:\n"
        f"          meta: {json.dumps({'key': entity.key, 'time_field': entity.time_field})}\n"
        for entity in catalogue
    )
