"""The unit of everything: one Kafka record, one archive object, one audit entry."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property

import msgspec
import zstandard

from schemas.entity import ENTITY_NAME
from schemas.errors import DamagedError
from schemas.window import Window, to_micros

# With its envelope, a batch of this size fits a Kafka broker's default 1 MiB record.
MAX_COMPRESSED_BYTES = 900_000
# Decoded, a payload of this size fits one BigQuery append.
MAX_SOURCE_BYTES = 12 * 2**20
# What any reader accepts.
MAX_PAYLOAD_BYTES = 64 * 2**20
MAX_ROWS = 1_000_000

PARTITION = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_BYTES_A_ROW = 64  # what Python adds to a row that is split off
_ROWS = msgspec.json.Decoder(list[msgspec.Raw])


class Kind(StrEnum):
    SNAPSHOT = "snapshot"  # every row of its window: replaces what was fetched earlier there
    DELTA = "delta"  # new or changed rows: removes nothing


@dataclass(frozen=True)
class Header:
    """All that is known of a batch without its payload. Bad fields raise ValueError."""

    entity: str
    partition: str
    kind: Kind
    window: Window
    fetched_at: datetime
    content_hash: str
    row_count: int

    def __post_init__(self) -> None:
        if not ENTITY_NAME.fullmatch(self.entity):
            raise ValueError(f"{self.entity[:80]!r} is not an entity name")
        if not PARTITION.fullmatch(self.partition):
            raise ValueError(f"partition {self.partition[:80]!r} is not made of a-z, 0-9 and -")
        if not _SHA256.fullmatch(self.content_hash):
            raise ValueError("the content hash is not a SHA-256")
        if not 0 <= self.row_count <= MAX_ROWS:
            raise ValueError(f"a batch holds 0 to {MAX_ROWS:,} rows")
        if self.fetched_at.tzinfo is None:
            raise ValueError("the fetch time needs a time zone")

    @cached_property
    def batch_id(self) -> str:
        """The same however often, and by whichever route, the batch is delivered."""
        times = (self.window.start, self.window.end, self.fetched_at)
        micros = [str(to_micros(time)) if time else "" for time in times]
        fields = [self.entity, self.partition, self.kind, *micros, self.content_hash]
        return hashlib.sha256("|".join(fields).encode()).hexdigest()[:32]

    @property
    def version(self) -> tuple[datetime, str]:
        """Orders batches. Load times and offsets order nothing."""
        return self.fetched_at, self.batch_id

    def __str__(self) -> str:
        return f"{self.entity} {self.partition} {self.window}"


@dataclass(frozen=True, slots=True)
class Batch:
    """Its methods are CPU work in proportion to the payload: call them off the event loop."""

    header: Header
    compressed: bytes
    _rows: list[msgspec.Raw] | None = field(default=None, init=False, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        payload: bytes,
        *,
        entity: str,
        partition: str,
        kind: Kind,
        window: Window,
        fetched_at: datetime,
        unpacked: bool = False,
    ) -> Batch:
        """Hash, count and compress a JSON array. Raises DamagedError for anything else."""
        rows = split_rows(payload)
        digest = hashlib.sha256(payload).hexdigest()
        header = Header(entity, partition, kind, window, fetched_at, digest, len(rows))
        # Copied, because zstandard leaves its result in a block as large as the payload.
        batch = cls(header, bytes(memoryview(zstandard.ZstdCompressor(level=1).compress(payload))))
        return batch._keeping(rows) if unpacked else batch

    def unpacked(self) -> Batch:
        """An equal batch that keeps its checked rows, so that no later stage repeats that work."""
        return self._keeping(self.rows())

    @property
    def held_bytes(self) -> int:
        """The memory that it takes."""
        if self._rows is None:
            return len(self.compressed)
        payload_bytes = zstandard.frame_content_size(self.compressed)  # -1 if it does not say
        rows_bytes = len(self._rows) * _BYTES_A_ROW
        return rows_bytes + (payload_bytes if payload_bytes >= 0 else MAX_PAYLOAD_BYTES)

    @property
    def is_oversized(self) -> bool:
        """Whether its source should cut it smaller."""
        payload_bytes = zstandard.frame_content_size(self.compressed)
        return len(self.compressed) > MAX_COMPRESSED_BYTES or payload_bytes > MAX_SOURCE_BYTES

    def payload(self) -> bytes:
        """The JSON array as it was fetched. Raises DamagedError unless its hash is right."""
        try:
            if zstandard.frame_content_size(self.compressed) > MAX_PAYLOAD_BYTES:
                raise DamagedError(f"its payload is over {MAX_PAYLOAD_BYTES >> 20} MiB")
            payload = zstandard.ZstdDecompressor().decompress(
                self.compressed, max_output_size=MAX_PAYLOAD_BYTES, allow_extra_data=False
            )
        except zstandard.ZstdError as error:
            raise DamagedError(f"its payload does not decompress ({error})") from error
        if hashlib.sha256(payload).hexdigest() != self.header.content_hash:
            raise DamagedError("its payload does not match its content hash")
        return payload

    def rows(self) -> list[msgspec.Raw]:
        """Each row's text, verbatim. Raises DamagedError unless hash and count are right."""
        if self._rows is not None:
            return self._rows
        rows = split_rows(self.payload())
        if len(rows) != self.header.row_count:
            raise DamagedError(f"it holds {len(rows)} rows, not {self.header.row_count}")
        return rows

    def _keeping(self, rows: list[msgspec.Raw]) -> Batch:
        batch = Batch(self.header, self.compressed)
        object.__setattr__(batch, "_rows", rows)
        return batch


def split_rows(payload: bytes) -> list[msgspec.Raw]:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise DamagedError(f"the payload is over {MAX_PAYLOAD_BYTES >> 20} MiB")
    # Each row costs memory here, so millions of tiny ones are refused before they are split.
    if len(payload) > MAX_SOURCE_BYTES and payload.count(b",") > MAX_SOURCE_BYTES // 2:
        raise DamagedError(f"the payload has over {MAX_SOURCE_BYTES // 2:,} values")
    try:
        rows = _ROWS.decode(payload)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise DamagedError(f"the payload is not a JSON array ({error})") from error
    if len(rows) > MAX_ROWS:
        raise DamagedError(f"the payload has over {MAX_ROWS:,} rows")
    return rows


def join_rows(rows: list[msgspec.Raw] | list[bytes]) -> bytes:
    return b"[" + b",".join(rows) + b"]"
