"""An object's key carries its batch's header, so that a listing is the catalogue.

v1/<partition>/<entity>/<fetched at>_<kind>_<from>_<to>_<rows>_<sha256>.json.zst
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from schemas.batch import Header, Kind
from schemas.errors import F1StreamError
from schemas.window import Window

FORMAT = "v1"
_OPEN = "open"
_TIME = r"\d{8}T(?!24)\d{6}(?:\.(?!0{6})\d{6})?Z"  # only the one spelling that we write
_KEY = re.compile(
    rf"{FORMAT}/([^/]+)/([^/]+)/({_TIME})_(snapshot|delta)_({_TIME}|{_OPEN})_({_TIME}|{_OPEN})"
    r"_(0|[1-9]\d{0,8})_([0-9a-f]{64})\.json\.zst",
    re.ASCII,
)


def key_of(header: Header) -> str:
    window = f"{_stamp(header.window.start)}_{_stamp(header.window.end)}"
    name = f"{_stamp(header.fetched_at)}_{header.kind}_{window}_{header.row_count}"
    return f"{FORMAT}/{header.partition}/{header.entity}/{name}_{header.content_hash}.json.zst"


def header_of(key: str) -> Header | None:
    """None for a key that we did not write, such as a file manager's litter."""
    match = _KEY.fullmatch(key)
    if not match:
        return None
    partition, entity, fetched, kind, start, end, rows, digest = match.groups()
    try:
        window = Window(*(None if e == _OPEN else datetime.fromisoformat(e) for e in (start, end)))
        fetched_at = datetime.fromisoformat(fetched)
        return Header(entity, partition, Kind(kind), window, fetched_at, digest, int(rows))
    except ValueError:
        return None


def refuse_newer_formats(top_folders: Iterable[str]) -> None:
    for name in top_folders:
        if re.fullmatch(r"v\d{1,9}", name) and int(name[1:]) > int(FORMAT[1:]):
            raise F1StreamError(
                f"The archive holds format {name}, and this f1stream reads up to {FORMAT}. "
                "Upgrade f1stream."
            )


def _stamp(moment: datetime | None) -> str:
    if moment is None:
        return _OPEN
    text = moment.astimezone(UTC).replace(tzinfo=None).isoformat()
    return text.replace("-", "").replace(":", "") + "Z"
