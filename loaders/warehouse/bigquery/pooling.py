"""Many small calls in the time of one round trip."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from schemas.errors import F1StreamError


@dataclass
class _Round[Item, Result]:
    items: list[Item] = field(default_factory=list)
    outcome: tuple[Result] | F1StreamError | None = None


class Pooled[Item, Result]:
    """Runs one call at a time. Callers who wait together share the next one.

    A caller never gets the result of a call that began before it asked. The call must be
    harmless to repeat: when its caller is cancelled, the next in line makes it again.
    """

    def __init__(self, call: Callable[[list[Item]], Awaitable[Result]]) -> None:
        self._call = call
        self._turn = asyncio.Lock()
        self._gathering: _Round[Item, Result] = _Round()

    async def __call__(self, items: Iterable[Item]) -> Result:
        ours = self._gathering
        ours.items.extend(items)
        await asyncio.sleep(0)  # lets tasks that started with us join
        async with self._turn:
            if ours is self._gathering:
                self._gathering = _Round()
            if ours.outcome is None:
                try:
                    ours.outcome = (await self._call(ours.items),)
                except F1StreamError as error:
                    ours.outcome = error
        if isinstance(ours.outcome, F1StreamError):
            raise ours.outcome
        return ours.outcome[0]
