"""One server of each kind for the whole run. A test that stops one leaves it running again."""

import os
from contextlib import contextmanager

import pytest

from tests.services.base import UnavailableError
from tests.services.bigquery import BigQuery
from tests.services.chromium import launch_options
from tests.services.kafka import Kafka
from tests.services.minio import MinIO
from tests.services.mosquitto import Mosquitto


@contextmanager
def needed():
    """A service that cannot be had skips the test, except in CI, where none may be missing."""
    try:
        yield
    except UnavailableError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


def running(kind, tmp_path_factory, *arguments):
    """The body of a fixture: `yield from running(Kafka, tmp_path_factory)`."""
    with needed():
        kind.provision()
    service = kind(tmp_path_factory.mktemp(kind.__name__.lower()), *arguments)
    service.start()
    yield service
    service.kill()  # its data is of no further use


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    yield from running(Kafka, tmp_path_factory)


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    yield from running(MinIO, tmp_path_factory)


@pytest.fixture(scope="session")
def mosquitto(tmp_path_factory):
    yield from running(Mosquitto, tmp_path_factory)


@pytest.fixture(scope="session")
def bigquery_emulator(tmp_path_factory):
    yield from running(BigQuery, tmp_path_factory)


@pytest.fixture(scope="session")
def chromium():
    """Options for `playwright.chromium.launch`."""
    with needed():
        return launch_options()
