"""`make bench` runs every benchmark; `make bench ARGS="backfill kafka"` runs those named."""

import subprocess
import sys

BENCHMARKS = ("backfill", "kafka", "bigquery", "tail", "builds", "live", "commands")

failed = False
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n== {name}", flush=True)
    failed |= subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode != 0
sys.exit(failed)
