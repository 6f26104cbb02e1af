from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stream.cli.running import Context


def validate() -> None:
    """Check the settings, each service and the dbt project, changing no data."""
    from schemas.errors import F1StreamError
    from stream.cli.running import run
    from stream.logs import printable
    from stream.operations.validate import Validator

    async def work(context: Context) -> None:
        failed = []
        async for result in Validator(context.settings, context.catalogue, context.clock).results():
            verdict = "ok" if result.passed else "FAILED"
            print(printable(f"{verdict:7}{result.check:10}{result.detail}"), flush=True)
            if not result.passed:
                failed.append(result.check)
        if failed:
            raise F1StreamError(f"Failed: {', '.join(failed)}. Each line says how to mend it.")

    run(work)
