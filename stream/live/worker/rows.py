"""Batches as single rows, for other people's consumers. Delivery is at least once."""

import asyncio
import io
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import fastavro
import msgspec
import pyarrow as pa
from aiokafka.partitioner import DefaultPartitioner
from fastavro.schema import fingerprint, to_parsing_canonical_form

from schemas.batch import Batch
from schemas.decoding import decode
from schemas.entity import Catalogue, Entity, Type
from schemas.errors import DamagedError
from schemas.window import EPOCH
from stream.bus.kafka import RUN_ID_HEADER, KafkaBus
from stream.bus.kafka.cluster import Cluster
from stream.bus.kafka.producer import Producer
from stream.live.state import Arrival

log = logging.getLogger(__name__)

_SINGLE_OBJECT = b"\xc3\x01"
_DRIVER_FIELDS = ("driver_number", "overtaking_driver_number")

Record = tuple[bytes, bytes]  # key and value
Headers = Sequence[tuple[str, bytes]]


class RowFanOut(Producer):
    def __init__(self, cluster: Cluster, bus: KafkaBus, catalogue: Catalogue) -> None:
        prefix = cluster.settings.prefix
        self._catalogue = catalogue
        self._topics = {one.name: f"{prefix}{one.namespace}.rows.{one.name}" for one in catalogue}
        super().__init__(cluster, lambda: bus.create_topics(self._topics.values()))

    async def publish(self, arrivals: Iterable[Arrival]) -> None:
        """Returns once every row is durable. Each driver's keep the order in which they came."""
        for batch, run_id in arrivals:
            header = batch.header
            if header.entity not in self._catalogue:
                continue
            try:
                records = await asyncio.to_thread(records_of, self._catalogue[header.entity], batch)
            except DamagedError as error:
                log.warning("No rows are sent of %s: %s.", header, error)
                continue
            headers = [
                ("fetched_at", header.fetched_at.isoformat(timespec="microseconds").encode()),
                *([(RUN_ID_HEADER, run_id.encode())] if run_id else []),
            ]
            topic = self._topics[header.entity]
            await self.cluster.persist(partial(self._send_all, topic, records, headers))

    async def _send_all(self, topic: str, records: list[Record], headers: Headers) -> None:
        async def send(partition: int, builders: list[Any]) -> None:
            for builder in builders:
                await (await producer.send_batch(builder, topic, partition=partition))

        async with self._use() as producer:
            partitions = sorted(await producer.partitions_for(topic))
            packed = await asyncio.to_thread(_pack, producer, partitions, records, headers)
            await asyncio.gather(*(send(*one) for one in packed.items()))


def records_of(entity: Entity, batch: Batch) -> list[Record]:
    """Blocks. Rows that bronze would reject, or that the schema cannot hold, are left out."""
    schema, prefix = _avro(entity)
    driver_field = next((name for name in _DRIVER_FIELDS if name in entity.fields), "")
    records = []
    for row in _rows(entity, batch):
        value = io.BytesIO()
        value.write(prefix)
        try:
            fastavro.schemaless_writer(value, schema, row)
        except (ValueError, TypeError, OverflowError):
            continue
        driver = row.get(driver_field)
        key = batch.header.partition if driver is None else str(driver)
        records.append((key.encode(), value.getvalue()))
    if left_out := batch.header.row_count - len(records):
        log.warning("%d rows of %s do not fit the schema and are not sent.", left_out, batch.header)
    return records


@cache
def _avro(entity: Entity) -> tuple[Any, bytes]:
    schema = fastavro.parse_schema(dict(entity.avro))
    digest = fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")
    return schema, _SINGLE_OBJECT + bytes.fromhex(digest)


def _rows(entity: Entity, batch: Batch) -> Iterator[dict[str, Any]]:
    table = decode(entity, batch, EPOCH).table
    columns = {
        name: table[name].cast(pa.int64()) if type_ is Type.TIMESTAMP else table[name]
        for name, type_ in entity.fields.items()
    }
    rows = pa.table(columns).to_pylist()
    mixed = [name for name, type_ in entity.fields.items() if type_ is Type.MIXED]
    if not mixed:
        yield from rows
        return
    # Bronze holds these as text, while Avro has the types that they came in.
    originals = batch.rows()
    for row, index in zip(rows, table["_row"].to_pylist(), strict=True):
        try:
            original = msgspec.json.decode(originals[index])
        except (msgspec.MsgspecError, RecursionError):
            continue
        yield row | {name: original.get(name) for name in mixed}


def _pack(
    producer: Any, partitions: list[int], records: list[Record], headers: Headers
) -> dict[int, list[Any]]:
    """Whole Kafka batches, built off the event loop, since `send` would need it for every row."""
    choose = DefaultPartitioner()
    partition_of = {key: choose(key, partitions, partitions) for key in {key for key, _ in records}}
    packed: dict[int, list[Any]] = defaultdict(lambda: [producer.create_batch()])
    for key, value in records:
        builders = packed[partition_of[key]]
        while builders[-1].append(timestamp=None, key=key, value=value, headers=headers) is None:
            builders.append(producer.create_batch())
    return packed
