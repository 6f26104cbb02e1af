from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from stream.cli.running import Context

CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True}


def dbt(arguments: typer.Context) -> None:
    """Run plain dbt against the warehouse: f1stream dbt source freshness."""
    from schemas.errors import F1StreamError
    from stream.building import open_builder
    from stream.cli.running import run

    async def work(context: Context) -> None:
        async with open_builder(context.settings, context.catalogue, context.clock) as builder:
            if code := await builder.run_plain_dbt(arguments.args):
                raise F1StreamError(f"dbt exited with {code}; its own output says why.")

    run(work)
