import pytest
import requests
from google.api_core import exceptions as api
from google.auth import exceptions as auth

from loaders.warehouse.bigquery.errors import translated
from schemas.errors import F1StreamError, TransientError


def rest(status, reason, message="why"):
    faults = [{"reason": reason, "message": message}]
    return api.from_http_status(status, f"POST https://host/path: {message}", errors=faults)


def raised_for(error):
    with pytest.raises(F1StreamError) as raised, translated():
        raise error
    return raised.value


@pytest.mark.parametrize(
    "error",
    [
        rest(403, "rateLimitExceeded"),
        rest(403, "quotaExceeded"),
        rest(503, "backendError"),
        rest(400, "invalidQuery", "Could not serialize access to table t due to concurrent update"),
        rest(400, "resourcesExceeded", "Too many DML statements outstanding against table t"),
        api.RetryError("Timeout", requests.ConnectionError("refused")),
        api.DeadlineExceeded("late"),
        auth.TransportError("no route"),
        auth.RefreshError("server busy", retryable=True),
        TimeoutError(),
    ],
    ids=repr,
)
def test_outages_and_quotas_are_transient(error):
    assert isinstance(raised_for(error), TransientError)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (rest(401, "authError"), "gcloud auth"),
        (auth.RefreshError("invalid_grant: Token has been expired or revoked."), "gcloud auth"),
        (auth.DefaultCredentialsError("not found"), "GOOGLE_APPLICATION_CREDENTIALS"),
        (rest(403, "accessDenied"), "roles/bigquery.user"),
        (rest(403, "billingNotEnabled"), "billing"),
        (rest(500, "bytesBilledLimitExceeded"), "F1STREAM_BIGQUERY_MAX_BYTES_BILLED"),
        (rest(404, "notFound"), "F1STREAM_WAREHOUSE"),
        (rest(400, "invalidQuery", "Unrecognized name: x"), "Unrecognized name: x"),
    ],
)
def test_the_rest_are_terminal_and_say_what_to_do(error, advice):
    ours = raised_for(error)
    assert not isinstance(ours, TransientError)
    assert advice in str(ours)
    assert "https://host" not in str(ours)
