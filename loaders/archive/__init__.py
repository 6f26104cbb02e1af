"""The archive: every batch ever fetched, never changed and never deleted."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

from loaders.archive.keys import FORMAT, header_of, key_of, refuse_newer_formats
from schemas.batch import Batch, Header
from schemas.errors import DamagedError

_PUTS_AT_ONCE = 8


class ObjectStore(Protocol):
    """Keys use `/`. An unreachable store raises; it never looks empty."""

    async def put_if_absent(self, key: str, data: bytes) -> None:
        """Returns once the object is durable. Nobody ever sees part of it."""

    async def get(self, key: str) -> bytes | None:
        """None if there is no such object."""

    async def keys(self, prefix: str) -> list[str]:
        """Every key under `prefix`, which ends with `/`, at any depth."""

    async def folders(self, prefix: str) -> list[str]:
        """The names one level under `prefix`, which is empty or ends with `/`."""

    async def check(self) -> None:
        """Raises, saying how to mend it, unless we may list and write. Changes no data."""

    async def aclose(self) -> None: ...


class Archive:
    def __init__(self, store: ObjectStore) -> None:
        self.store = store
        self._puts = asyncio.Semaphore(_PUTS_AT_ONCE)
        self._format_checked = False

    async def write(self, batches: Sequence[Batch]) -> None:
        """Returns once all are durable. Writing a batch again changes nothing."""
        await self._check_format()
        outcomes = await asyncio.gather(*map(self._put, batches), return_exceptions=True)
        for outcome in outcomes:
            if outcome is not None:
                raise outcome

    async def read(self, header: Header, *, unpacked: bool = False) -> Batch:
        """Raises DamagedError, naming the object, unless it is there and matches its hash."""
        key = key_of(header)
        data = await self.store.get(key)
        try:
            if data is None:
                raise DamagedError("it is missing")
            batch = Batch(header, data)
            if unpacked:
                return await asyncio.to_thread(batch.unpacked)
            await asyncio.to_thread(batch.payload)
        except DamagedError as error:
            raise DamagedError(f"Archive object {key} is damaged: {error}.") from error
        return batch

    async def partitions(self) -> list[str]:
        await self._check_format()
        return sorted(await self.store.folders(f"{FORMAT}/"))

    async def headers(self, partition: str) -> list[Header]:
        """The partition's batches, oldest first, from a listing alone."""
        await self._check_format()
        keys = await self.store.keys(f"{FORMAT}/{partition}/")
        return await asyncio.to_thread(_oldest_first, keys)

    async def aclose(self) -> None:
        await self.store.aclose()

    async def _put(self, batch: Batch) -> None:
        async with self._puts:
            await self.store.put_if_absent(key_of(batch.header), batch.compressed)

    async def _check_format(self) -> None:
        if not self._format_checked:
            refuse_newer_formats(await self.store.folders(""))
            self._format_checked = True


def _oldest_first(keys: list[str]) -> list[Header]:
    return sorted(filter(None, map(header_of, keys)), key=lambda header: header.version)
