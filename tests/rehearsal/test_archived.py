import json
from datetime import timedelta

import pytest

from loaders.archive import Archive
from loaders.archive.folder import FolderStore
from schemas.batch import Batch, Kind
from schemas.entity import Catalogue
from schemas.errors import F1StreamError
from schemas.window import Window
from stream.rehearsal.archived import read_archived
from tests.rehearsal.support import START, date, session_row


def batch(entity, rows, version, partition="1", kind=Kind.SNAPSHOT, window=(None, None)):
    edges = (edge and START + timedelta(seconds=edge) for edge in window)
    return Batch.of(
        json.dumps(rows).encode(),
        entity=entity,
        partition=partition,
        kind=kind,
        window=Window(*edges),
        fetched_at=START + timedelta(days=version),
    )


def sample(seconds, x):
    return {"date": date(seconds), "x": x}


async def test_an_archived_session_is_its_newest_snapshots(tmp_path):
    archive, session = Archive(FolderStore(tmp_path)), session_row(circuit_key=63)
    await archive.write(
        [
            batch("sessions", [session, session_row(2)], 1, "2024"),
            batch("meetings", [{"meeting_key": 9}, {"meeting_key": 10}], 1, "2024"),
            batch("circuit_corners", [{"number": 1}], 1, "63-2024"),
            batch("pits", [{"lap_number": 1}], 1),
            batch("pits", [{"lap_number": 2}], 2),
            batch("locations", [sample(1, "tailed")], 0, kind=Kind.DELTA),
            batch("locations", [sample(1, "old"), sample(11, "old")], 1, window=(None, 20)),
            batch("locations", [sample(11, "new")], 2, window=(10, 20)),
            batch("locations", [], 1, window=(20, None)),
        ]
    )
    recording = await read_archived(archive, Catalogue.load(), 1)
    assert {name: recording.rows(name).objects() for name in recording.endpoints} == {
        "sessions": [session],
        "meetings": [{"meeting_key": 10}],
        "circuits": [{"corners": [{"number": 1}]}],
        "pit": [{"lap_number": 2}],
        "location": [sample(1, "old"), sample(11, "new")],
    }


async def test_a_session_that_never_settled_says_how_to_fetch_it(tmp_path):
    archive = Archive(FolderStore(tmp_path))
    await archive.write([batch("locations", [sample(1, 0)], 0, kind=Kind.DELTA)])
    with pytest.raises(F1StreamError, match="backfill --session 1"):
        await read_archived(archive, Catalogue.load(), 1)
