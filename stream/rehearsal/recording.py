"""One session's rows, an endpoint at a time, each read when it is first asked for."""

import gzip
import threading
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from schemas.errors import F1StreamError, UsageError
from stream.rehearsal.rows import Rows

CIRCUITS = "circuits"  # not of OpenF1: one row, the corner service's reply for this circuit
_SUFFIXES = (".json.gz", ".json")


class Recording:
    """The first row of `sessions` says which session this is. Safe to share between threads."""

    def __init__(self, readers: Mapping[str, Callable[[], Rows]], origin: str) -> None:
        self._readers = readers
        self._read: dict[str, Rows] = {}
        self._lock = threading.Lock()
        self.session: dict[str, Any] = next(iter(self.rows("sessions").objects()), {})
        if not all(type(self.session.get(key)) is int for key in ("session_key", "meeting_key")):
            raise F1StreamError(
                f"{origin} has no sessions row with a session_key and a meeting_key. "
                "Save the API's reply to sessions?session_key=KEY there as sessions.json."
            )
        self.session_key: int = self.session["session_key"]
        self.meeting_key: int = self.session["meeting_key"]

    @classmethod
    def of(cls, endpoints: Mapping[str, bytes | list[Any]]) -> Recording:
        """From each endpoint's JSON array, as text or as Python values."""
        readers = {name: partial(rows_from, rows) for name, rows in endpoints.items()}
        return cls(readers, "The recording")

    @property
    def endpoints(self) -> list[str]:
        return list(self._readers)

    def rows(self, endpoint: str) -> Rows:
        """Empty for an endpoint that nobody recorded. The first call can take a second."""
        if endpoint not in self._readers:
            return Rows()
        if endpoint not in self._read:
            with self._lock:
                if endpoint not in self._read:
                    self._read[endpoint] = self._readers[endpoint]()
        return self._read[endpoint]

    def replacing(self, endpoint: str, rows: bytes | list[Any]) -> Recording:
        kept = {name: partial(self.rows, name) for name in self._readers}
        return Recording(kept | {endpoint: partial(rows_from, rows)}, "The recording")

    def rekeyed(self, session_key: int, meeting_key: int) -> Recording:
        """The same session again under other keys, at no cost in memory."""
        keys = {"session_key": session_key, "meeting_key": meeting_key}

        def read(endpoint: str) -> Rows:
            return self.rows(endpoint).rekeyed(keys)

        return Recording({name: partial(read, name) for name in self._readers}, "The recording")


def rows_from(rows: bytes | list[Any]) -> Rows:
    return Rows(rows) if isinstance(rows, bytes) else Rows.of(rows)


def read_folders(folders: Iterable[Path]) -> list[Recording]:
    """Each folder holds one session's `<endpoint>.json[.gz]` files, or folders that do."""
    recordings = []
    for folder in folders:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder. Name a folder of recordings, or none.")
        places = [folder] if "sessions" in _files(folder) else sorted(folder.iterdir())
        found = {place: files for place in places if "sessions" in (files := _files(place))}
        if not found:
            raise UsageError(
                f"There is no sessions.json or sessions.json.gz in {folder} or in a folder "
                "just under it. A recording is a folder with one such file for each endpoint."
            )
        for place, files in found.items():
            readers = {name: partial(_read_file, path) for name, path in files.items()}
            recordings.append(Recording(readers, str(place)))
    return recordings


def _files(folder: Path) -> dict[str, Path]:
    return {
        path.name.removesuffix(suffix): path
        for suffix in _SUFFIXES
        for path in folder.glob(f"[a-z]*{suffix}")
    }


def _read_file(path: Path) -> Rows:
    try:
        data = path.read_bytes()
        text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode("utf-8-sig")
        return Rows(text.encode())
    except (
        OSError,
        EOFError,
        zlib.error,
        UnicodeError,
        msgspec.MsgspecError,
        RecursionError,
    ) as error:
        raise F1StreamError(
            f"{path} cannot be read as a JSON array in UTF-8 ({error}). Mend or remove it."
        ) from error
