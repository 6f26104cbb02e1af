"""One turn of the campaign: a session that nobody has fetched yet, and the faults that it meets."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from tests.chaos.checker import served
from tests.chaos.rig import Rig


@dataclass
class Turn:
    rig: Rig
    session: int
    random: random.Random
    has_begun: bool = False

    def backfill(self, *options, env=None):
        """Starts it; `rig.settle` waits for it."""
        self.has_begun = True
        self.rig.start("backfill", "--session", self.session, "--no-build", *options, env=env)

    def replay(self):
        self.rig.start("replay", "--session", self.session, "--no-build")

    def rewrite(self, endpoint, change):
        """From now on the API serves `change(index, row)` for each row."""
        rows = served(self.rig.api, endpoint, self.session)
        assert rows, f"the generated race has no {endpoint}"
        changed = [change(index, row) for index, row in enumerate(rows)]
        self.rig.api.rehearsal.replace(self.session, endpoint, changed)


@dataclass(frozen=True)
class Fault:
    """`inject(turn)` may return a function that later says whether the fault really struck."""

    family: str
    name: str
    inject: Callable[[Turn], Callable[[], bool] | None]
    needs: tuple[str, ...] = ()  # of kafka, minio and bigquery; or of these with `no ` before
    conducts: bool = False  # it starts the turn's traffic itself, so a turn has only one such

    def suits(self, rig):
        return all(
            bool(getattr(rig, need.removeprefix("no "))) != need.startswith("no ")
            for need in self.needs
        )
