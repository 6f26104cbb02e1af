"""Noticing records that a group will never see. Kafka's clients step over them in silence."""

import logging

from aiokafka import TopicPartition

from stream import metrics
from stream.bus import ARCHIVE_GROUP
from stream.bus.kafka.progress import Observer, Offsets

log = logging.getLogger(__name__)


class Gaps:
    def __init__(self, group: str, observer: Observer) -> None:
        self._observer = observer
        self._group = group
        self._committed: Offsets = {}
        self.found = 0

    @property
    def remedy(self) -> str:
        if self._group == ARCHIVE_GROUP:
            return "Fetch the data again with `f1stream backfill --refresh` for those sessions."
        return "Load the data from the archive with `f1stream replay`."

    async def explain(self, partition: TopicPartition, expected: int, actual: int) -> None:
        """Call when reading goes on from `actual`, and not from `expected`."""
        place = f"{partition.topic} partition {partition.partition}"
        if actual < expected:
            self._report(f"{place} went back from offset {expected} to {actual}: it lost records.")
        # Otherwise the offsets between never held a batch, as with a transaction's marker.
        elif (beginning := (await self._observer.beginnings()).get(partition, 0)) > expected:
            self._report(
                f"Offsets {expected} to {min(beginning, actual) - 1} of {place} fell out of "
                f"retention before the {self._group} sink had them."
            )

    def shows_a_deletion(self, committed: Offsets) -> bool:
        """Kafka drops a deleted topic's commits: our only sign, if its name is taken again."""
        topics = sorted(
            {partition.topic for partition in self._committed.keys() - committed.keys()}
        )
        self._committed = dict(committed)
        if topics:
            self._report(
                f"{', '.join(topics)} was deleted, with any batches that the {self._group} sink "
                "had yet to read."
            )
        return bool(topics)

    def _report(self, loss: str) -> None:
        self.found += 1
        metrics.OFFSET_GAPS.labels(self._group).inc()
        log.error("%s %s", loss, self.remedy)
