"""Google's errors become ours here, once: each is transient or terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

import requests
from google.api_core import exceptions as api
from google.auth import exceptions as auth

from schemas.errors import F1StreamError, TransientError

_SIGN_IN = (
    "Run `gcloud auth application-default login`, or point GOOGLE_APPLICATION_CREDENTIALS "
    "at a service account's key."
)
_OUTAGES = (
    api.ServerError,
    api.TooManyRequests,
    api.Aborted,
    api.Cancelled,
    api.RetryError,
    auth.TransportError,
    requests.RequestException,
    TimeoutError,
)
# The REST API sends these with 400 or 403, so only the reason tells them from a real refusal.
_PASSING_REASONS = {
    "backendError",
    "internalError",
    "jobBackendError",
    "jobInternalError",
    "jobRateLimitExceeded",
    "quotaExceeded",
    "rateLimitExceeded",
}
_PASSING_WORDS = ("due to concurrent update", "too many dml statements outstanding")
# gRPC reports a failed token refresh as UNAVAILABLE, with OAuth's error code in the text.
_REVOKED_WORDS = ("invalid_grant", "invalid_client", "reauthentication is needed")


class MissingError(F1StreamError):
    """A dataset or table that we named does not exist."""


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (api.GoogleAPIError, auth.GoogleAuthError, *_OUTAGES) as error:
        raise translate(error) from error


def translate(error: Exception) -> F1StreamError:
    said = _words(error)
    faults = error.errors if isinstance(error, api.GoogleAPICallError) else []
    reasons = {fault.get("reason") for fault in faults if isinstance(fault, dict)}
    if isinstance(error, api.Unauthorized) or mentions(error, *_REVOKED_WORDS):
        return F1StreamError(f"BigQuery does not accept the credentials ({said}). {_SIGN_IN}")
    if "bytesBilledLimitExceeded" in reasons:
        return F1StreamError(
            f"BigQuery did not run a query ({said}). "
            "Narrow the query, or raise F1STREAM_BIGQUERY_MAX_BYTES_BILLED."
        )
    if (
        isinstance(error, _OUTAGES)
        or reasons & _PASSING_REASONS
        or mentions(error, *_PASSING_WORDS)
        or getattr(error, "retryable", False)
    ):
        return TransientError(f"BigQuery is out of reach or over a quota ({said}).")
    if isinstance(error, auth.GoogleAuthError):
        return F1StreamError(f"There are no usable Google credentials ({said}). {_SIGN_IN}")
    if isinstance(error, api.Forbidden):
        return F1StreamError(
            f"BigQuery refused access ({said}). Turn on billing for the project, and grant the "
            "account roles/bigquery.user and roles/bigquery.dataEditor."
        )
    if isinstance(error, api.NotFound):
        return MissingError(
            f"BigQuery lacks something that was named ({said}). Check the name, "
            "F1STREAM_WAREHOUSE and F1STREAM_BIGQUERY_LOCATION; `f1stream build` makes the models."
        )
    return F1StreamError(f"BigQuery refused the request: {said}.")


def mentions(error: Exception, *phrases: str) -> bool:
    return any(phrase in str(error).lower() for phrase in phrases)


def _words(error: Exception) -> str:
    """The service's own sentence, without the request's address and the job's SQL."""
    if isinstance(error, api.RetryError):
        return _words(error.cause)
    text = str(error) or "no answer in time"
    if isinstance(error, api.GoogleAPICallError):
        first = next(iter(error.errors), None)
        text = first.get("message", error.message) if isinstance(first, dict) else error.message
    return " ".join(text.split())[:600].rstrip(".")
