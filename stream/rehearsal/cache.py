"""Finished replies, kept so that asking again costs nothing."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

from stream.rehearsal.messages import Reply

_MAX_REPLIES = 1024
_MAX_BYTES = 384 * 2**20


class ReplyCache:
    """Each reply is served for `lifetime_s`, however the rows change meanwhile."""

    def __init__(self, lifetime_s: float) -> None:
        self._lifetime_s = lifetime_s
        self._entries: OrderedDict[Hashable, tuple[float, Reply]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, now_s: float, make: Callable[[], Reply]) -> Reply:
        with self._lock:
            while self._entries and self._oldest_must_go(now_s):
                _, (_, evicted) = self._entries.popitem(last=False)
                self._bytes -= len(evicted.body)
            if key in self._entries:
                return self._entries[key][1]
        reply = make()
        with self._lock:
            if key not in self._entries:
                self._entries[key] = now_s, reply
                self._bytes += len(reply.body)
        return reply

    def _oldest_must_go(self, now_s: float) -> bool:
        made_s, _ = next(iter(self._entries.values()))
        is_full = len(self._entries) > _MAX_REPLIES or self._bytes > _MAX_BYTES
        return is_full or now_s - made_s >= self._lifetime_s
