"""Every error we expect is terminal or transient, and that alone decides what happens next."""

from collections.abc import Iterator
from contextlib import contextmanager


class F1StreamError(Exception):
    """Stops the command. The message names the cause and the next step, and holds no secret."""


class UsageError(F1StreamError):
    """The command line or a setting is wrong."""


class TransientError(F1StreamError):
    """The same call may succeed later."""

    def __init__(self, message: str, retry_after_s: float = 0) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class DamagedError(F1StreamError):
    """Bytes are not what they claim to be. Only this one record or object is affected."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional part, to say how to install what they lack."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise F1StreamError(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f'In a clone of f1stream, run: pip install ".[{extra}]"'
        ) from error
