"""Traps make a fault strike at a chosen point of the work, in whichever process gets there first.

A trap is a file. The process that manages to rename it has sprung it.
"""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.processes import wait_until


@dataclass(frozen=True)
class Trap:
    folder: Path
    name: str

    @classmethod
    def arm(cls, folder, point, action):
        trap = cls(folder, f"{point}~{action}~{uuid.uuid4().hex}")
        (folder / trap.name).touch()
        return trap

    @classmethod
    def spring(cls, folder, point, pid):
        """Yields each trap at `point` that this process wins."""
        for armed in sorted(folder.glob(f"{point}~*")):
            with suppress(FileNotFoundError):
                armed.rename(folder / f"sprung~{armed.name}~{pid}")
                yield cls(folder, armed.name)

    @property
    def action(self):
        return self.name.split("~")[1]

    @property
    def victim(self):
        """The id of the process that sprang it, or None."""
        sprung = next(self.folder.glob(f"sprung~{self.name}~*"), None)
        return sprung and int(sprung.name.rpartition("~")[2])

    def has_struck(self):
        return self.victim is not None

    def wait(self):
        return wait_until(lambda: self.victim, f"a process to reach {self.name}")

    def remove(self):
        """Also lets go of a process that it holds."""
        for path in self.folder.glob(f"*{self.name}*"):
            path.unlink(missing_ok=True)
