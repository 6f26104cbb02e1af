"""Runs throw-away services until interrupted, and prints the settings that use them."""

import argparse
import shlex
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.services.base import UnavailableError
from tests.services.bigquery import BigQuery
from tests.services.kafka import Kafka
from tests.services.minio import MinIO
from tests.services.mosquitto import Mosquitto

KINDS = {"kafka": Kafka, "minio": MinIO, "mosquitto": Mosquitto, "bigquery": BigQuery}
USUAL = ["kafka", "minio"]


def provision(names):
    """Whether all could be had."""
    missing = 0
    for name in names:
        try:
            KINDS[name].provision()
        except UnavailableError as error:
            missing += 1
            print(f"{name} is unavailable: {error}", file=sys.stderr)
    return not missing


def serve(names):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="f1stream-")))
        for name in names:
            for variable, value in (
                stack.enter_context(KINDS[name](folder / name)).settings().items()
            ):
                print(f"export {variable}={shlex.quote(value)}", flush=True)
        print("Running. Ctrl-C stops the services and deletes their data.", file=sys.stderr)
        signal.pause()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.services", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"of {', '.join(KINDS)}; by default {' '.join(USUAL)}"
    )
    parser.add_argument("--provision", action="store_true", help="install all, and start none")
    options = parser.parse_args()
    if unknown := set(options.names) - set(KINDS):
        parser.error(f"no such service: {', '.join(sorted(unknown))}")
    names = options.names or (KINDS if options.provision else USUAL)
    if not provision(names):
        sys.exit(1)
    if not options.provision:
        serve(names)


if __name__ == "__main__":
    main()
