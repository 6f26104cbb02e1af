"""dlt's fastest path into DuckDB: Arrow tables, from resources that run in parallel.

Usage: dlt_arrow.py API_URL REQUESTS_FILE plain|tuned. Plain makes each table from
`response.json()`; tuned has Arrow parse the reply. Both leave dates as text, and keep no archive.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import dlt
import httpx
import msgspec
import pyarrow as pa
import pyarrow.json

api, requests_file, way = sys.argv[1:]
client = httpx.Client(timeout=60)


def tuned(response):
    rows = msgspec.json.decode(response.content, type=list[msgspec.Raw])
    return pyarrow.json.read_json(pa.BufferReader(b"\n".join(rows)))


def tables(urls):
    for url in urls:
        response = client.get(f"{api}/{url}")
        if response.status_code == 404:
            continue
        response.raise_for_status()
        try:
            yield tuned(response) if way == "tuned" else pa.Table.from_pylist(response.json())
        except pa.ArrowException:  # a column of both numbers and text
            yield response.json()


by_endpoint = defaultdict(list)
for url in json.loads(Path(requests_file).read_text()):
    by_endpoint[url.partition("?")[0]].append(url)
resources = [
    dlt.resource(tables(urls), name=n, parallelized=True) for n, urls in by_endpoint.items()
]
pipeline = dlt.pipeline("peer", pipelines_dir="pipelines", destination="duckdb", dataset_name="raw")
pipeline.run(resources, loader_file_format="parquet")
