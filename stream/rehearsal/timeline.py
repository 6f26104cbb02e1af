"""When each row of a finished session would have appeared, and in which drafts before that."""

import zlib
from dataclasses import dataclass

import numpy as np

from stream.rehearsal.filters import Filters
from stream.rehearsal.library import Part, find_recorded
from stream.rehearsal.recording import Recording
from stream.rehearsal.revisions import History, history_of
from stream.rehearsal.rows import Floats, Indices

_USUAL_DELAY_S = 2.0


@dataclass(frozen=True)
class Lateness:
    """Rows appear 2 s after their event, except for a seeded `share` that take up to `max_s`."""

    share: float = 0.02
    max_s: float = 30
    seed: int = 0


class Timeline:
    """One endpoint of one session, as the API's append-only store would have filled."""

    def __init__(self, recording: Recording, endpoint: str, lateness: Lateness) -> None:
        self._recording, self._endpoint = recording, endpoint
        self._history = history_of(recording, endpoint)
        self.versions = self._history.versions
        stream = [lateness.seed, recording.session_key, zlib.crc32(endpoint.encode())]
        self.appears_s = _delayed(self._history, lateness, np.random.default_rng(stream))
        self._arrivals = np.argsort(self.appears_s, kind="stable")
        self._arrival_times = self.appears_s[self._arrivals]
        self.ends_s = float(self.appears_s.max(initial=-np.inf))

    def find(self, filters: Filters, now_s: float) -> Part:
        """As the API does: filter first, then keep each row's newest matching version."""
        if now_s >= self.ends_s:
            return find_recorded(self._recording, self._endpoint, filters)
        found = np.flatnonzero(self.versions.matching(filters) & (self.appears_s <= now_s))
        if self._history.row_of is not None:
            rows = self._history.row_of[found]
            found = found[np.diff(rows, append=-1) != 0]
        return self.versions, found[np.argsort(self.appears_s[found], kind="stable")]

    def arriving(self, after_s: float, until_s: float) -> Indices:
        first, last = np.searchsorted(self._arrival_times, [after_s, until_s], side="right")
        return self._arrivals[first:last]


def _delayed(history: History, lateness: Lateness, random: np.random.Generator) -> Floats:
    size = len(history.happens_s)
    usual_s = min(_USUAL_DELAY_S, lateness.max_s)
    is_late = random.random(size) < lateness.share
    delays = np.where(is_late, random.uniform(usual_s, lateness.max_s, size), usual_s)
    appears_s: Floats = history.happens_s + delays
    if history.row_of is not None:  # a late draft holds its revisions back; it never follows them
        for versions in np.split(appears_s, np.flatnonzero(np.diff(history.row_of)) + 1):
            np.maximum.accumulate(versions, out=versions)
    return appears_s
