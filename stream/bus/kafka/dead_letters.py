"""Records that are not sound batches are kept whole on a topic of their own, with the reason."""

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence

from aiokafka import ConsumerRecord

from schemas import envelope
from schemas.batch import Batch
from schemas.errors import DamagedError, F1StreamError
from stream import metrics
from stream.bus.kafka.producer import Producer

log = logging.getLogger(__name__)

# So many in a row are no accident: something else writes to our topics, or a newer f1stream does.
LONGEST_RUN = 20
# Room for the largest record of a default broker, and our headers.
MAX_RECORD_BYTES = 2**21
# Checking a batch unpacks it. So much of a delivery stays that way, for the sink.
_UNPACKED_BYTES = 48 * 2**20


class Screen:
    def __init__(
        self, group: str, entities: Mapping[str, str], topic: str, producer: Producer
    ) -> None:
        """`entities` is each topic's entity, and `topic` is where dead letters go."""
        self._group = group
        self._entities = entities
        self._topic = topic
        self._producer = producer
        self._run = 0
        self._longest_run = 0

    async def sound_batches(self, records: Sequence[ConsumerRecord]) -> list[Batch]:
        """Returns once the other records are safely on the dead-letter topic."""
        outcomes = await asyncio.to_thread(lambda: list(self._open(records)))
        for record, outcome in zip(records, outcomes, strict=True):
            if isinstance(outcome, Batch):
                self._run = 0
            else:
                await self._bury(record, outcome)
        return [outcome for outcome in outcomes if isinstance(outcome, Batch)]

    def refuse_a_run(self) -> None:
        if self._longest_run >= LONGEST_RUN:
            raise F1StreamError(
                f"The {self._group} sink stopped after {self._longest_run} bad records in a row. "
                f"They are on {self._topic}, with the reasons. Stop whatever writes them, or "
                "upgrade f1stream if a newer one does; then start the sink again."
            )

    def _open(self, records: Sequence[ConsumerRecord]) -> Iterator[Batch | str]:
        """Each record's batch, or the reason why there is none."""
        held_bytes = 0
        for record in records:
            try:
                batch = envelope.decode(record.value or b"")
                if batch.header.entity != self._entities[record.topic]:
                    raise DamagedError(
                        f"it holds {batch.header.entity}, which belongs on another topic"
                    )
                unpacked = batch.unpacked()
            except DamagedError as error:
                yield str(error)
            else:
                held_bytes += unpacked.held_bytes
                yield unpacked if held_bytes <= _UNPACKED_BYTES else batch

    async def _bury(self, record: ConsumerRecord, reason: str) -> None:
        origin = f"{record.topic}/{record.partition}/{record.offset}"
        notes = {"f1stream.reason": reason, "f1stream.origin": origin, "f1stream.sink": self._group}
        headers = [*record.headers, *((name, note.encode()) for name, note in notes.items())]
        await self._producer.send(self._topic, record.key, record.value, headers)
        self._run += 1
        self._longest_run = max(self._longest_run, self._run)
        metrics.DEAD_LETTERS.inc()
        log.warning("Record %s went to %s: %s.", origin, self._topic, reason)
