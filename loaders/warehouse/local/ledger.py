"""The local warehouse's record of what it holds: a SQLite file beside immutable Parquet files.

A batch is loaded exactly when the transaction that audits it and lists its file commits. SQLite
lets many processes do that, and in WAL mode its readers and writers never wait for each other.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from schemas.errors import F1StreamError, TransientError

FORMAT = 1
_BUSY_TIMEOUT_S = 30


class Ledger:
    """Blocks. Safe to share between threads. Nothing is created until the first write."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / "ledger.sqlite"
        self._turn = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def exists(self) -> bool:
        return self._path.exists()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the ledger."""
        with self._turn, self._translating_errors():
            db = self._connect() if self.exists() else _create(":memory:")
            with db:
                db.execute("begin")
                yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends. Keep it short: it is exclusive."""
        with self._turn, self._translating_errors():
            self.create()
            with self._connect() as db:
                db.execute("begin immediate")
                yield db

    def select(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with self.reading() as db:
            return db.execute(sql, parameters).fetchall()

    def create(self) -> None:
        if self.exists():
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".create.lock"):
            if not self.exists():
                # Under another name first, so that a crash never leaves half a ledger.
                scratch = self.folder / ".new.sqlite"
                for leftover in self.folder.glob(f"{scratch.name}*"):
                    leftover.unlink()
                for orphan in self.folder.glob(f"{self._path.name}-*"):
                    orphan.unlink()
                _create(scratch).close()
                scratch.replace(self._path)

    def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            uri = self._path.absolute().as_uri()
            # Reading in WAL mode needs its side files, which a read-only folder cannot be given.
            if not os.access(self.folder, os.W_OK) and not Path(f"{self._path}-wal").exists():
                uri += "?immutable=1"
            db = _open(uri, uri=True)
            (found,) = db.execute("pragma user_version").fetchone()
            if found == 0:
                raise sqlite3.DatabaseError("it is empty")
            if found > FORMAT:
                raise F1StreamError(
                    f"The warehouse in {self.folder} has format {found}, and this f1stream "
                    f"reads up to {FORMAT}. Upgrade f1stream."
                )
            db.execute("pragma synchronous = full")
            self._connection = db
        return self._connection

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise TransientError("Another process is holding the warehouse.") from error
            raise F1StreamError(
                f"Cannot use {self._path}: {error}. Check its permissions and the disk's space."
            ) from error
        except sqlite3.DatabaseError as error:
            raise F1StreamError(
                f"{self._path} is damaged: {error}. Move {self.folder} aside, then "
                "run `f1stream replay` to rebuild it from the archive."
            ) from error


def get_state(db: sqlite3.Connection, name: str, default: Any) -> Any:
    row = db.execute("select value from state where name = ?", (name,)).fetchone()
    return row[0] if row else default


def set_state(db: sqlite3.Connection, name: str, value: str | int) -> None:
    db.execute("insert or replace into state values (?, ?)", (name, value))


def _open(database: str | Path, *, uri: bool = False) -> sqlite3.Connection:
    db = sqlite3.connect(
        database, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=uri
    )
    db.row_factory = sqlite3.Row
    return db


def _create(database: str | Path) -> sqlite3.Connection:
    db = _open(database)
    tables = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
    db.executescript(f"begin; {tables} pragma user_version = {FORMAT}; commit;")
    db.execute("pragma journal_mode = wal")
    return db
