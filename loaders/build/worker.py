"""The dbt process: a line of JSON in, a run of dbt, a line of JSON out. `runner.py` starts it."""

import gc
import json
import os
import queue
import sys
import threading
from typing import Any

_QUIET = ["--log-level", "none", "--log-level-file", "info", "--no-use-colors-file"]
_BUILDS_A_RELATION = ("model", "seed", "snapshot")


class Worker:
    def __init__(self) -> None:
        self._manifest: Any = None
        self._parsed_as: str | None = None

    def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        from dbt.cli.main import dbtRunner

        scope = request["scope"]
        os.environ["F1STREAM_BUILD_SCOPE"] = "" if scope is None else json.dumps(scope)
        options = [*_QUIET, "--vars", json.dumps(request["variables"])]
        if request["parsed_as"] is None:
            return _reply(dbtRunner().invoke([*request["arguments"], *options]))
        if request["parsed_as"] != self._parsed_as:
            parsed = dbtRunner().invoke(["parse", "--no-write-json", *options])
            if not parsed.success:
                return _reply(parsed)
            self._manifest, self._parsed_as = parsed.result, request["parsed_as"]
            gc.freeze()
        try:
            return _reply(dbtRunner(self._manifest).invoke([*request["arguments"], *options]))
        finally:
            _release_duckdb()


def _reply(outcome: Any) -> dict[str, Any]:
    results = getattr(outcome.result, "results", [])
    errors = [str(outcome.exception)] if outcome.exception else []
    errors += [f"{r.node.name}: {r.message}" for r in results if r.status in ("error", "fail")]
    if not outcome.success and not errors:
        errors = ["it gave no reason"]
    built = [
        {
            "schema": node.schema,
            "name": node.alias,
            "is_view": node.config.materialized == "view",
            "partition_column": node.config.meta.get("partition_column")
            if node.config.materialized == "by_partition"
            else None,
        }
        for node in (result.node for result in results)
        if node.resource_type in _BUILDS_A_RELATION and node.config.materialized != "ephemeral"
    ]
    return {"errors": errors, "built": built}


def _release_duckdb() -> None:
    """dbt-duckdb would keep its file open, and its view of bronze, until the process ends."""
    if connections := sys.modules.get("dbt.adapters.duckdb.connections"):
        manager = connections.DuckDBConnectionManager
        if manager._ENV is not None:
            manager._ENV.close()
        manager.close_all_connections()


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever dbt prints must not pass for a reply
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            requests.put(line)
        os._exit(0)  # our parent has gone: do not hold the database against the next build

    threading.Thread(target=listen, daemon=True).start()
    gc.set_threshold(100_000)  # dbt makes millions of objects that live as long as it does
    worker = Worker()
    while True:
        print(json.dumps(worker.handle(json.loads(requests.get()))), file=replies, flush=True)


if __name__ == "__main__":
    main()
