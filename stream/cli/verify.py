from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from stream.cli.running import Context


def verify(
    repair: Annotated[
        bool, typer.Option("--repair", help="Reload what is missing or damaged; retry rejects.")
    ] = False,
) -> None:
    """Prove that the archive, the audit and bronze agree. Exits 1 if they do not."""
    from contextlib import aclosing

    from schemas.errors import F1StreamError
    from stream.cli.running import run
    from stream.feed import how_to_fetch_again
    from stream.logs import printable
    from stream.operations.verify import Remedy, Verifier
    from stream.parts import open_archive, open_warehouse

    async def work(context: Context) -> None:
        settings, catalogue = context.settings, context.catalogue
        async with (
            aclosing(await open_archive(settings)) as archive,
            aclosing(await open_warehouse(settings, catalogue, context.clock)) as warehouse,
        ):
            advice = await how_to_fetch_again(settings, archive)
            verifier = Verifier(archive, warehouse, catalogue, advice)
            findings = await (verifier.repair() if repair else verifier.verify())
        for finding in findings:
            label = "warning" if finding.remedy is Remedy.NONE else "DIFFERENCE"
            print(printable(f"{label}: {finding.message}"))
        faults = [finding.remedy for finding in findings if finding.remedy is not Remedy.NONE]
        if faults:
            mendable = not repair and {*faults} != {Remedy.FETCH_AGAIN}
            raise F1StreamError(
                f"Differences found: {len(faults):,}. Batches still on their way count too."
                + (" `f1stream verify --repair` reloads from the archive." if mendable else "")
            )
        print(f"The archive, the audit and bronze agree on {verifier.batches:,} batches.")

    run(work)
