"""The peer for `benchmarks/kafka.py`: Quix Streams, one row a message, into Parquet.

It runs in a virtual environment of its own, and so imports nothing of ours.

    quix_rows.py produce BROKER FOLDER    sends FOLDER/<topic>.jsonl once a line arrives on stdin
    quix_rows.py consume BROKER FOLDER    writes FOLDER/parquet/*.parquet until it is stopped
"""

import os
import sys
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from quixstreams import Application
from quixstreams.models import TopicConfig
from quixstreams.sinks import BatchingSink

PARTITIONS = 2  # one of each topic for each consumer


class ParquetSink(BatchingSink):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def write(self, batch):
        scratch = self.folder / f"{uuid.uuid4().hex}.tmp"
        with scratch.open("wb") as file:
            pq.write_table(pa.Table.from_pylist([item.value for item in batch]), file)
            file.flush()
            os.fsync(file.fileno())
        scratch.rename(scratch.with_suffix(".parquet"))


def main(role, broker, folder):
    folder = Path(folder)
    app = Application(
        broker_address=broker,
        consumer_group="quix",
        auto_offset_reset="earliest",
        commit_interval=1,
        loglevel="WARNING",
        producer_extra_config={
            "linger.ms": 50,
            "compression.type": "lz4",
            "queue.buffering.max.messages": 2_000_000,
        },
    )
    config = TopicConfig(num_partitions=PARTITIONS, replication_factor=1)
    files = {app.topic(path.stem, config=config): path for path in folder.glob("*.jsonl")}
    if role == "consume":
        sink = ParquetSink(folder / "parquet")
        for topic in files:
            app.dataframe(topic).sink(sink)
        app.run()
        return
    rows = {topic.name: path.read_bytes().splitlines() for topic, path in files.items()}
    with app.get_producer() as producer:
        print("ready", flush=True)
        sys.stdin.readline()
        for topic, lines in rows.items():
            for number, line in enumerate(lines):
                producer.produce(topic, line, partition=number // 1000 % PARTITIONS)


if __name__ == "__main__":
    main(*sys.argv[1:])
