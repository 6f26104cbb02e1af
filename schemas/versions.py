"""Which batches still matter. Whole batches only: the rule for single rows is in SQL."""

from collections import defaultdict
from collections.abc import Iterable

from schemas.batch import Header, Kind
from schemas.window import Window


def superseded(headers: Iterable[Header]) -> set[str]:
    """The ids of batches whose whole window is covered by later snapshots among `headers`."""
    later_snapshots: dict[tuple[str, str], set[Window]] = defaultdict(set)
    covered = set()
    for header in sorted(set(headers), key=lambda header: header.version, reverse=True):
        windows = later_snapshots[header.entity, header.partition]
        if header.window.is_covered_by(windows):
            covered.add(header.batch_id)
        elif header.kind is Kind.SNAPSHOT:
            windows.add(header.window)
    return covered


def surviving(headers: Iterable[Header]) -> list[Header]:
    """The batches that can hold a current row, oldest first."""
    distinct = set(headers)
    gone = superseded(distinct)
    kept = (header for header in distinct if header.batch_id not in gone)
    return sorted(kept, key=lambda header: header.version)
