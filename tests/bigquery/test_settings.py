from contextlib import aclosing

import google.auth
import pytest

from loaders.warehouse.bigquery.sql import PATIENCE
from schemas.entity import Catalogue
from schemas.errors import F1StreamError, TransientError, UsageError
from stream.bigquery import BigQuerySettings, open_bigquery
from stream.clock import SystemClock
from stream.settings import Settings
from tests.services.base import HOST, free_port


async def opened():
    settings = Settings(warehouse="bigquery://my-project")
    return aclosing(await open_bigquery(settings, Catalogue.load(), SystemClock()))


def test_queries_are_capped_by_default():
    assert BigQuerySettings.load().project("bigquery://p").max_bytes_billed == 100 * 2**30


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("F1STREAM_DATASET_PREFIX", "a`; drop"),
        ("F1STREAM_DATASET_PREFIX", "my-team_"),
        ("F1STREAM_BIGQUERY_LOCATION", "west europe"),
        ("F1STREAM_BIGQUERY_MAX_BYTES_BILLED", "0"),
        ("F1STREAM_BIGQUERY_MAX_BYTES_BILLED", "plenty"),
        ("F1STREAM_BIGQUERY_ENDPOINTS", "http://127.0.0.1:9050"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=name):
        BigQuerySettings.load()


def test_a_dataset_in_place_of_a_project_points_to_the_prefix():
    with pytest.raises(UsageError, match="F1STREAM_DATASET_PREFIX"):
        BigQuerySettings.load().project("bigquery://project.dataset")


async def test_a_missing_key_file_says_how_to_sign_in(monkeypatch, tmp_path):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent.json"))
    with pytest.raises(F1StreamError, match=r"absent\.json.*gcloud auth"):
        await opened()


async def test_an_emulator_gets_no_credentials_and_dbt_gets_the_settings(monkeypatch):
    monkeypatch.setattr(google.auth, "default", lambda **_: pytest.fail("looked for credentials"))
    monkeypatch.setitem(PATIENCE, "retry", None)
    address = f"{HOST}:{free_port()}"
    monkeypatch.setenv("F1STREAM_BIGQUERY_ENDPOINTS", f"http://{address},{address}")
    monkeypatch.setenv("F1STREAM_BIGQUERY_MAX_BYTES_BILLED", "2GiB")
    monkeypatch.setenv("F1STREAM_BIGQUERY_LOCATION", "europe-west2")
    monkeypatch.setenv("F1STREAM_DATASET_PREFIX", "f1_")
    async with await opened() as warehouse:
        assert warehouse.dbt_environment() == {
            "F1STREAM_DBT_TARGET": "bigquery_emulator",
            "F1STREAM_BIGQUERY_PROJECT": "my-project",
            "F1STREAM_BIGQUERY_LOCATION": "europe-west2",
            "F1STREAM_BIGQUERY_MAX_BYTES_BILLED": str(2 * 2**30),
            "F1STREAM_BIGQUERY_REST_URL": f"http://{address}",
            "F1STREAM_DATASET_PREFIX": "f1_",
        }
        with pytest.raises(TransientError, match="out of reach"):
            await warehouse.check()
