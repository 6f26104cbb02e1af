"""The `f1stream` program. Importing this must stay cheap: `--help` loads no data library."""

import importlib.util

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
    if not importlib.util.find_spec(f"stream.cli.{name}"):  # TEMPORARY
        continue
    module = importlib.import_module(f"stream.cli.{name}")
    app.command(context_settings=getattr(module, "CONTEXT", None))(getattr(module, name))


def main() -> None:
    app(prog_name="f1stream")
