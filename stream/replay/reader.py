"""Reading the archive so that a damaged object costs that object alone."""

import logging

from loaders.archive import Archive
from schemas.batch import Batch, Header
from schemas.errors import DamagedError, F1StreamError
from schemas.versions import surviving
from stream.clock import Clock
from stream.retry import retrying

log = logging.getLogger(__name__)


class Reader:
    def __init__(self, archive: Archive, clock: Clock) -> None:
        self._archive = archive
        self._clock = clock
        self._damaged: set[Header] = set()

    async def headers(self, partition: str) -> list[Header]:
        """Oldest first."""
        return await retrying(lambda: self._archive.headers(partition), self._clock)

    async def read(self, header: Header, *, unpacked: bool = False) -> Batch | None:
        """None for a damaged object, which is named in the log."""
        try:
            return await retrying(
                lambda: self._archive.read(header, unpacked=unpacked), self._clock
            )
        except DamagedError as error:
            if header not in self._damaged:
                log.error("%s", error)
            self._damaged.add(header)
            return None

    async def latest(self, partition: str, entity: str) -> list[Batch]:
        """The sound batches that can hold a current row of a small entity, oldest first."""
        headers = surviving(h for h in await self.headers(partition) if h.entity == entity)
        return [batch for header in headers if (batch := await self.read(header))]

    def refuse_damage(self) -> None:
        if self._damaged:
            raise F1StreamError(
                f"Replayed all but the damaged objects named above ({len(self._damaged)}). "
                "`f1stream verify` says how to fetch them again."
            )
