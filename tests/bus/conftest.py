import pytest

from tests.bus.outsider import Outsider
from tests.bus.support import IMPATIENT, use


@pytest.fixture
def prefix(kafka, monkeypatch):
    """Points the environment at topics of this test's own, with one partition each."""
    settings = kafka.isolated()
    use(monkeypatch, settings | IMPATIENT | {"F1STREAM_KAFKA_PARTITIONS": 1})
    return settings["F1STREAM_KAFKA_PREFIX"]


@pytest.fixture
def topic(prefix):
    return f"{prefix}lab.readings"


@pytest.fixture
def outsider(kafka):
    return Outsider(kafka)
