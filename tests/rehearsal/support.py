"""Small hand-made sessions, and a way to ask a rehearsal without HTTP."""

import json
from datetime import UTC, datetime, timedelta

from stream.rehearsal.messages import Request
from tests.support.rehearsal import Recording

START = datetime(2024, 3, 2, 15, tzinfo=UTC)


class SteppedClock:
    """Moves only when slept on or advanced."""

    def __init__(self, now=START + timedelta(days=400)):
        self._now = now

    def now(self):
        return self._now

    def advance(self, seconds):
        self._now += timedelta(seconds=seconds)

    async def sleep(self, seconds):
        self.advance(seconds)


def date(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def session_row(key=1, starts_s=0, **fields):
    times = {"date_start": date(starts_s), "date_end": date(starts_s + 7200)}
    return {"session_key": key, "meeting_key": 10, "year": 2024, **times, **fields}


def recording(key=1, starts_s=0, **endpoints):
    return Recording.of({"sessions": [session_row(key, starts_s)], **endpoints})


def get(rehearsal, target, **headers):
    path, _, query = target.partition("?")
    return rehearsal.answer(Request("GET", f"/v1/{path}", query, headers))


def rows(rehearsal, target):
    reply = get(rehearsal, target)
    if reply.body == b'{"detail":"No results found."}':
        return []
    assert reply.status == 200, reply.body
    return json.loads(reply.body)


def sign_in(rehearsal, form=b"username=me&password=pw"):
    return rehearsal.answer(Request("POST", "/token", body=form))


def bearer(rehearsal):
    return {"authorization": f"Bearer {json.loads(sign_in(rehearsal).body)['access_token']}"}
