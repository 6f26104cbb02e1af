"""Compares every row that the API serves with the archive, bronze and silver.

It reads rows with the standard library, and not with the decoder that it is checking.
"""

import asyncio
import json
from collections import Counter, defaultdict
from contextlib import aclosing
from datetime import UTC, datetime

from schemas.entity import Type
from schemas.versions import surviving
from stream.clock import SystemClock
from stream.parts import open_archive, open_warehouse
from stream.settings import Settings
from tests.chaos.rig import CATALOGUE

SPOILED = "spoiled"  # a row that holds this value must be rejected, and no other may be
_NOT_OF_A_SESSION = ("sessions", "meetings", "circuit_corners")
_OF_A_SESSION = [entity for entity in CATALOGUE if entity.name not in _NOT_OF_A_SESSION]
# Each silver model's entity, and its columns with the API's names for them.
_CAR = {"session_key": "session_key", "driver_number": "driver_number"}
SILVER = {
    "fct_laps": ("laps", _CAR | {"lap_number": "lap_number", "lap_time_s": "lap_duration"}),
    "fct_telemetry": (
        "car_data",
        _CAR | {"sampled_at": "date", "speed_kph": "speed", "rpm": "rpm"},
    ),
}


def served(api, endpoint, session):
    """Straight from the server's store, whatever faults are injected in front of it."""
    return json.loads(api.rehearsal.library.recordings[session].rows(endpoint).payload())


class Checker:
    """Each check returns what is wrong, as sentences."""

    def __init__(self, api, never_archived):
        self._api = api
        self._never_archived = never_archived
        self._ever_archived = defaultdict(set)
        self.rows_compared = 0

    def session(self, session):
        expected = {entity: served(self._api, entity.endpoint, session) for entity in _OF_A_SESSION}
        return asyncio.run(self._partition(str(session), expected, f"session_key = {session}"))

    def calendar(self):
        """Every session is of one year, and at one circuit."""
        keys = list(self._api.rehearsal.library.recordings)
        season = {
            CATALOGUE[name]: [row for key in keys for row in served(self._api, name, key)]
            for name in ("sessions", "meetings")
        }
        (session,), (circuit,) = (
            served(self._api, name, keys[0]) for name in ("sessions", "circuits")
        )
        year, corners = session["year"], {CATALOGUE["circuit_corners"]: circuit["corners"]}
        return [
            *asyncio.run(self._partition(str(year), season, "true")),
            *asyncio.run(self._partition(f"{session['circuit_key']}-{year}", corners, "true")),
        ]

    def silver(self, sessions):
        return asyncio.run(self._silver(sessions))

    async def _partition(self, partition, expected, is_of_it):
        async with aclosing(await open_archive(Settings.load())) as archive:
            headers = await archive.headers(partition)
            payloads = {h: json.loads((await archive.read(h)).payload()) for h in headers}
        faults = _differences("archive objects", self._ever_archived[partition] - set(headers), [])
        self._ever_archived[partition] |= set(headers)
        current = surviving(headers)
        async with aclosing(await _warehouse()) as warehouse:
            ours = f"where partition_key = '{partition}'"
            audit = _select(warehouse, f"select batch_id, entity from bronze.load_audit {ours}")
            rejects = _select(warehouse, f"select * from bronze.rejects {ours}")
            ids = {header.batch_id for header in headers}
            if partition in self._never_archived:  # the audit remembers them; bronze must not
                ids |= {row["batch_id"] for row in audit if row["entity"] == "car_data"}
            faults += _differences("audit entries", ids, [row["batch_id"] for row in audit])
            for entity, rows in expected.items():
                self.rows_compared += len(rows)
                kept = [row for h in current if h.entity == entity.name for row in payloads[h]]
                faults += _differences(f"archived {entity.name}", map(repr, rows), map(repr, kept))
                bronze = _select(warehouse, f"select * from bronze.{entity.name} where {is_of_it}")
                # Housekeeping may drop a superseded batch, but only whole.
                due = {h.batch_id for h in current} | {row["_batch_id"] for row in bronze}
                batches = {h: payloads[h] for h in headers if h.entity == entity.name}
                faults += _bronze_faults(entity, batches, due, bronze, rejects)
        return [f"Partition {partition}: {fault}" for fault in faults]

    async def _silver(self, sessions):
        faults = []
        async with aclosing(await _warehouse()) as warehouse:
            for model, (name, columns) in SILVER.items():
                entity = CATALOGUE[name]
                expected = [
                    tuple(
                        _value(entity.fields[field], row.get(field)) for field in columns.values()
                    )
                    for session in sessions
                    for row in served(self._api, entity.endpoint, session)
                ]
                built = _select(warehouse, f"select {', '.join(columns)} from silver.{model}")
                faults += _differences(model, expected, [tuple(row.values()) for row in built])
        return faults


def _bronze_faults(entity, batches, due, bronze, rejects):
    rows, spoiled = [], []
    for header, payload in batches.items():
        for index, row in enumerate(payload):
            if SPOILED in row.values():
                spoiled.append((header.batch_id, index, repr(row)))
            elif header.batch_id in due:
                values = (_value(type_, row.get(name)) for name, type_ in entity.fields.items())
                extra = {name: value for name, value in row.items() if name not in entity.fields}
                rows.append((header.batch_id, index, repr(extra), *values))
    loaded = [
        (
            row["_batch_id"],
            row["_row"],
            repr(json.loads(row["_extra"] or "{}")),
            *map(row.get, entity.fields),
        )
        for row in bronze
    ]
    rejected = [
        (row["batch_id"], row["row_index"], repr(json.loads(row["row_text"])))
        for row in rejects
        if row["entity"] == entity.name
    ]
    return _differences(f"bronze.{entity.name} rows", rows, loaded) + _differences(
        f"rejected {entity.name}", spoiled, rejected
    )


def _value(type_, value):
    if value is not None and type_ is Type.TIMESTAMP:
        moment = datetime.fromisoformat(value)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if value is not None and type_ is Type.MIXED and not isinstance(value, str):
        return json.dumps(value, separators=(",", ":"))
    return value


def _differences(what, expected, found):
    expected, found = Counter(expected), Counter(found)
    return [
        f"{rows.total()} {what} {verdict}, such as {str(next(iter(rows)))[:300]}"
        for verdict, rows in [("lost", expected - found), ("doubled or wrong", found - expected)]
        if rows
    ]


async def _warehouse():
    return await open_warehouse(Settings.load(), CATALOGUE, SystemClock())


def _select(warehouse, sql):
    with warehouse.query(sql) as reader:
        return reader.read_all().to_pylist()
