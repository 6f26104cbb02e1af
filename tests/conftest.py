import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")

pytest_plugins = ["tests.services.fixtures"]

SHARED = Path(__file__).parents[2] / "shared"

# No client may pick up the developer's settings, look for cloud credentials or report usage.
for name in [name for name in os.environ if name.startswith(("F1STREAM_", "AWS_"))]:
    if not name.startswith("F1STREAM_TEST_"):
        del os.environ[name]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="True", DO_NOT_TRACK="1")


def shared_folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"the real data in ../shared/{name} is not here")
    return SHARED / name


@pytest.fixture(scope="session")
def recordings():
    return shared_folder("recordings")


@pytest.fixture(scope="session")
def taxi_files():
    return shared_folder("taxi")


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path, monkeypatch):
    """Keeps the developer's `.env` and home folder out of every test."""
    monkeypatch.chdir(tmp_path)
