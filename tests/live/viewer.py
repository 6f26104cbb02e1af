"""The page as someone looking at it sees it."""

import asyncio
import time

DEADLINE_S = 180
_ORDER = """lines => lines
    .sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
    .map(line => Number(line.dataset.driver))"""
# The middle of the chosen car's white ring, at each of the next frames.
_PLACES = """async (frames) => {
    const map = document.getElementById("map"), places = [];
    const context = map.getContext("2d"), arc = context.arc;
    context.arc = function (x, y, radius, ...rest) {
        if (radius === 8) places.push([x, y]);
        arc.call(this, x, y, radius, ...rest);
    };
    while (frames--) await new Promise(requestAnimationFrame);
    delete context.arc;
    return places;
}"""


async def eventually(read, expected):
    """Waits for `await read()` to give `expected`."""
    deadline = time.monotonic() + DEADLINE_S
    while (found := await read()) != expected and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    assert found == expected, f"{found!r:.2000} is not {expected!r:.2000}"


class Viewer:
    def __init__(self, page):
        self.page = page

    async def sees(self, selector, text):
        await eventually(self.page.locator(selector).all_text_contents, [text])

    async def sees_order(self, drivers):
        """From the top of the screen down. There may be more cars below."""

        async def order():
            return (await self.page.locator("#tower .line").evaluate_all(_ORDER))[: len(drivers)]

        await eventually(order, drivers)

    async def places_of_chosen_car(self, frames):
        return {tuple(place) for place in await self.page.evaluate(_PLACES, frames)}

    async def chosen_car_moves(self):
        return len(await self.places_of_chosen_car(frames=60)) > 1
