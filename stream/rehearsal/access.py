"""Who may ask, and how often."""

import math
import secrets
from collections import deque
from enum import StrEnum
from urllib.parse import parse_qsl

from stream.rehearsal.messages import BAD_PASSWORD, Reply, json_reply, rate_limited


class Tier(StrEnum):
    FREE = "free"  # as hosted: the free limits, and the paid ones for requests with a token
    PAID = "paid"  # the paid limits for everyone
    NONE = "none"


_FREE_LIMITS = {"second": 3, "minute": 30}
_PAID_LIMITS = {"second": 6, "minute": 60}
_SECONDS_IN = {"second": 1, "minute": 60}
_ROUNDING_S = 1e-5  # of a client that waits exactly as long as it must


class RateLimits:
    """Sliding windows, the strictest reading of the limits. Refused requests do not count."""

    def __init__(self, tier: Tier) -> None:
        self._tier = tier
        self._admitted: dict[bool, deque[float]] = {
            is_paid: deque(maxlen=max(_PAID_LIMITS.values())) for is_paid in (False, True)
        }

    def refuse(self, now_s: float, *, is_signed_in: bool, jitter_s: float) -> Reply | None:
        """Counts the request, or gives its 429. Requests that bunched in transit are forgiven."""
        if self._tier is Tier.NONE:
            return None
        is_paid = is_signed_in or self._tier is Tier.PAID
        admitted = self._admitted[is_paid]
        for unit, limit in reversed((_PAID_LIMITS if is_paid else _FREE_LIMITS).items()):
            if len(admitted) >= limit:
                wait_s = admitted[-limit] + _SECONDS_IN[unit] - now_s
                if wait_s > jitter_s + _ROUNDING_S:
                    return rate_limited(f"{limit} requests/{unit}", math.ceil(wait_s))
        admitted.append(now_s)
        return None


class Tokens:
    """With no `credentials`, any user name and password sign in."""

    def __init__(self, lifetime_s: int, credentials: tuple[str, str] | None) -> None:
        self._lifetime_s = lifetime_s
        self._credentials = credentials
        self._expiries: dict[str, float] = {}

    def issue(self, form: bytes, now_s: float) -> Reply:
        fields = dict(parse_qsl(form.decode(errors="replace")))
        given = fields.get("username"), fields.get("password")
        if not all(given) or self._credentials not in (None, given):
            return BAD_PASSWORD
        token = secrets.token_urlsafe()
        self._expiries = {old: end for old, end in self._expiries.items() if end > now_s}
        self._expiries[token] = now_s + self._lifetime_s
        # The lifetime is text on the hosted API too.
        body = {"expires_in": str(self._lifetime_s), "access_token": token, "token_type": "bearer"}
        return json_reply(200, body)

    def accepts(self, authorization: str, now_s: float) -> bool:
        scheme, _, token = authorization.partition(" ")
        return scheme.lower() == "bearer" and now_s < self._expiries.get(token, -math.inf)

    def expire(self) -> None:
        self._expiries.clear()
