"""The one retry policy: transient errors, bounded, with jittered back-off."""

import logging
from collections.abc import Awaitable, Callable

import tenacity

from schemas.errors import TransientError
from stream import metrics
from stream.clock import Clock

log = logging.getLogger(__name__)

_backoff = tenacity.wait_exponential_jitter(initial=0.5, max=30, jitter=0.5)
LONGEST_RETRY_AFTER_S = 300


async def retrying[T](call: Callable[[], Awaitable[T]], clock: Clock, attempts: int = 8) -> T:
    """Eight attempts span about a minute. The last TransientError is raised as it is."""

    def wait(state: tenacity.RetryCallState) -> float:
        return min(_error(state).retry_after_s, LONGEST_RETRY_AFTER_S) + _backoff(state)

    def announce(state: tenacity.RetryCallState) -> None:
        metrics.RETRIES.inc()
        log.warning("%s Trying again in %.0f s.", _error(state), state.upcoming_sleep)

    async def attempt() -> T:  # tenacity awaits only what is declared async
        return await call()

    return await tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(attempts),
        wait=wait,
        sleep=clock.sleep,
        before_sleep=announce,
        reraise=True,
    )(attempt)


def _error(state: tenacity.RetryCallState) -> TransientError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TransientError)
    return error
