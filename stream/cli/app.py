"""The `f1stream` program. Importing this must stay cheap: `--help` loads no data library."""

import importlib

import typer

from stream.cli.tuning import tune_process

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
    tune_process()
    app(prog_name="f1stream")
