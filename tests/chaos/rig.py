"""A running deployment: sources run again until they succeed, and dead workers are replaced."""

import asyncio
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing, contextmanager
from pathlib import Path
from unittest import mock

from schemas.entity import Catalogue
from stream.clock import SystemClock
from stream.parts import open_bus
from stream.settings import Settings
from tests.bus.support import IMPATIENT
from tests.chaos.proxy import FaultyProxy
from tests.chaos.traps import Trap
from tests.cluster.processes import DEADLINE_S, Command

GROUPS = ("archive", "warehouse")
CATALOGUE = Catalogue.load()
_SABOTEUR = [sys.executable, "-m", "tests.chaos.saboteur"]
_MOST_RUNS = 12


@contextmanager
def deployed(folder, api, *, kafka=None, minio=None, bigquery=None, extra=None):
    """A part with no server is the embedded one. Points this process's environment at them."""
    with ExitStack() as stack:
        rig = Rig(folder, api, kafka, minio, bigquery)
        env = api.env | {"F1STREAM_HOME": folder / "home", "F1STREAM_TEST_TRAPS": rig.traps}
        env["PYTHONPATH"] = Path(__file__).parents[2]
        if kafka:
            env |= kafka.isolated() | IMPATIENT
        if minio:
            rig.s3_proxy = stack.enter_context(FaultyProxy(minio.port))
            env |= minio.isolated() | {"AWS_ENDPOINT_URL": rig.s3_proxy.url}
        if bigquery:
            rig.bigquery_proxy = stack.enter_context(FaultyProxy(bigquery.port))
            endpoints = f"{rig.bigquery_proxy.url},{bigquery.grpc_address}"
            env |= bigquery.isolated() | {"F1STREAM_BIGQUERY_ENDPOINTS": endpoints}
        variables = {name: str(value) for name, value in (env | (extra or {})).items()}
        stack.enter_context(mock.patch.dict(os.environ, variables))
        yield stack.enter_context(rig)


class Rig:
    def __init__(self, folder, api, kafka, minio, bigquery):
        self.folder, self.api = folder, api
        self.kafka, self.minio, self.bigquery = kafka, minio, bigquery
        self.s3_proxy = self.bigquery_proxy = None
        self.traps = folder / "traps"
        self.traps.mkdir(parents=True)
        self.headcount = dict.fromkeys(GROUPS, 2 if kafka else 0)
        self.commands = []
        self.never_archived = set()  # sessions whose car_data was made to expire on the way
        self._sources = []
        self._threads = ThreadPoolExecutor()
        self._closing = threading.Event()
        self._lock = threading.RLock()

    def __enter__(self):
        self._supervisor = self._threads.submit(self._supervise)
        return self

    def __exit__(self, *_):
        with self._lock:
            self._closing.set()
        for command in self.commands:
            command.kill()
        self._threads.shutdown()
        (self.folder / "commands.log").write_text(self.output())

    def arm(self, point, action):
        return Trap.arm(self.traps, point, action)

    def start(self, *arguments, env=None):
        """Runs a source in the background, again and again until it exits with 0."""
        self._sources.append(self._threads.submit(self._until_success, arguments, env))

    def await_sources(self):
        while self._sources:
            self._sources.pop().result()

    def settle(self, groups=GROUPS):
        """Waits until the sources have succeeded and the sinks have committed all."""
        self.await_sources()
        if self.kafka:
            asyncio.run(_caught_up(groups))

    def run(self, *arguments, env=None):
        self.start(*arguments, env=env)
        self.settle()

    def workers(self, group):
        return [c for c in self.commands if c.arguments == ["sink", group] and c.is_running]

    def dismiss(self, group):
        """Lets the group's workers finish what they hold, and hires no more."""
        with self._lock:
            self.headcount[group] = 0
        while workers := self.workers(group):
            workers[0].process.terminate()
            workers[0].wait()

    def by_pid(self, pid):
        return next(c for c in reversed(self.commands) if c.process.pid == pid)

    def output(self):
        return "".join(
            f"$ {c.process.pid} {' '.join(c.arguments)}\n{c.output}" for c in self.commands
        )

    def mentions(self, text):
        return sum(command.output.count(text) for command in self.commands)

    def _launch(self, *arguments, env=None):
        with self._lock:
            if self._closing.is_set():
                raise RuntimeError("The rig is closing.")
            self.commands.append(Command(*arguments, env=env, program=_SABOTEUR, cwd=self.folder))
            return self.commands[-1]

    def _until_success(self, arguments, env):
        for _ in range(_MOST_RUNS):
            if (command := self._launch(*arguments, env=env)).wait() == 0:
                return
        raise AssertionError(f"{arguments} failed {_MOST_RUNS} times:\n{command.output}")

    def _supervise(self):
        while not self._closing.wait(0.1):
            for group in GROUPS:
                with self._lock:
                    if len(self.workers(group)) < self.headcount[group]:
                        self._launch("sink", group)


async def _caught_up(groups):
    bus = await open_bus(Settings.load(), CATALOGUE, SystemClock())
    async with aclosing(bus), asyncio.timeout(DEADLINE_S):
        for group in groups:
            while await bus.lag(group):
                await asyncio.sleep(0.2)
