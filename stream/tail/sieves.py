"""Telling the rows that are news from those already sent. CPU work: call it off the event loop."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import filterfalse
from typing import Any

from schemas.entity import Entity
from stream.tail.rows import Row, key_of, read_row, values_of

# OpenF1 publishes a row before it stores it, which can take 10 s, and caches replies for 3 s more.
REST_TRAILS_MQTT = timedelta(seconds=15)


class SeriesSieve:
    """For rows that are never revised: each key passes once, by whichever route comes first."""

    def __init__(self, entity: Entity) -> None:
        self._entity = entity
        self._last_reply: set[bytes] = set()
        self._keys_by_second: dict[datetime | None, set[Hashable]] = defaultdict(set)

    def unfamiliar(self, reply: list[bytes]) -> list[Row]:
        """The rows that the last reply lacked. Most overlap it, and are never parsed."""
        texts = filterfalse(self._last_reply.__contains__, reply)
        rows = [read_row(self._entity, text) for text in texts]
        self._last_reply = set(reply)
        return rows

    def news(self, rows: Iterable[Row]) -> list[Row]:
        fresh = []
        for row in rows:
            keys = self._keys_by_second[row.time and row.time.replace(microsecond=0)]
            if (key := key_of(self._entity, row)) not in keys:
                keys.add(key)
                fresh.append(row)
        return fresh

    def forget(self, is_past: Callable[[datetime], bool]) -> None:
        for second in [second for second in self._keys_by_second if second and is_past(second)]:
            del self._keys_by_second[second]


@dataclass(slots=True)
class _Sent:
    values: dict[str, Any] | None = None
    polled_text: bytes = b""
    pushed_at: datetime | None = None
    push_id: int = 0


class RevisionSieve:
    """For rows that are revised: a row passes when its values differ from those last sent."""

    def __init__(self, entity: Entity) -> None:
        self._entity = entity
        self._sent: dict[Hashable, _Sent] = defaultdict(_Sent)
        self._up_to_date: set[bytes] = set()  # texts of the last reply that need no second look

    def current(self) -> list[dict[str, Any]]:
        """The values last sent for each key."""
        return [sent.values for sent in list(self._sent.values()) if sent.values]

    def polled(self, reply: list[bytes], asked_at: datetime) -> list[Row]:
        """Passes over rows that MQTT delivered so lately that the reply may be the older."""
        self._up_to_date.intersection_update(reply)
        changed = []
        for text in filterfalse(self._up_to_date.__contains__, reply):
            row = read_row(self._entity, text)
            sent = self._sent[key_of(self._entity, row)]
            if sent.pushed_at and sent.pushed_at > asked_at - REST_TRAILS_MQTT:
                continue
            self._up_to_date.add(text)
            sent.polled_text = text
            if self._revises(sent, row):
                changed.append(row)
        return changed

    def pushed(self, rows: Iterable[Row], now: datetime) -> list[Row]:
        changed = []
        for row in rows:
            sent = self._sent[key_of(self._entity, row)]
            if isinstance(push_id := row.fields.get("_id"), int):
                if push_id < sent.push_id:
                    continue
                sent.push_id = push_id
            sent.pushed_at = now
            if self._revises(sent, row):
                self._up_to_date.discard(sent.polled_text)
                changed.append(row)
        return changed

    def _revises(self, sent: _Sent, row: Row) -> bool:
        before, sent.values = sent.values, values_of(self._entity, row)
        return before != sent.values
