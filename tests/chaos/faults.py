"""Every fault that the campaign knows, by family."""

import base64
from functools import partial

from tests.chaos import scenarios
from tests.chaos.checker import SPOILED
from tests.chaos.rig import GROUPS
from tests.chaos.turn import Fault
from tests.support.rehearsal import Fault as ApiFault

KAFKA = ("kafka",)


def trap(family, point, action, needs=()):
    return Fault(
        family, f"{action} {point}", lambda turn: turn.rig.arm(point, action).has_struck, needs
    )


def spoiled_calls(family, server, answer):
    def inject(turn):
        waiting = getattr(
            turn.rig, {"minio": "s3_proxy", "bigquery": "bigquery_proxy"}[server]
        ).faults
        # Some calls get through first, so that each kind of call has its turn.
        waiting.extend([None] * turn.random.randrange(12) + [answer] * turn.random.randint(1, 5))
        return lambda: not waiting

    return Fault(family, f"{answer} from {server}", inject, (server,))


def api_error(kind):
    def inject(turn):
        rehearsal = turn.rig.api.rehearsal
        rehearsal.inject(ApiFault(kind, times=2, after=turn.random.randrange(20)))
        return lambda: any(request.fault == kind for request in rehearsal.requests())

    return Fault("errors on each call", f"{kind} from the API", inject)


def changed_rows(family, name, endpoint, change):
    return Fault(family, name, lambda turn: turn.rewrite(endpoint, partial(change, turn.random)))


def conducted(family, scenario, *arguments, needs=()):
    name = " ".join([scenario.__name__.replace("_", " "), *(f"({one})" for one in arguments)])
    return Fault(family, name, lambda turn: scenario(turn, *arguments), needs, conducts=True)


def one_bad(random, index, row):
    return row | {"position": SPOILED} if index == 3 else row


def all_bad(random, index, row):
    return row | {"driver_number": SPOILED}


def bloated(random, index, row):
    """Together well over the size of one Kafka record, however they are compressed."""
    return (
        row | {"noise": base64.b64encode(random.randbytes(90_000)).decode()} if index < 30 else row
    )


def of_mixed_vintage(random, index, row):
    older = {name: value for name, value in row.items() if name != "interval"}
    return random.choice([older, row, row | {"trend": {"laps": [1, 2]}}])


FAULTS = [
    *(
        fault
        for sink in GROUPS
        for fault in [
            trap("kill around a write", f"before {sink}", "kill"),
            trap("kill around a write", f"before {sink}", "kill soon"),
            trap("kill around a write", f"after {sink}", "kill"),
            trap("lost reply", f"after {sink}", "blip"),
            trap("redelivery cut differently", f"before {sink}", "kill after half"),
            trap("sink raises once", f"before {sink}", "fail"),
            trap("sink raises once", f"before {sink}", "blip"),
            conducted("frozen worker", scenarios.frozen_until_replaced, sink, needs=KAFKA),
            conducted("rebalance", scenarios.workers_come_and_go, sink, needs=KAFKA),
            conducted("topic surgery", scenarios.offsets_expire, sink, needs=KAFKA),
        ]
    ),
    trap("lost reply", "after send", "reset", KAFKA),
    spoiled_calls("lost reply", "minio", "lost reply"),
    spoiled_calls("lost reply", "bigquery", "lost reply"),
    conducted("frozen worker", scenarios.frozen_beside_its_twin, needs=("no kafka",)),
    conducted("outage", scenarios.server_dies, "kafka", needs=KAFKA),
    conducted("outage", scenarios.server_dies, "minio", needs=("minio",)),
    conducted("outage", scenarios.server_dies, "bigquery", needs=("bigquery",)),
    conducted("outage", scenarios.shutdown_while_the_broker_hangs, needs=KAFKA),
    *(
        spoiled_calls("errors on each call", server, answer)
        for server in ("minio", "bigquery")
        for answer in ("429", "500", "503", "reset", "hang")
    ),
    *map(api_error, ("error", "unavailable", "cut")),
    conducted("revoked or dropped", scenarios.credentials_revoked, needs=("minio", "kafka")),
    conducted("revoked or dropped", scenarios.table_dropped),
    changed_rows("bad rows", "one bad row", "position", one_bad),
    changed_rows("bad rows", "all rows bad", "team_radio", all_bad),
    conducted("bad rows", scenarios.dead_letter_write_fails, needs=KAFKA),
    changed_rows("oversized", "oversized reply", "weather", bloated),
    conducted("oversized", scenarios.largest_record_is_junk, needs=KAFKA),
    conducted("topic surgery", scenarios.topic_recreated, needs=KAFKA),
    conducted("topic surgery", scenarios.partitions_added, needs=KAFKA),
    conducted("topic surgery", scenarios.offsets_skip, needs=KAFKA),
    conducted("idle topic", scenarios.lone_batch_then_silence),
    changed_rows("mixed schemas", "old and new rows", "intervals", of_mixed_vintage),
    conducted("mixed schemas", scenarios.envelope_from_the_future, needs=KAFKA),
    trap("source and its clock", "after publish", "kill"),
    conducted("source and its clock", scenarios.tail_killed_between_publishes),
    conducted("source and its clock", scenarios.corrections_while_the_clock_jumps),
    conducted("replay and compaction", scenarios.replayed_twice_beside_a_refresh),
    conducted("replay and compaction", scenarios.compaction_killed, needs=("no bigquery",)),
    trap("full disk", "before archive", "fill disk", ("no minio",)),
    trap("full disk", "before warehouse", "fill disk", ("no bigquery",)),
]
