"""A circuit's corners, from MultiViewer. Optional: a failure here never stops a backfill."""

import logging
from contextlib import aclosing

import msgspec

from schemas.batch import Batch, Kind, join_rows
from schemas.errors import F1StreamError, TransientError
from stream.history import History
from stream.openf1.calendar import CORNERS, Session, circuit_partition
from stream.openf1.client import ALL_TIME
from stream.openf1.http import Http, Transport
from stream.openf1.limiter import Limiter, Rate
from stream.pipeline import Pipeline

log = logging.getLogger(__name__)


class _Circuit(msgspec.Struct):
    corners: list[msgspec.Raw] | None = None


async def fetch_corners(
    pipeline: Pipeline,
    sessions: list[Session],
    *,
    refresh: bool = False,
    transport: Transport | None = None,
) -> None:
    """Once a circuit and season. Its own client, so OpenF1's token can never reach this host."""
    base = pipeline.settings.circuits
    if base is None:
        return
    politely = Limiter(pipeline.settings.home / "circuits.sqlite", [Rate(3, 1)], pipeline.clock)
    circuits = sorted({(s.circuit_key, s.year) for s in sessions if s.circuit_key is not None})
    async with aclosing(Http(base, politely, transport)) as http:
        for circuit_key, year in circuits:
            history = await History.read(pipeline, circuit_partition(circuit_key, year))
            if history.of(CORNERS) and not refresh:
                continue
            try:
                batch = await _fetch(http, f"{base}/{circuit_key}/{year}", history)
            except F1StreamError as error:
                log.warning("Going on without corners: %s", error)
                if isinstance(error, TransientError):
                    return
            else:
                await history.offer(batch)


async def _fetch(http: Http, url: str, history: History) -> Batch:
    fetched_at = history.stamp()
    response = await http.send(url)
    if response.status != 200:
        kind = F1StreamError if response.status == 404 else TransientError
        raise kind(f"{url} answered HTTP {response.status}.")
    try:
        corners = msgspec.json.decode(response.body, type=_Circuit).corners or []
    except (msgspec.MsgspecError, RecursionError) as error:
        raise F1StreamError(f"the reply from {url} is not a circuit ({error}).") from error
    batch = Batch.of(
        join_rows(corners),
        entity=CORNERS,
        partition=history.partition,
        kind=Kind.SNAPSHOT,
        window=ALL_TIME,
        fetched_at=fetched_at,
    )
    if batch.is_oversized:
        raise F1StreamError(f"the reply from {url} is far too large for a circuit.")
    return batch
