import asyncio
from contextlib import asynccontextmanager
from functools import cache

import pytest
from playwright.async_api import async_playwright

from stream.rehearsal.recording import read_folders
from stream.rehearsal.weekend import TINY, generate_weekend
from tests.live.support import Tape
from tests.live.viewer import Viewer


@pytest.fixture(scope="session")
def tape_of(tmp_path_factory):
    """`await tape_of(folder or recording, without=entities)`: sliced once, rewound each time."""

    @cache
    def sliced(source, without):
        recording = source if hasattr(source, "rows") else read_folders([source])[0]
        return asyncio.run(Tape.of(tmp_path_factory.mktemp("home"), recording, without))

    async def tape_of(source, without=()):
        return (await asyncio.to_thread(sliced, source, without)).rewound()

    return tape_of


@pytest.fixture(scope="session")
def generated_race():
    return generate_weekend(size=TINY)[2]


@pytest.fixture
def watching(chromium):
    """`async with watching(url) as viewer`. Anything in the browser's console fails the test."""

    @asynccontextmanager
    async def watching(url, *, size=(1440, 860), tolerated=()):
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(**chromium)
            page = await browser.new_page(viewport={"width": size[0], "height": size[1]})
            faults = []
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
            await page.goto(url)
            yield Viewer(page)
            await browser.close()
        assert [fault for fault in faults if not any(t in fault for t in tolerated)] == []

    return watching
