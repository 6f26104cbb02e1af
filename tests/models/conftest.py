import pytest

from tests.models.rig import open_home, timing_rows


@pytest.fixture
def home(tmp_path):
    with open_home(tmp_path / "home") as home:
        yield home


@pytest.fixture(scope="package")
def seasons(recordings, tmp_path_factory):
    """Every recording, built together."""
    with open_home(tmp_path_factory.mktemp("seasons")) as home:
        for recording in sorted(recordings.iterdir()):
            home.load_session(timing_rows(recording))
            home.load_telemetry(recording)
        home.build()
        home.run(home.builder.aclose())
        yield home
