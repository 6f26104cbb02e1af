"""Checking a batch means unpacking it, which the warehouse would then do all over again."""

from dataclasses import dataclass

import msgspec
import zstandard

from schemas.batch import Batch

# Of payloads kept unpacked for one delivery. Beyond this, batches are unpacked twice.
_BUDGET_BYTES = 48 * 2**20
_BYTES_A_ROW = 64  # what Python adds


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class _Unpacked(Batch):
    checked_rows: list[msgspec.Raw]

    def rows(self) -> list[msgspec.Raw]:
        return self.checked_rows

    def __eq__(self, other: object) -> bool:
        return other == Batch(self.header, self.compressed)

    __hash__ = Batch.__hash__


class Checker:
    """One for each delivery."""

    def __init__(self) -> None:
        self._spare_bytes = _BUDGET_BYTES

    def checked(self, batch: Batch) -> Batch:
        """Raises DamagedError unless its hash and row count are right. Blocks."""
        rows = batch.rows()
        payload_bytes = zstandard.frame_content_size(batch.compressed)  # -1 if it does not say
        size = payload_bytes + len(rows) * _BYTES_A_ROW
        if payload_bytes < 0 or size > self._spare_bytes:
            return batch
        self._spare_bytes -= size
        return _Unpacked(batch.header, batch.compressed, rows)
