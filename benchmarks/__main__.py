"""`make bench` runs every benchmark; `make bench ARGS="backfill kafka"` runs those named."""

import compileall
import subprocess
import sys

from benchmarks.harness import ROOT

BENCHMARKS = ("backfill", "kafka", "bigquery", "tail", "builds", "live", "commands")

# An installed wheel has its bytecode, as the peers do. An editable install may never get any.
for package in ("f1stream", "loaders", "schemas", "stream"):
    compileall.compile_dir(ROOT / package, quiet=1)

failed = False
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n== {name}", flush=True)
    failed |= subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode != 0
sys.exit(failed)
