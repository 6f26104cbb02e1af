"""The f1stream program, with the points at which traps can spring."""

import asyncio
import os
import random
import resource
import signal
import threading
from datetime import timedelta
from functools import wraps
from pathlib import Path

import stream.sink
from loaders.archive import Archive
from loaders.warehouse.local import datafiles
from schemas.errors import F1StreamError, TransientError
from stream.cli.app import main
from stream.clock import SystemClock
from tests.chaos.traps import Trap

FOLDER = Path(os.environ["F1STREAM_TEST_TRAPS"])
_DISK_FULL_FOR_S = 1.5


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def later(seconds, call, *arguments):
    timer = threading.Timer(seconds, call, arguments)
    timer.daemon = True
    timer.start()


async def reach(point, write_half=None):
    for trap in Trap.spring(FOLDER, point, os.getpid()):
        match trap.action:
            case "kill":
                die()
            case "kill soon":
                later(random.uniform(0, 0.05), die)
            case "kill after half":
                await write_half()
                die()
            case "freeze":
                os.kill(os.getpid(), signal.SIGSTOP)
            case "hold":
                while trap.has_struck():
                    await asyncio.sleep(0.05)
            case "fail":
                raise F1StreamError("An injected failure.")
            case "blip":
                raise TransientError("An injected outage.")
            case "reset":
                raise ConnectionResetError("An injected reset.")
            case "fill disk":  # the kernel then refuses every write to a file
                before = resource.getrlimit(resource.RLIMIT_FSIZE)
                resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
                later(_DISK_FULL_FOR_S, resource.setrlimit, resource.RLIMIT_FSIZE, before)
            case unknown:
                raise ValueError(unknown)


def surround(owner, method, name):
    """Adds the points `before <name>` and `after <name>`."""
    original = getattr(owner, method)

    @wraps(original)
    async def surrounded(self, first, *rest, **options):
        await reach(f"before {name}", lambda: original(self, first[: (len(first) + 1) // 2]))
        outcome = await original(self, first, *rest, **options)
        await reach(f"after {name}")
        return outcome

    setattr(owner, method, surrounded)


def add_compaction_point():
    retire = datafiles.retire

    def retire_or_die(*arguments):
        retire(*arguments)  # inside the transaction that swaps old files for new
        for _ in Trap.spring(FOLDER, "compaction", os.getpid()):
            die()

    datafiles.retire = retire_or_die


def shift_clock(shift):
    now = SystemClock.now
    SystemClock.now = lambda self: now(self) + shift


async def drain_committing_first(subscription, sink):
    """The mistake that the checker must catch."""
    async for delivery in subscription:
        await delivery.commit()
        await sink.write(delivery.batches)


def sabotage():
    if os.environ.get("F1STREAM_TEST_COMMIT_FIRST"):
        stream.sink.drain = drain_committing_first
    from stream.pipeline import Pipeline

    shift_clock(timedelta(hours=float(os.environ.get("F1STREAM_TEST_CLOCK_SHIFT_H", 0))))
    surround(Archive, "write", "archive")
    surround(stream.sink.Tidying, "write", "warehouse")
    surround(Pipeline, "publish", "publish")
    add_compaction_point()
    if os.environ.get("F1STREAM_BUS"):
        from aiokafka import AIOKafkaProducer

        from stream.bus.kafka.dead_letters import Screen

        surround(AIOKafkaProducer, "send_and_wait", "send")
        surround(Screen, "_bury", "dead letter")


if __name__ == "__main__":
    sabotage()
    main()
