"""Faults that take several steps, most of them while a write is held in flight."""

import asyncio
import os
import shutil
import time

import httpx

from schemas import envelope
from stream.bus.kafka.settings import KafkaSettings
from tests.bus.outsider import Outsider
from tests.bus.support import batch
from tests.chaos.rig import CATALOGUE, GROUPS
from tests.cluster.processes import wait_until
from tests.support.rehearsal import Lateness, Playback


def frozen_until_replaced(turn, group):
    """It wakes with a delivery in hand that another worker has since written and committed."""
    rig = turn.rig
    trap = rig.arm(f"before {group}", "freeze")
    turn.backfill()
    sleeper = rig.by_pid(trap.wait())
    rig.settle()
    sleeper.resume()


def frozen_beside_its_twin(turn):
    rig = turn.rig
    trap = rig.arm("before warehouse", "hold")
    turn.backfill()
    trap.wait()
    twin = rig.arm("after warehouse", "hold")
    turn.backfill()
    twin.wait()
    trap.remove()
    twin.remove()


def workers_come_and_go(turn, group):
    rig = turn.rig
    trap = rig.arm(turn.random.choice([f"before {group}", f"after {group}"]), "hold")
    turn.backfill()
    busy = rig.by_pid(trap.wait())
    greetings = rig.mentions(f"The {group} sink is reading")
    rig.headcount[group] += 1
    wait_until(lambda: rig.mentions(f"The {group} sink is reading") > greetings, "a new worker")
    rig.headcount[group] -= 1
    time.sleep(turn.random.uniform(0.3, 1.5))
    busy.process.terminate()
    trap.remove()
    busy.wait()


def server_dies(turn, name):
    rig, server = turn.rig, getattr(turn.rig, name)
    points = {"kafka": "before send", "minio": "before archive", "bigquery": "before warehouse"}
    trap = rig.arm(points[name], "hold")
    turn.backfill()
    trap.wait()
    complaints = rig.mentions("Trying again")
    server.kill()
    try:
        trap.remove()
        time.sleep(KafkaSettings.load().timeout_s + 1 if name == "kafka" else 1)
        if name != "bigquery":  # whose client has patience of its own
            wait_until(lambda: rig.mentions("Trying again") > complaints, "the outage to be felt")
    finally:
        server.start()


def shutdown_while_the_broker_hangs(turn):
    rig = turn.rig
    trap = rig.arm("after warehouse", "hold")
    turn.backfill()
    worker = rig.by_pid(trap.wait())
    rig.kafka.pause()
    try:
        worker.process.terminate()
        trap.remove()
        worker.wait()
    finally:
        rig.kafka.resume()


def credentials_revoked(turn):
    rig = turn.rig
    trap = rig.arm("before archive", "hold")
    turn.backfill()
    worker = rig.by_pid(trap.wait())
    rig.await_sources()
    rig.s3_proxy.faults.extend(["403"] * 10_000)
    trap.remove()
    assert worker.wait() != 0
    rig.s3_proxy.faults.clear()


def table_dropped(turn):
    rig = turn.rig
    turn.backfill()
    rig.settle()
    if rig.bigquery:
        project = os.environ["F1STREAM_WAREHOUSE"].removeprefix("bigquery://")
        dataset = f"projects/{project}/datasets/{os.environ['F1STREAM_DATASET_PREFIX']}bronze"
        table = f"{rig.bigquery.rest_url}/bigquery/v2/{dataset}/tables/stints"
        httpx.delete(table, trust_env=False, timeout=60).raise_for_status()
    else:
        (table,) = (rig.folder / "home" / "warehouse").glob("**/bronze/stints")
        shutil.rmtree(table)
    turn.rewrite("stints", lambda index, row: row | {"tyre_age_at_start": 7})
    turn.backfill("--refresh")
    rig.settle()
    rig.run("verify", "--repair")


def dead_letter_write_fails(turn):
    trap = turn.rig.arm("before dead letter", turn.random.choice(["kill", "fail"]))
    _among_the_batches(turn, b"junk")
    return trap.has_struck


def largest_record_is_junk(turn):
    _among_the_batches(turn, turn.random.randbytes(1_048_400))


def envelope_from_the_future(turn):
    sound = envelope.encode(batch())
    _among_the_batches(turn, sound[:2] + turn.random.randbytes(8) + sound[10:])


def offsets_skip(turn):
    with_a_marker = Outsider(turn.rig.kafka).send_in_a_transaction
    _mid_backfill(turn, lambda: with_a_marker(_topic(), b"junk", str(turn.session).encode()))


def partitions_added(turn):
    outsider = Outsider(turn.rig.kafka)

    async def add():
        await outsider.add_partitions(
            _topic(), (await outsider.describe(_topic()))["partitions"] + 1
        )

    _mid_backfill(turn, add)


def offsets_expire(turn, group):
    rig = turn.rig
    usual = rig.headcount[group]
    rig.dismiss(group)
    turn.backfill()
    rig.settle(set(GROUPS) - {group})
    asyncio.run(Outsider(rig.kafka).expire_all(_topic()))
    reports = rig.mentions("fell out of retention")
    rig.headcount[group] = usual
    rig.settle()
    wait_until(lambda: rig.mentions("fell out of retention") > reports, "the loss to be told")
    if group == "archive":
        rig.never_archived.add(str(turn.session))
        turn.backfill("--refresh")
        rig.settle()
        rig.run("verify")
    else:
        turn.replay()


def topic_recreated(turn):
    rig = turn.rig
    trap = rig.arm("before warehouse", "hold")
    turn.backfill()
    trap.wait()
    rig.settle(["archive"])
    reports = rig.mentions("that the warehouse sink had yet to read")
    asyncio.run(Outsider(rig.kafka).delete(_topic()))
    turn.replay()  # fills the new topic while a worker holds offsets of the old one
    rig.await_sources()
    trap.remove()
    wait_until(
        lambda: rig.mentions("that the warehouse sink had yet to read") > reports, "a report"
    )


def lone_batch_then_silence(turn):
    turn.backfill()
    turn.rig.settle()
    _correct_a_lap(turn)
    turn.backfill("--refresh")


def tail_killed_between_publishes(turn):
    """Cars share their timestamps, some rows come late, and laps are revised."""
    rig, rehearsal = turn.rig, turn.rig.api.rehearsal
    late = Lateness(share=0.1, seed=turn.session)
    rehearsal.play(Playback(speed=100, session_key=turn.session, skip_s=0, lateness=late))
    turn.has_begun = True
    rig.start("tail", "--session", turn.session, "--quiet-for", 300, "--no-build", env=rig.api.env)
    wait_until(lambda: len(rehearsal.requests()) > 60, "the tail to be under way")
    trap = rig.arm("after publish", "kill")
    rig.await_sources()
    rehearsal.stop_playing()
    return trap.has_struck


def corrections_while_the_clock_jumps(turn):
    """A correction fetched by a clock that is behind must still win."""
    turn.backfill(env={"F1STREAM_TEST_CLOCK_SHIFT_H": turn.random.choice([0, 48])})
    turn.rig.settle()
    _correct_a_lap(turn)
    turn.backfill("--refresh", env={"F1STREAM_TEST_CLOCK_SHIFT_H": -3})


def replayed_twice_beside_a_refresh(turn):
    turn.backfill()
    turn.rig.settle()
    _correct_a_lap(turn)
    turn.replay()
    turn.backfill("--refresh")
    turn.replay()


def compaction_killed(turn):
    turn.backfill()
    turn.rig.settle()
    trap = turn.rig.arm("compaction", "kill")
    _correct_a_lap(turn)
    turn.backfill("--refresh")
    return trap.has_struck


def _correct_a_lap(turn):
    def correct(index, lap):
        return lap | {"lap_duration": round(lap["lap_duration"] + 0.001, 3)} if index == 50 else lap

    turn.rewrite("laps", correct)


def _topic():
    return KafkaSettings.load().topic(CATALOGUE["car_data"])


def _mid_backfill(turn, meddle):
    trap = turn.rig.arm("after send", "hold")
    turn.backfill()
    trap.wait()
    asyncio.run(meddle())
    trap.remove()


def _among_the_batches(turn, record):
    outsider = Outsider(turn.rig.kafka)
    _mid_backfill(turn, lambda: outsider.send(_topic(), [record], key=str(turn.session).encode()))
    turn.rig.settle()
    letters = asyncio.run(outsider.read(f"{KafkaSettings.load().prefix}f1.dead-letters"))
    assert record in [letter.value for letter in letters], "a bad record was not kept"
