"""A warm dlt pipeline, run once for each reply: parsed natively, and appended as an Arrow table.

Usage: dlt_replies.py FOLDER, which holds <number>-<entity>.json. Prints the seconds that each run
took. It keeps no raw archive, and does not drop the rows that overlapping replies repeat.
"""

import sys
import time
from pathlib import Path

import dlt
import msgspec
import pyarrow as pa
import pyarrow.json

pipeline = dlt.pipeline("peer", pipelines_dir="pipelines", destination="duckdb", dataset_name="raw")


def load(entity, reply):
    rows = msgspec.json.decode(reply, type=list[msgspec.Raw])
    try:
        data = pyarrow.json.read_json(pa.BufferReader(b"\n".join(rows)))
    except pa.ArrowInvalid:  # a column of both numbers and text
        data = msgspec.json.decode(reply)
    pipeline.run(data, table_name=entity, loader_file_format="parquet")


paths = sorted(Path(sys.argv[1]).glob("*.json"))
replies = [(path.stem.partition("-")[2], path.read_bytes()) for path in paths]
for entity, reply in dict(replies).items():  # so that no timed run creates a table
    load(entity, reply)
for entity, reply in replies:
    started = time.perf_counter()
    load(entity, reply)
    print(time.perf_counter() - started)
