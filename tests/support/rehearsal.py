"""A local OpenF1 for tests: on a socket, or in-process on an injected clock."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from stream.rehearsal.access import Tier
from stream.rehearsal.api import Rehearsal, Rules
from stream.rehearsal.faults import Fault
from stream.rehearsal.messages import Request
from stream.rehearsal.playback import Playback
from stream.rehearsal.recording import Recording, read_folders
from stream.rehearsal.server import serve_in_thread
from stream.rehearsal.stage import settings_for
from stream.rehearsal.timeline import Lateness

__all__ = [
    "IN_PROCESS_URL",
    "Fault",
    "Lateness",
    "Playback",
    "Recording",
    "RehearsalTransport",
    "rehearsal_of",
    "serving",
]

IN_PROCESS_URL = "http://127.0.0.1:1/v1"


def rehearsal_of(*sources, clock=None, tier="none", **rules):
    """Each source is a folder, a Recording or a list of Recordings. `rules` are those of Rules."""
    recordings = []
    for source in sources:
        if isinstance(source, Path):
            source = read_folders([source])
        recordings += [source] if isinstance(source, Recording) else source
    return Rehearsal(recordings, Rules(tier=Tier(tier), **rules), clock)


@dataclass(frozen=True)
class Server:
    rehearsal: Rehearsal
    root: str

    @property
    def url(self):
        return f"{self.root}/v1"

    @property
    def env(self):
        """The settings that point f1stream at this server."""
        return settings_for(self.rehearsal, self.root)


@contextmanager
def serving(*sources, **options):
    """A server in a thread, for a Rehearsal or for the arguments of `rehearsal_of`."""
    is_made = len(sources) == 1 and isinstance(sources[0], Rehearsal)
    rehearsal = sources[0] if is_made else rehearsal_of(*sources, **options)
    with serve_in_thread(rehearsal) as root:
        yield Server(rehearsal, root)


class RehearsalTransport(httpx.AsyncBaseTransport):
    """No sockets and no threads. Each reply takes `latency_s` on the rehearsal's clock."""

    def __init__(self, rehearsal, latency_s=0):
        self.rehearsal = rehearsal
        self.latency_s = latency_s

    async def handle_async_request(self, request):
        url, body = request.url, await request.aread()
        reply = self.rehearsal.answer(
            Request(request.method, url.path, url.query.decode(), dict(request.headers), body)
        )
        wait_s = self.latency_s + reply.hang_s
        patience_s = request.extensions.get("timeout", {}).get("read") or float("inf")
        if wait_s:
            await self.rehearsal.clock.sleep(min(wait_s, patience_s))
        if wait_s > patience_s:
            raise httpx.ReadTimeout("timed out", request=request)
        headers = {**reply.headers, "Content-Length": str(len(reply.body))}
        return httpx.Response(reply.status, headers=headers, stream=_Body(reply))


class _Body(httpx.AsyncByteStream):
    def __init__(self, reply):
        self._reply = reply

    async def __aiter__(self):
        body = self._reply.body
        if self._reply.is_cut:
            yield body[: len(body) // 2]
            raise httpx.RemoteProtocolError("peer closed connection before the body was complete")
        yield body
