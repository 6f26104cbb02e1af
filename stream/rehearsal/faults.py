"""Things that go wrong on request."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal, get_args

import msgspec

from stream.rehearsal import messages
from stream.rehearsal.messages import Reply

Kind = Literal[
    "error",
    "bad_gateway",
    "unavailable",
    "timeout",
    "not_json",
    "not_found",
    "empty",
    "too_much",
    "rate_limit",
    "locked",
    "cut",
    "hang",
    "mqtt_drop",
]
_Seconds = Annotated[float, msgspec.Meta(ge=0)]
_Count = Annotated[int, msgspec.Meta(ge=0)]

# Faults that take the place of the reply.
REPLIES: dict[Kind, Reply] = {
    "error": messages.SERVER_ERROR,
    "bad_gateway": messages.html_reply(502, "Bad Gateway"),
    "unavailable": messages.text_reply(503, "Service Unavailable"),
    "timeout": messages.text_reply(504, "upstream request timeout"),
    "not_json": messages.html_reply(200, "Down for maintenance"),
    "not_found": messages.NOT_FOUND,
    "empty": messages.NO_RESULTS,
    "too_much": messages.TOO_MUCH,
    "rate_limit": messages.rate_limited("3 requests/second", 1),
    "locked": messages.LOCKED,
}


class Fault(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Strikes `times` times or for `seconds`, whichever ends first; with neither, once."""

    kind: Kind
    endpoint: str | None = None  # such as "laps", "token" or "circuits"; None is all of them
    times: _Count | None = None
    seconds: _Seconds | None = None  # of played time, as `starts_in_s` is
    starts_in_s: _Seconds = 0
    after: _Count = 0  # spares this many first
    hang_s: _Seconds = 3600

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):  # or a test with a typo would pass unharmed
            raise ValueError(f"there is no fault {self.kind!r}")

    def spoil(self, reply: Reply) -> Reply:
        if self.kind == "hang":
            return replace(reply, hang_s=self.hang_s)
        return replace(reply, is_cut=self.kind == "cut")


@dataclass
class _Armed:
    fault: Fault
    from_s: float
    until_s: float
    to_spare: int
    to_strike: float


class Faults:
    def __init__(self) -> None:
        self._armed: list[_Armed] = []

    def add(self, fault: Fault, now_s: float) -> None:
        from_s = now_s + fault.starts_in_s
        until_s, times = (
            (math.inf, 1.0) if fault.seconds is None else (from_s + fault.seconds, math.inf)
        )
        to_strike = times if fault.times is None else fault.times
        self._armed.append(_Armed(fault, from_s, until_s, fault.after, to_strike))

    def clear(self) -> None:
        self._armed.clear()

    def strike(
        self, endpoint: str, now_s: float, *, is_mqtt: bool = False, is_anonymous: bool = False
    ) -> Fault | None:
        """The oldest fault that is due for this request or message, which uses one strike up."""
        for armed in self._armed:
            fault = armed.fault
            if (
                armed.to_strike > 0
                and armed.from_s <= now_s < armed.until_s
                and fault.endpoint in (None, endpoint)
                and (fault.kind == "mqtt_drop") == is_mqtt
                and (fault.kind != "locked" or is_anonymous)
            ):
                if armed.to_spare:
                    armed.to_spare -= 1
                    continue
                armed.to_strike -= 1
                return fault
        return None
