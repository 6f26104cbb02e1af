from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest

from schemas.errors import F1StreamError, TransientError, UsageError
from stream.parts import open_archive
from stream.settings import Settings
from tests.bus.support import batch, use
from tests.chaos.proxy import FaultyProxy
from tests.services.base import HOST, free_port

pytestmark = pytest.mark.slow
TRIES = 3  # botocore's, within one call of ours


@asynccontextmanager
async def opened():
    async with aclosing(await open_archive(Settings.load())) as archive:
        yield archive


@pytest.fixture
def proxy(minio, monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
    with FaultyProxy(minio.port) as proxy:
        use(monkeypatch, minio.isolated() | {"AWS_ENDPOINT_URL": proxy.url})
        yield proxy


@pytest.mark.parametrize("fault", ["409", "429", "500", "503", "reset", "lost reply"])
async def test_an_outage_is_transient_and_never_an_empty_archive(proxy, fault):
    async with opened() as archive:
        await archive.write([batch(0)])
        for call in (
            lambda: archive.write([batch(1)]),
            lambda: archive.headers("1"),
            lambda: archive.read(batch(0).header),
        ):
            proxy.faults.extend([fault] * TRIES * 2)
            with pytest.raises(TransientError, match="The archive s3://"):
                await call()
            proxy.faults.clear()

        await archive.write([batch(1)])
        assert await archive.headers("1") == [batch(0).header, batch(1).header]


async def test_a_download_cut_short_is_an_outage_and_not_damage(proxy):
    async with opened() as archive:
        await archive.write([batch()])
        proxy.faults.extend(["cut"] * TRIES * 2)
        with pytest.raises(TransientError):
            await archive.read(batch().header)


async def test_a_server_that_is_not_s3_is_not_an_empty_archive(proxy):
    proxy.faults.append("web page")
    async with opened() as archive:
        with pytest.raises(F1StreamError, match="did not answer as S3 does"):
            await archive.partitions()


async def test_nobody_listening_is_an_outage(proxy, monkeypatch):
    use(monkeypatch, {"AWS_ENDPOINT_URL": f"http://{HOST}:{free_port()}"})
    async with opened() as archive:
        with pytest.raises(TransientError, match="is unreachable"):
            await archive.partitions()


async def test_wrong_keys_stop_at_once_and_stay_secret(proxy, monkeypatch):
    use(monkeypatch, {"AWS_SECRET_ACCESS_KEY": "wrong-secret"})
    async with opened() as archive:
        with pytest.raises(F1StreamError, match=r"403.*AWS_SECRET_ACCESS_KEY") as refusal:
            await archive.write([batch()])
    assert not isinstance(refusal.value, TransientError)
    assert "wrong-secret" not in str(refusal.value)


async def test_checking_finds_a_key_that_may_list_but_not_write(proxy):
    async with opened() as archive:
        await archive.write([batch()])
        proxy.faults.extend([None, "403"])
        with pytest.raises(F1StreamError, match="may list, get and put"):
            await archive.store.check()


async def test_keys_may_come_from_the_env_file(minio):
    Path(".env").write_text("".join(f"{k}={v}\n" for k, v in minio.isolated().items()))
    async with opened() as archive:
        await archive.write([batch()])
        assert await archive.partitions() == ["1"]
    assert not Path("f1stream-data").exists()


async def test_prefixes_of_one_bucket_are_separate_archives(minio, monkeypatch):
    settings = minio.isolated()
    bucket = settings["F1STREAM_ARCHIVE"].removesuffix("/archive")
    for number, prefix in enumerate(["", "/a", "/a b/é/", "/ab"]):
        use(monkeypatch, settings | {"F1STREAM_ARCHIVE": bucket + prefix})
        async with opened() as archive:
            await archive.write([batch(number)])
            assert await archive.headers("1") == [batch(number).header]


async def test_a_bad_bucket_name_is_wrong_usage(proxy, monkeypatch):
    use(monkeypatch, {"F1STREAM_ARCHIVE": "s3://no:such*name"})
    async with opened() as archive:
        with pytest.raises(UsageError, match="is no bucket name"):
            await archive.partitions()
