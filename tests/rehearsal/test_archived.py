import pytest

from loaders.archive import Archive
from loaders.archive.folder import FolderStore
from schemas.errors import F1StreamError
from stream.rehearsal.archived import read_archived
from tests.rehearsal.support import session_row
from tests.support.batches import CATALOGUE, delta, position, snapshot


async def test_an_archived_session_is_its_newest_snapshots(tmp_path):
    archive, session = Archive(FolderStore(tmp_path)), session_row(circuit_key=63)
    await archive.write(
        [
            snapshot([session, session_row(2)], entity="sessions", partition="2024"),
            snapshot(
                [{"meeting_key": 9}, {"meeting_key": 10}], entity="meetings", partition="2024"
            ),
            snapshot([{"number": 1}], entity="circuit_corners", partition="63-2024"),
            snapshot([{"lap_number": 1}], entity="pits", fetched=1),
            snapshot([{"lap_number": 2}], entity="pits", fetched=2),
            delta([position(1, place=9)]),
            snapshot([position(1), position(11)], fetched=1, window=(None, 20)),
            snapshot([position(11, place=2)], fetched=2, window=(10, 20)),
            snapshot([], fetched=1, window=(20, None)),
        ]
    )
    recording = await read_archived(archive, CATALOGUE, 1)
    assert {name: recording.rows(name).objects() for name in recording.endpoints} == {
        "sessions": [session],
        "meetings": [{"meeting_key": 10}],
        "circuits": [{"corners": [{"number": 1}]}],
        "pit": [{"lap_number": 2}],
        "position": [position(1), position(11, place=2)],
    }


async def test_a_session_that_never_settled_says_how_to_fetch_it(tmp_path):
    archive = Archive(FolderStore(tmp_path))
    await archive.write([delta([position(1)])])
    with pytest.raises(F1StreamError, match="backfill --session 1"):
        await read_archived(archive, CATALOGUE, 1)
