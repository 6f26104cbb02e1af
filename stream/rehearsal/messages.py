"""Requests and replies apart from any HTTP library, and the hosted API's own error replies."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: str = ""  # as on the wire, still percent-encoded
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case
    body: bytes = b""
    jitter_s: float = 0  # how much longer than the last request this one may have been on its way


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: Mapping[str, str]
    row_count: int = 0
    hang_s: float = 0  # whoever sends it says nothing for this long first
    is_cut: bool = False  # whoever sends it hangs up half-way through the body


def json_reply(status: int, value: object, headers: Mapping[str, str] | None = None) -> Reply:
    body = msgspec.json.encode(value)
    return Reply(status, body, {"Content-Type": "application/json", **(headers or {})})


def refusal(status: int, detail: str) -> Reply:
    return json_reply(status, {"detail": detail})


def text_reply(status: int, text: str) -> Reply:
    return Reply(status, text.encode(), {"Content-Type": "text/plain"})


def html_reply(status: int, title: str) -> Reply:
    page = f"<html><body><h1>{title}</h1></body></html>"
    return Reply(status, page.encode(), {"Content-Type": "text/html"})


def rate_limited(limit: str, retry_after_s: int) -> Reply:
    body = {"detail": f"Rate limit exceeded. Max {limit}.", "error": "Too Many Requests"}
    return json_reply(429, body, {"Retry-After": str(retry_after_s)})


NO_RESULTS = refusal(404, "No results found.")
NOT_FOUND = refusal(404, "Not Found")
TOO_MUCH = refusal(
    422, "Failed to retrieve information. You're likely asking for too much data at once."
)
LOCKED = refusal(
    401,
    "Live F1 session in progress. Global API access (including past sessions) is restricted "
    "to authenticated users until the session ends.",
)
SERVER_ERROR = html_reply(500, "Internal Server Error")
# The hosted wording of these two is not known.
BAD_TOKEN = refusal(401, "Invalid or expired token.")
BAD_PASSWORD = refusal(401, "Incorrect username or password.")
