"""A whole race at the paid limits, on a virtual clock: does its end cost more than its start?

The rehearsal answers from another process, so that CPU and memory here are the tail's alone.
"""

import asyncio
import multiprocessing
import statistics
import time
from contextlib import aclosing, suppress
from datetime import datetime, timedelta
from types import SimpleNamespace

import psutil

from benchmarks.harness import BENCHMARK_RACE, against_target
from schemas.entity import Catalogue
from stream.parts import open_warehouse
from stream.settings import Settings
from stream.tail.running import Options, run_tail
from stream.tasks import task_group
from tests.support.clock import VirtualClock
from tests.support.rehearsal import IN_PROCESS_URL, Playback, RehearsalTransport, rehearsal_of

SPAWN = multiprocessing.get_context("spawn")
START, LIGHTS_OUT, FLAG = (
    datetime.fromisoformat(f"2024-12-01T{time}Z") for time in ("16:00:00", "16:03:33", "17:34:38")
)
MINUTES = 3  # at each end, since housekeeping makes single minutes uneven
QUERY = "select driver_number, max(speed), avg(throttle), count(*) from bronze.car_data group by 1"


def answer_requests(race, pipe):
    now = START
    rehearsal = rehearsal_of(race, clock=SimpleNamespace(now=lambda: now), tier="paid")
    rehearsal.play(Playback(1, BENCHMARK_RACE))
    with suppress(EOFError):  # the tail has ended
        while True:
            now, request = pipe.recv()
            pipe.send(rehearsal.answer(request))


async def cost_of_a_minute(clock, start):
    await clock.sleep_until(start)
    began = time.process_time()
    await clock.sleep(60 * MINUTES)
    return (time.process_time() - began) / MINUTES, psutil.Process().memory_info().rss / 2**20


async def query_seconds(settings, catalogue, clock):
    seconds = []
    async with aclosing(await open_warehouse(settings, catalogue, clock)) as warehouse:
        for _ in range(11):
            began = time.perf_counter()
            with warehouse.query(QUERY) as reader:
                reader.read_all()
            seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


async def endure(pipe, folder):
    clock, catalogue = VirtualClock(START), Catalogue.load()
    credentials = {"api_username": "benchmark", "api_password": "benchmark"}
    settings = Settings.model_construct(home=folder / "endurance", api_url=IN_PROCESS_URL)
    settings = Settings(_env_file=None, **(dict(settings) | credentials))

    def answer(request):
        pipe.send((clock.now(), request))
        return pipe.recv()

    transport = RehearsalTransport(SimpleNamespace(answer=answer, clock=clock))
    options = Options(str(BENCHMARK_RACE), quiet_for_s=30, build=False)
    async with task_group() as tasks:
        tasks.create_task(run_tail(settings, catalogue, clock, options, transport=transport))
        first = await cost_of_a_minute(clock, LIGHTS_OUT)
        last = await cost_of_a_minute(clock, FLAG - timedelta(minutes=MINUTES))
        late_s = await query_seconds(settings, catalogue, clock)
    settled_s = await query_seconds(settings, catalogue, clock)
    for name, (cpu_s, mb) in {"first": first, "last": last}.items():
        print(f"  {f'a minute of the race, {name}':44} {cpu_s:6.2f} s CPU  {mb:5.0f} MB")
    for name, seconds in {"at the flag": late_s, "after settling": settled_s}.items():
        print(f"  {f'a bronze query {name}':44} {seconds * 1e3:6.0f} ms")
    against_target("CPU, last minute over first", last[0] / first[0], at_most=1.25)
    against_target("memory, last minute over first", last[1] / first[1], at_most=1.25)
    against_target("bronze query, at the flag over settled", late_s / settled_s, at_most=2)


def main(race, folder):
    ours, theirs = SPAWN.Pipe()
    SPAWN.Process(target=answer_requests, args=(race, theirs), daemon=True).start()
    asyncio.run(endure(ours, folder))


def in_a_fresh_process(race, folder):
    process = SPAWN.Process(target=main, args=(race, folder))
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(process.exitcode)
