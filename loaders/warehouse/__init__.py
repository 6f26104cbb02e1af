"""The warehouse: bronze and its audit, and the place where dbt builds on them."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from schemas.batch import Batch, Header

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, slots=True)
class AuditEntry:
    header: Header
    reject_count: int
    loaded_at: datetime


@dataclass(frozen=True, slots=True)
class Tally:
    """The audit of one entity in one partition, in brief."""

    entity: str
    partition: str
    batches: int
    rows: int
    rejects: int
    digest: str  # changes whenever a batch is loaded or reloaded, in whatever order


@dataclass(frozen=True, slots=True)
class Census:
    """What bronze really holds, counted from the rows and not from the audit."""

    rows: Mapping[str, int]  # by batch id
    rejects: Mapping[str, int]  # by batch id
    faults: Sequence[str]  # what could not be read: a dropped table, a truncated file


@dataclass(frozen=True, slots=True)
class Relation:
    """A model or seed that dbt has just built."""

    schema: str
    name: str
    is_view: bool
    partition_column: str | None  # set when only the build's scope was rewritten


class Warehouse(Protocol):
    """Opening one creates whatever tables are missing. Any number may be open at once.

    An outage raises TransientError, and what retrying cannot mend raises F1StreamError.
    Neither ever rejects a row.
    """

    async def write(self, batches: Sequence[Batch]) -> None:
        """Returns once each batch is durable, audited and queryable. Audited ones are skipped.

        May be called again after any failure, and from several tasks at once.
        """

    async def tidy(self) -> None:
        """Housekeeping: drop superseded batches, merge small files. No result depends on it.

        Called after every write, so it must cost nothing when there is nothing to do.
        """

    async def audit(self, partition: str) -> list[AuditEntry]: ...

    async def tallies(self) -> list[Tally]: ...

    async def census(self) -> Census:
        """Reads every bronze table, for `verify`."""

    async def reload(self, batches: Sequence[Batch]) -> None:
        """For `verify --repair`: replace whatever is held of these batches, audited or not."""

    async def discard(self, batch_ids: Sequence[str]) -> None:
        """For `verify --repair`: remove these batches' rows, rejects and audit entries."""

    def query(self, sql: str) -> AbstractContextManager[pa.RecordBatchReader]:
        """Runs one read-only statement, in which tables are `bronze.x`, `gold.y`. Blocks."""

    def dbt_environment(self) -> Mapping[str, str]:
        """The variables that point `dbt/profiles.yml` at this warehouse."""

    async def last_build(self) -> str | None:
        """The record last given to `record_build`, or None if the built tables are gone."""

    async def record_build(self, record: str) -> None: ...

    async def publish(
        self, built: Sequence[Relation], scope: Sequence[int | str] | None, *, whole: bool
    ) -> None:
        """Shows readers what dbt built, where dbt builds out of their sight.

        `scope` is the partition values that were rebuilt, or None for all. If `whole`, the build
        ran every model, so relations that it does not name are no longer in the project.
        """

    async def check(self) -> None:
        """Raises, saying how to mend it, unless we may read and write. Changes no data."""

    async def aclose(self) -> None: ...
