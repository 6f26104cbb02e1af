"""One rendering of the newest state, shared by every viewer.

Nothing is queued for a viewer. One that is slow misses frames, and one that never reads holds a
single frame, so neither can slow the fold or grow memory.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from schemas.entity import Catalogue
from stream.clock import Clock
from stream.live.state import State
from stream.live.view import view

FRAME_S = 0.25

Sections = Mapping[str, bytes]  # the members of a JSON object, each encoded already


@dataclass(frozen=True)
class Frame:
    sections: Sections
    traces: Mapping[int, bytes]

    @classmethod
    def of(cls, catalogue: Catalogue, state: State) -> Frame:
        seen, encode = view(catalogue, state), msgspec.json.encode
        return cls(
            {name: encode(section) for name, section in seen.sections.items()},
            {car: encode(trace) for car, trace in seen.traces.items()},
        )


class Broadcast:
    def __init__(self, catalogue: Catalogue, clock: Clock) -> None:
        self._catalogue = catalogue
        self._clock = clock
        self._state: State = {}
        self._rendered: State = self._state
        self._frame = Frame.of(catalogue, self._state)
        self._rendering = asyncio.Lock()
        self._next_frame_s = 0.0

    def publish(self, state: State) -> None:
        """Returns at once. The state is rendered only if someone asks to see it."""
        self._state = state

    async def sections(self, driver: int | None) -> Sections:
        """With one driver's recent telemetry, and the server's time."""
        frame = await self._newest()
        trace = frame.traces.get(driver, b"[]") if driver is not None else b"[]"
        now_s = msgspec.json.encode(round(self._clock.now().timestamp(), 3))
        return {**frame.sections, "trace": trace, "now_s": now_s}

    async def _newest(self) -> Frame:
        async with self._rendering:
            state, now_s = self._state, asyncio.get_running_loop().time()
            if state is not self._rendered and now_s >= self._next_frame_s:
                self._frame = await asyncio.to_thread(Frame.of, self._catalogue, state)
                self._rendered = state
                self._next_frame_s = asyncio.get_running_loop().time() + FRAME_S / 2
            return self._frame
