"""Settings for either warehouse, and the embedded pipeline in this process."""

import os
import uuid
from contextlib import aclosing

import pytest

from stream.choice import Choice
from stream.clock import SystemClock
from stream.openf1.backfill import Backfill
from stream.openf1.client import OpenF1
from stream.openf1.seasons import fetch_chosen
from stream.pipeline import open_pipeline
from stream.settings import Settings
from tests.support.batches import CATALOGUE
from tests.support.rehearsal import IN_PROCESS_URL, RehearsalTransport

REAL_PROJECT = os.environ.get("F1STREAM_TEST_BIGQUERY_PROJECT")
WAREHOUSES = [
    "duckdb",
    pytest.param("emulator", marks=pytest.mark.slow),
    *([pytest.param("real-bigquery", marks=pytest.mark.slow)] if REAL_PROJECT else []),
]


def warehouse_environment(request):
    """For a fixture that is parametrised by WAREHOUSES: the variables for an empty warehouse."""
    if request.param == "emulator":
        yield request.getfixturevalue("bigquery_emulator").isolated()
    elif request.param == "real-bigquery":
        from google.cloud import bigquery

        prefix = f"f1stream_test_{uuid.uuid4().hex[:8]}_"
        yield {
            "F1STREAM_WAREHOUSE": f"bigquery://{REAL_PROJECT}",
            "F1STREAM_DATASET_PREFIX": prefix,
        }
        client = bigquery.Client(REAL_PROJECT)
        for layer in ("bronze", "staging", "silver", "gold"):
            client.delete_dataset(prefix + layer, delete_contents=True, not_found_ok=True)
    else:
        yield {}


def in_process_settings(**overrides):
    return Settings.load(**{"api_url": IN_PROCESS_URL, "api_rate": "none"} | overrides)


async def backfill(rehearsal, *keys, clock=None, settings=None, **options):
    """What `f1stream backfill --no-build` does. Returns the summary and the requests made."""
    settings, clock = settings or in_process_settings(), clock or SystemClock()
    rehearsal.forget_requests()
    async with (
        aclosing(OpenF1(settings, clock, RehearsalTransport(rehearsal))) as api,
        open_pipeline(settings, CATALOGUE, clock) as pipeline,
    ):
        choice = Choice(sessions=tuple(map(str, keys)))
        allow_shrink = options.get("allow_shrink", False)
        sessions = await fetch_chosen(api, pipeline, choice, allow_shrink=allow_shrink)
        summary = await Backfill(api, pipeline, **options).run(sessions)
    return summary, rehearsal.requests()
