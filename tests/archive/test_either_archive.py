"""What sources, sinks and replay may assume of any archive."""

import asyncio
import subprocess
from contextlib import aclosing

import pytest

from loaders.archive.keys import key_of
from schemas.batch import Batch
from schemas.errors import DamagedError, F1StreamError
from stream.parts import open_archive
from stream.settings import Settings
from tests.bus.support import batch, use
from tests.services.base import program
from tests.services.fixtures import needed


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def _environment(request, monkeypatch):
    if request.param == "s3":
        use(monkeypatch, request.getfixturevalue("minio").isolated())


@pytest.fixture
async def archive(_environment):
    async with aclosing(await open_archive(Settings.load())) as archive:
        yield archive


async def test_a_new_archive_is_empty_and_checking_leaves_it_so(archive):
    await archive.store.check()
    assert (await archive.partitions(), await archive.headers("1")) == ([], [])

    await archive.write([batch()])
    await archive.store.check()
    assert await archive.store.keys("") == [key_of(batch().header)]


async def test_a_listing_is_the_catalogue_oldest_first(archive):
    ours = [batch(1, entity="alarms"), batch(2), batch(3, entity="alarms", rows=[])]
    await archive.write([ours[2], batch(partition="10"), ours[0], ours[1]])

    assert await archive.partitions() == ["1", "10"]
    assert [await archive.read(header) for header in await archive.headers("1")] == ours


async def test_an_object_is_never_changed(archive):
    await archive.write([batch()])
    await archive.write([Batch(batch().header, b"other bytes")])
    assert await archive.read(batch().header) == batch()


async def test_writers_may_race_from_the_very_first_write(archive):
    batches = [batch(number) for number in range(10)]
    async with aclosing(await open_archive(Settings.load())) as rival:
        await asyncio.gather(archive.write(batches), rival.write(batches))
    assert await archive.headers("1") == [one.header for one in batches]


@pytest.mark.parametrize(
    "stored",
    [None, b"", batch().compressed[:-2], batch(2).compressed],
    ids=["gone", "empty", "cut", "other"],
)
async def test_damage_is_found_on_reading_and_names_the_object(archive, stored):
    key = key_of(batch().header)
    if stored is not None:
        await archive.store.put_if_absent(key, stored)
    with pytest.raises(DamagedError, match=key):
        await archive.read(batch().header)


async def test_other_peoples_files_are_passed_over(archive):
    await archive.write([batch()])
    for key in ("notes.txt", "v1/notes.txt", "v1/1/readings/Thumbs.db", "v1/1/é & 1+1.txt"):
        await archive.store.put_if_absent(key, b"")
    assert (await archive.partitions(), await archive.headers("1")) == (["1"], [batch().header])


async def test_a_newer_format_is_refused(archive):
    await archive.store.put_if_absent("v2/anything", b"")
    with pytest.raises(F1StreamError, match="Upgrade f1stream"):
        await archive.write([batch()])


@pytest.mark.slow
async def test_a_listing_goes_beyond_one_page(archive):
    await archive.write([batch(number) for number in range(1005)])
    assert len(await archive.headers("1")) == 1005


async def test_the_zstd_program_opens_an_object(archive):
    await archive.write([batch(5)])
    with needed():
        zstd = program("zstd")
    stored = await archive.store.get(key_of(batch(5).header))
    assert subprocess.check_output([zstd, "-dc"], input=stored) == b'[{"id": 5}]'
