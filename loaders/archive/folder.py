"""An object store in a local folder."""

import asyncio
import os
from pathlib import Path

from loaders.files import durably, try_writing_in


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    async def put_if_absent(self, key: str, data: bytes) -> None:
        await asyncio.to_thread(_put, self._root / key, data)

    async def get(self, key: str) -> bytes | None:
        try:
            return await asyncio.to_thread((self._root / key).read_bytes)
        except FileNotFoundError:
            return None

    async def keys(self, prefix: str) -> list[str]:
        return await asyncio.to_thread(self._keys, prefix)

    async def folders(self, prefix: str) -> list[str]:
        return await asyncio.to_thread(lambda: self._list(prefix)[1])

    async def check(self) -> None:
        await self.folders("")
        await asyncio.to_thread(try_writing_in, self._root)

    async def aclose(self) -> None:
        pass

    def _keys(self, prefix: str) -> list[str]:
        files, folders = self._list(prefix)
        nested = (key for folder in folders for key in self._keys(f"{prefix}{folder}/"))
        return [*(prefix + name for name in files), *nested]

    def _list(self, prefix: str) -> tuple[list[str], list[str]]:
        # Not `glob`, which passes over a folder that it may not read.
        try:
            with os.scandir(self._root / prefix) as scan:
                entries = [entry for entry in scan if not entry.name.startswith(".")]
        except FileNotFoundError:
            return [], []
        return [e.name for e in entries if e.is_file()], [e.name for e in entries if e.is_dir()]


def _put(path: Path, data: bytes) -> None:
    # Writers that race for one key hold the same payload, since its hash is in the key.
    if not path.exists():
        with durably(path) as scratch:
            scratch.write_bytes(data)
