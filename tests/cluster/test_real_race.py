"""A real race through Kafka and MinIO, with two workers a sink and everything going wrong."""

import asyncio
from contextlib import aclosing

import pytest

from stream.parts import open_archive
from stream.settings import Settings
from tests.chaos.rig import GROUPS, deployed
from tests.cluster.processes import Command, wait_until
from tests.cluster.tables import bronze_of
from tests.support.rehearsal import serving

pytestmark = pytest.mark.slow
QATAR = 9655
BACKFILL = ["backfill", "--session", QATAR, "--no-build"]
OF_THE_FETCH = ("_batch_id", "_fetched_at", "batch_id", "fetched_at", "archive_key")


async def archived_ids():
    async with aclosing(await open_archive(Settings.load())) as archive:
        listings = [await archive.headers(partition) for partition in await archive.partitions()]
        batches = [await archive.read(header) for listing in listings for header in listing]
    return sorted(batch.header.batch_id for batch in batches)


def test_bronze_equals_the_embedded_runs(recordings, kafka, minio, tmp_path):
    with serving(recordings / str(QATAR)) as api:
        Command(*BACKFILL, env=api.env | {"F1STREAM_HOME": "embedded"}).finish()
        api.rehearsal.forget_requests()

        slowly = {"F1STREAM_API_RATE": "6/s", "F1STREAM_KAFKA_PARTITIONS": 2}
        with deployed(tmp_path / "cluster", api, kafka=kafka, minio=minio, extra=slowly) as rig:
            wait_until(lambda: rig.mentions("sink is reading") == 4, "the workers")
            rig.start(*BACKFILL)
            wait_until(lambda: len(api.rehearsal.requests()) > 20, "the race to be flowing")
            kills = [
                rig.arm("after warehouse", "kill"),
                rig.arm("before archive", "kill after half"),
            ]
            freezes = [rig.arm(f"before {group}", "freeze") for group in GROUPS]
            # One batch stays in the source's hands, so that the servers too fail with work to do.
            sending = rig.arm("before send", "hold")
            source = rig.by_pid(sending.wait())
            sleepers = [rig.by_pid(trap.wait()) for trap in freezes]
            rig.headcount = dict.fromkeys(GROUPS, 3)
            wait_until(lambda: all(trap.has_struck() for trap in kills), "two workers to die")

            writing = rig.arm("before archive", "hold")
            kafka.kill()
            sending.remove()
            kafka.start()

            writing.wait()
            minio.kill()
            writing.remove()
            wait_until(lambda: rig.mentions("is unreachable"), "the outage to be felt")
            minio.start()

            rig.settle()  # so others have taken over from the sleepers
            for sleeper in sleepers:
                sleeper.resume()
            rig.headcount = dict.fromkeys(GROUPS, 0)
            for sleeper in sleepers:
                sleeper.stop()
            assert source.wait() == 0
            archived = asyncio.run(archived_ids())

    home = tmp_path / "cluster" / "home"
    assert bronze_of(home, OF_THE_FETCH) == bronze_of(tmp_path / "embedded", OF_THE_FETCH)
    audit = bronze_of(home)["load_audit"]
    assert archived == sorted(audit["batch_id"].to_pylist())
    assert sum(audit["row_count"].to_pylist()) > 1_400_000
