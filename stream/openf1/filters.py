"""OpenF1's filter syntax, in which the operator is part of the query string."""

from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import quote

from schemas.window import Window


def query_string(equals: Mapping[str, str | int], field: str | None, window: Window) -> str:
    """An HTTP library's own encoding breaks `>=`, and the server then quietly matches nothing."""
    terms = [f"{name}={quote(str(value), safe='')}" for name, value in equals.items()]
    if window.start:
        terms.append(f"{field}%3E={_time(window.start)}")
    if window.end:
        terms.append(f"{field}%3C{_time(window.end)}")
    return "&".join(terms)


def _time(moment: datetime) -> str:
    # With no zone, which the server reads as UTC: a bare plus sign would arrive as a space.
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat()
