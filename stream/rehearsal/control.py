"""`/rehearsal/...`: what Python can ask of a `Rehearsal`, for one in another process."""

import msgspec

from schemas.errors import F1StreamError
from stream.rehearsal.api import Rehearsal
from stream.rehearsal.faults import Fault
from stream.rehearsal.messages import NOT_FOUND, Reply, Request, json_reply, refusal
from stream.rehearsal.rows import Rows

PREFIX = "/rehearsal/"


def control(rehearsal: Rehearsal, request: Request) -> Reply:
    """These requests are never limited, counted or spoiled."""
    if "origin" in request.headers:  # any web page can make a browser post to loopback
        return refusal(403, "A web page may not control the rehearsal.")
    try:
        return _obey(rehearsal, request)
    except (msgspec.MsgspecError, RecursionError, F1StreamError) as error:
        return refusal(400, str(error))


def _obey(rehearsal: Rehearsal, request: Request) -> Reply:
    match request.method, request.path.removeprefix(PREFIX).split("/"):
        case "GET", ["requests"]:
            seen: dict[str, object] = {"counts": rehearsal.counts(), "log": rehearsal.requests()}
            return json_reply(200, seen)
        case "DELETE", ["requests"]:
            rehearsal.forget_requests()
        case "POST", ["faults"]:
            rehearsal.inject(msgspec.json.decode(request.body, type=Fault))
        case "DELETE", ["faults"]:
            rehearsal.clear_faults()
        case "DELETE", ["tokens"]:
            rehearsal.expire_tokens()
        case "PUT", ["rows", session_key, endpoint] if session_key.isdecimal():
            rehearsal.replace(int(session_key), endpoint, Rows(request.body).payload())
        case _:
            return NOT_FOUND
    return json_reply(200, {})
