"""dlt's fastest path into DuckDB: replies parsed natively, and handed over as Arrow tables.

Usage: dlt_arrow.py API_URL REQUESTS_FILE. It keeps no raw archive.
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

api, requests_file = sys.argv[1:]
client = httpx.Client(timeout=60)


def tables(urls):
    for url in urls:
        response = client.get(f"{api}/{url}")
        if response.status_code == 404:
            continue
        response.raise_for_status()
        rows = msgspec.json.decode(response.content, type=list[msgspec.Raw])
        try:
            yield pyarrow.json.read_json(pa.BufferReader(b"\n".join(rows)))
        except pa.ArrowInvalid:  # a column of both numbers and text
            yield response.json()


by_endpoint = defaultdict(list)
for url in json.loads(Path(requests_file).read_text()):
    by_endpoint[url.partition("?")[0]].append(url)
resources = [
    dlt.resource(tables(urls), name=n, parallelized=True) for n, urls in by_endpoint.items()
]
pipeline = dlt.pipeline("peer", pipelines_dir="pipelines", destination="duckdb", dataset_name="raw")
pipeline.run(resources, loader_file_format="parquet")
