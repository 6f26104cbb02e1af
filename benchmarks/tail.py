"""The tail on a real race: how soon rows can be queried, and whether it slows with time."""

import gzip
import shutil

import msgspec

from benchmarks import tail_endurance, tail_latency
from benchmarks.harness import BENCHMARK_RACE, recordings, scratch

SCHEDULED_START = "2024-12-01T16:00"
# Long enough for a latency run at its speed.
OPENING_LAPS = ("2024-12-01T16:05", "2024-12-01T16:15")


def trimmed(folder, start, end="9999"):
    """The race with less telemetry, so that a tail joining then has none to catch up on."""
    shutil.copytree(recordings() / str(BENCHMARK_RACE), folder, copy_function=shutil.copyfile)
    dated = msgspec.defstruct("Dated", [("date", str)])
    for endpoint in ("car_data", "location", "intervals"):
        path = folder / f"{endpoint}.json.gz"
        payload = gzip.decompress(path.read_bytes())
        rows = msgspec.json.decode(payload, type=list[msgspec.Raw])
        dates = msgspec.json.decode(payload, type=list[dated])
        kept = [row for row, one in zip(rows, dates, strict=True) if start <= one.date < end]
        path.write_bytes(gzip.compress(msgspec.json.encode(kept), 0))
    return folder


if __name__ == "__main__":
    with scratch() as folder:
        tail_latency.main(trimmed(folder / "opening", *OPENING_LAPS), folder)
        tail_endurance.in_a_fresh_process(trimmed(folder / "race", SCHEDULED_START), folder)
