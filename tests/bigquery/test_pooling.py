import asyncio

from hypothesis import given
from hypothesis import strategies as st

from loaders.warehouse.bigquery.pooling import Pooled
from schemas.errors import TransientError


async def turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


@given(st.lists(st.tuples(st.integers(0, 12), st.none() | st.integers(0, 12)), max_size=12))
def test_each_caller_is_answered_by_a_call_that_held_its_item(callers):
    """Whenever they arrive, and whichever of the others are cancelled."""

    async def call(items):
        seen = list(items)
        await turns(3)
        return seen

    async def ask(pooled, item, delay, cancel_after):
        await turns(delay)
        asking = asyncio.create_task(pooled([item]))
        if cancel_after is None:
            assert item in await asking
        else:
            await turns(cancel_after)
            asking.cancel()

    async def main():
        pooled = Pooled(call)
        await asyncio.gather(*(ask(pooled, item, *times) for item, times in enumerate(callers)))

    asyncio.run(main())


async def test_callers_that_wait_together_share_a_call_and_its_error():
    calls = []

    async def call(items):
        calls.append(items)
        raise TransientError("down")

    pooled = Pooled(call)
    results = await asyncio.gather(*(pooled([n]) for n in range(3)), return_exceptions=True)
    assert calls == [[0, 1, 2]]
    assert all(isinstance(result, TransientError) for result in results)
