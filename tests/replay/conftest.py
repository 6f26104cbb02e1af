from contextlib import aclosing

import pytest

from stream.parts import open_archive
from stream.rehearsal.weekend import RACE_KEY, TINY, generate_weekend
from stream.settings import Settings
from tests.cluster.processes import Command
from tests.support.rehearsal import serving


@pytest.fixture
async def archive():
    async with aclosing(await open_archive(Settings.load())) as archive:
        yield archive


@pytest.fixture(scope="session")
def backfilled(tmp_path_factory):
    """A home folder with a generated qualifying and race. The API that served them is gone."""
    home = tmp_path_factory.mktemp("backfilled")
    with serving(generate_weekend(size=TINY)) as api:
        sessions = ["--session", RACE_KEY - 1, "--session", RACE_KEY]
        env = api.env | {"F1STREAM_HOME": home}
        Command("backfill", *sessions, "--no-build", env=env, cwd=home).finish()
    return home
