from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from stream.cli.running import Context


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


def query(
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One statement that only reads.")],
    output_format: Annotated[
        Format | None,
        typer.Option("--format", help="By default a table, or what --out's extension says."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write to this file.")
    ] = None,
) -> None:
    """Run read-only SQL on bronze, staging, silver and gold."""
    implied = out.suffix[1:].lower() if out else ""
    chosen = output_format or (Format(implied) if implied in list(Format) else Format.TABLE)
    if chosen is Format.PARQUET and out is None:
        raise typer.BadParameter("Parquet needs --out FILE.", param_hint="--format")

    from contextlib import aclosing

    from stream.cli.running import blocking, run
    from stream.exporting import export
    from stream.parts import open_warehouse

    async def work(context: Context) -> None:
        warehouse = await open_warehouse(context.settings, context.catalogue, context.clock)
        async with aclosing(warehouse):
            # On this thread, which has nothing else to do, so that Ctrl-C stops a long query.
            with blocking(), warehouse.query(sql) as reader:
                export(reader, chosen, out)

    run(work)
