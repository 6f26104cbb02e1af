"""The `f1stream` program. Importing this must stay cheap: `--help` loads no data library."""

import importlib
import os
import sys

import typer

# Each is the function of that name in the module of that name, in the order that --help shows.
COMMANDS = [
    "demo",
    "sessions",
    "backfill",
    "tail",
    "replay",
    "sink",
    "live",
    "build",
    "schedule",
    "query",
    "report",
    "lineage",
    "validate",
    "status",
    "verify",
    "rehearse",
    "dbt",
]

app = typer.Typer(
    help="Stream Formula 1 data from OpenF1 into an archive and a warehouse.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so secrets
)
for name in COMMANDS:
    module = importlib.import_module(f"stream.cli.{name}")
    app.command(context_settings=getattr(module, "CONTEXT", None))(getattr(module, name))


def main() -> None:
    # Two costs that every command would pay for nothing: numpy's linear algebra starts a spinning
    # thread for each core, and httpx imports its own command line unless that import fails.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    app(prog_name="f1stream")
