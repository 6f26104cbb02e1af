from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from stream.cli.running import Context


def schedule(
    once: Annotated[
        bool, typer.Option("--once", help="Run what is due and exit, for cron.")
    ] = False,
) -> None:
    """Catch up, re-check and build on a timetable."""
    import asyncio

    from schemas.errors import F1StreamError
    from stream.building import open_builder
    from stream.cli.running import log, on_stop_signal, run
    from stream.schedule.jobs import Jobs
    from stream.schedule.journal import Outcome
    from stream.schedule.scheduler import Scheduler
    from stream.schedule.timetable import ScheduleSettings

    async def run_once(scheduler: Scheduler) -> None:
        runs = await scheduler.run_due()
        if runs is None:
            log.info("Another process is running the schedule's jobs.")
        elif failed := [run.job for run in runs if run.outcome is Outcome.FAILED]:
            raise F1StreamError(f"Failed: {', '.join(failed)}. A later run tries again.")

    async def run_until_stopped(scheduler: Scheduler) -> None:
        running = asyncio.create_task(scheduler.run_for_ever())
        on_stop_signal(running.cancel)  # a job cut short is run again on the next start
        await asyncio.wait([running])
        if not running.cancelled():
            running.result()

    async def work(context: Context) -> None:
        settings, catalogue, clock = context.settings, context.catalogue, context.clock
        timetable = ScheduleSettings.load()
        async with open_builder(settings, catalogue, clock) as builder:
            jobs = Jobs(settings, timetable, catalogue, clock, builder).by_name()
            scheduler = Scheduler(settings, timetable, jobs, clock)
            if not once:
                crons = ", ".join(f"{job} '{at}'" for job, at in timetable.crons(settings).items())
                log.info("Running %s, in %s.", crons or "no job", timetable.timezone)
            await (run_once if once else run_until_stopped)(scheduler)

    run(work, monitored=not once)
