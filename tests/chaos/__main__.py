"""Injects faults while traffic flows, and checks that no row is lost or doubled."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path

from tests.chaos.campaign import run_campaign
from tests.services.bigquery import BigQuery
from tests.services.kafka import Kafka
from tests.services.minio import MinIO

# Each deployment's servers, and its share of the faults.
DEPLOYMENTS = {
    "embedded": ({}, 6),
    "kafka": ({"kafka": Kafka, "minio": MinIO}, 10),
    "bigquery": ({"kafka": Kafka, "bigquery": BigQuery}, 4),
}
say = partial(print, flush=True)


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=200, help="how many must strike")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--on", choices=DEPLOYMENTS, action="append", help="by default, all")
    parser.add_argument(
        "--commit-first", action="store_true", help="break the sinks, to see the checker catch it"
    )
    return parser.parse_args()


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    for name in [name for name in os.environ if name.startswith(("F1STREAM_", "AWS_"))]:
        del os.environ[name]  # never anybody's real deployment
    if options.commit_first:
        os.environ["F1STREAM_TEST_COMMIT_FIRST"] = "1"
    chosen = {name: DEPLOYMENTS[name] for name in options.on or DEPLOYMENTS}
    shares = sum(share for _, share in chosen.values())
    struck, rows = Counter(), 0
    root = Path(tempfile.mkdtemp(prefix="f1stream-chaos-"))
    say(f"Seed {options.seed}. After a failure, logs and data stay in {root}.")
    for name, (kinds, share) in chosen.items():
        say(f"\n{name}")
        with chdir(root), ExitStack() as stack:
            folder = root / name
            servers = {key: stack.enter_context(kind(folder / key)) for key, kind in kinds.items()}
            faults = -(-options.faults * share // shares)
            report = run_campaign(folder, faults, options.seed, say=say, **servers)
        if report.violations:
            sys.exit("\n".join(report.violations))
        say(f"{report.struck.total()} faults struck, and every row is right.")
        struck, rows = struck + report.struck, rows + report.rows_compared
    say("", *(f"{count:4} {family}" for family, count in sorted(struck.items())), sep="\n")
    say(f"{struck.total():4} faults; {rows:,} rows compared; none lost or doubled.")
    shutil.rmtree(root)


if __name__ == "__main__":
    main()
