"""The floor: two threads that fetch, hash, compress, parse and write the telemetry, and no more.

Usage: bare_script.py API_URL REQUESTS_FILE. Nothing is audited, synced, checked or retried.
"""

import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import msgspec
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
import zstandard

api, requests_file = sys.argv[1:]
client = httpx.Client(timeout=60)


def land(url):
    response = client.get(f"{api}/{url}")
    if response.status_code == 404:
        return
    payload = response.raise_for_status().content
    name = hashlib.sha256(payload).hexdigest()
    Path(f"{name}.json.zst").write_bytes(zstandard.compress(payload, 1))
    lines = b"\n".join(msgspec.json.decode(payload, type=list[msgspec.Raw]))
    one_thread = pyarrow.json.ReadOptions(use_threads=False)
    pq.write_table(pyarrow.json.read_json(pa.BufferReader(lines), one_thread), f"{name}.parquet")


urls = json.loads(Path(requests_file).read_text())
with ThreadPoolExecutor(2) as threads:
    list(threads.map(land, [url for url in urls if url.startswith(("car_data", "location"))]))
