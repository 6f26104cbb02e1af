"""The API itself: a request in, a reply out, with no sockets and no sleeping."""

import gzip
import logging
import math
import threading
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from email.utils import format_datetime
from functools import partial
from typing import Any

import msgspec

from schemas.errors import F1StreamError, UsageError
from stream.clock import Clock, SystemClock
from stream.rehearsal import messages
from stream.rehearsal.access import RateLimits, Tier, Tokens
from stream.rehearsal.cache import ReplyCache
from stream.rehearsal.faults import REPLIES, Fault, Faults
from stream.rehearsal.filters import Filters, parse_filters
from stream.rehearsal.library import Finder, Library, find_recorded
from stream.rehearsal.messages import Reply, Request
from stream.rehearsal.playback import Playback, Player
from stream.rehearsal.recording import CIRCUITS, Recording

log = logging.getLogger(__name__)

_LIVE_CACHE_S = 3
_LOG_LENGTH = 100_000
_TOKEN = "token"


@dataclass(frozen=True)
class Rules:
    tier: Tier = Tier.FREE
    max_rows: int = 60_000  # a larger reply is a 422
    gzip: bool = True  # for clients that accept it
    live_lock: bool = False  # refuse anonymous requests within 30 minutes of a session
    token_lifetime_s: int = 3600  # on the wall clock, as the rate limits are
    credentials: tuple[str, str] | None = None  # None lets any user name and password in


@dataclass(frozen=True)
class Served:
    at: datetime
    played_at: datetime
    endpoint: str
    query: str
    status: int
    row_count: int
    fault: str | None


class Rehearsal:
    """Every method may be called from any thread, also while it is being served."""

    def __init__(
        self,
        recordings: Iterable[Recording],
        rules: Rules | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.rules = rules or Rules()
        self.clock = clock or SystemClock()
        self.library = Library(recordings)
        self.player: Player | None = None
        self._cache = ReplyCache(math.inf)
        self._limits = RateLimits(Tier(self.rules.tier))
        self._tokens = Tokens(self.rules.token_lifetime_s, self.rules.credentials)
        self._faults = Faults()
        self._served: deque[Served] = deque(maxlen=_LOG_LENGTH)
        self._counts: Counter[int] = Counter()
        self._lock = threading.Lock()

    def now(self) -> datetime:
        """The data's own clock, which every reply gives in its `Date` header."""
        return (self.player or self.clock).now()

    def play(self, playback: Playback) -> Player:
        """From now on rows appear as they did live. Blocks while the session is indexed."""
        self.player = Player(self.library, playback, self.clock)
        self._cache = ReplyCache(_LIVE_CACHE_S)
        return self.player

    def stop_playing(self) -> None:
        """Back to the present, where every session is over."""
        self.player = None
        self._cache = ReplyCache(math.inf)

    def replace(self, session_key: int, endpoint: str, rows: bytes | list[Any]) -> None:
        """An upstream correction. A session's `sessions` rows may list other sessions after it."""
        with self._lock:
            recordings = dict(self.library.recordings)
            if session_key not in recordings:
                raise UsageError(f"Session {session_key} is not being served.")
            recordings[session_key] = recordings[session_key].replacing(endpoint, rows)
            self.library = Library(recordings.values())
            self._cache = ReplyCache(_LIVE_CACHE_S if self.player else math.inf)

    def inject(self, fault: Fault) -> None:
        with self._lock:
            self._faults.add(fault, self.now().timestamp())

    def clear_faults(self) -> None:
        with self._lock:
            self._faults.clear()

    def drops_message(self, endpoint: str, played_s: float) -> bool:
        with self._lock:
            return self._faults.strike(endpoint, played_s, is_mqtt=True) is not None

    def expire_tokens(self) -> None:
        with self._lock:
            self._tokens.expire()

    def requests(self) -> list[Served]:
        """The newest 100,000, oldest first."""
        with self._lock:
            return list(self._served)

    def counts(self) -> Counter[int]:
        """Requests by status."""
        with self._lock:
            return self._counts.copy()

    def forget_requests(self) -> None:
        with self._lock:
            self._served.clear()
            self._counts.clear()

    def answer(self, request: Request) -> Reply:
        """CPU work: up to a second or two when it is the first to ask for a race's telemetry."""
        endpoint = _endpoint_of(request)
        with self._lock:
            at, now = self.clock.now(), self.now()
            is_anonymous = "authorization" not in request.headers and endpoint not in (
                _TOKEN,
                CIRCUITS,
            )
            fault = self._faults.strike(endpoint, now.timestamp(), is_anonymous=is_anonymous)
            reply = REPLIES.get(fault.kind) if fault else None
            reply = reply or self._at_the_door(request, endpoint, at.timestamp(), now)
        reply = reply or self._look_up(request, endpoint, now)
        if fault:
            reply = fault.spoil(reply)
        kind = fault.kind if fault else None
        with self._lock:
            self._counts[reply.status] += 1
            self._served.append(
                Served(at, now, endpoint, request.query, reply.status, reply.row_count, kind)
            )
        return replace(reply, headers={**reply.headers, "Date": format_datetime(now, usegmt=True)})

    def _at_the_door(
        self, request: Request, endpoint: str, at_s: float, now: datetime
    ) -> Reply | None:
        """The reply, when it does not depend on any rows."""
        if not endpoint:
            return messages.NOT_FOUND
        if endpoint == CIRCUITS:  # another service, with no limits in common
            return None
        authorization = request.headers.get("authorization")
        is_signed_in = self._tokens.accepts(authorization or "", at_s)
        if authorization and not is_signed_in and endpoint != _TOKEN:
            return messages.BAD_TOKEN
        if refusal := self._limits.refuse(
            at_s, is_signed_in=is_signed_in, jitter_s=request.jitter_s
        ):
            return refusal
        if endpoint == _TOKEN:
            return self._tokens.issue(request.body, at_s)
        if self.rules.live_lock and not is_signed_in and self.library.is_live(now):
            return messages.LOCKED
        return None

    def _look_up(self, request: Request, endpoint: str, now: datetime) -> Reply:
        cache = self._cache  # taken first, so that replaced rows never enter the new cache
        library, player = self.library, self.player
        if endpoint == CIRCUITS:
            circuit = library.circuit(request.path.removeprefix(f"/{CIRCUITS}/"))
            return messages.json_reply(200, msgspec.Raw(circuit)) if circuit else messages.NOT_FOUND
        try:
            filters = parse_filters(request.query, library.latest(now))
        except ValueError:
            return messages.SERVER_ERROR
        find = partial(player.find, now) if player else find_recorded
        use_gzip = self.rules.gzip and "gzip" in request.headers.get("accept-encoding", "")
        make = partial(self._rows_reply, library, endpoint, filters, find, use_gzip)
        try:
            return cache.get((endpoint, repr(filters), use_gzip), now.timestamp(), make)
        except F1StreamError as error:  # a damaged file must not pass for an empty one
            log.error("%s", error)
            return messages.SERVER_ERROR

    def _rows_reply(
        self, library: Library, endpoint: str, filters: Filters, find: Finder, use_gzip: bool
    ) -> Reply:
        found = library.select(endpoint, filters, find)
        if not found:
            return messages.NO_RESULTS
        if len(found) > self.rules.max_rows:
            return messages.TOO_MUCH
        body, headers = found.payload(), {"Content-Type": "application/json"}
        if use_gzip:
            body = gzip.compress(body, compresslevel=1, mtime=0)
            headers["Content-Encoding"] = "gzip"
        return Reply(200, body, headers, len(found))


def _endpoint_of(request: Request) -> str:
    """Empty when there is no such route."""
    match request.method, request.path.strip("/").split("/"):
        case "POST", ["token"]:
            return _TOKEN
        case "GET", ["circuits", _, _]:
            return CIRCUITS
        case "GET", ["v1", endpoint] if endpoint not in (_TOKEN, CIRCUITS):
            return endpoint
    return ""
