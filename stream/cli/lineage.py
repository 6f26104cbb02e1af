from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from stream.cli.running import Context


def lineage(
    model: Annotated[str | None, typer.Argument(help="Only what leads to and from this.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write a browsable page.")
    ] = None,
    batch: Annotated[
        str | None, typer.Option(metavar="ID", help="Trace a row's _batch_id to its request.")
    ] = None,
) -> None:
    """Show the way from endpoint to topic to bronze to gold."""
    if batch and (model or out):
        raise typer.BadParameter("it goes without a model and without --out.", param_hint="--batch")

    from contextlib import aclosing

    from loaders.build import Builder
    from stream.cli.running import blocking, log, run
    from stream.feed import project_of
    from stream.logs import printable
    from stream.operations.lineage import Lineage
    from stream.operations.provenance import trace
    from stream.parts import open_warehouse

    async def work(context: Context) -> None:
        settings, catalogue = context.settings, context.catalogue
        async with aclosing(await open_warehouse(settings, catalogue, context.clock)) as warehouse:
            if batch:
                with blocking():
                    for name, value in trace(settings, catalogue, warehouse, batch).items():
                        print(printable(f"{name:9}{value}"))
                return
            project = project_of(settings, catalogue)
            async with aclosing(Builder(project, warehouse, settings.home)) as builder:
                prefix = warehouse.dbt_environment()["F1STREAM_DATASET_PREFIX"]
                graph = Lineage.read(await builder.manifest(), catalogue, prefix)
        chosen = graph.find(model) if model else None
        graph = graph.around(chosen) if chosen else graph
        if out:
            graph.write_page(out, chosen)
            log.info("Wrote %s.", out)
        else:
            print(printable("\n".join(graph.lines())))

    run(work)
