"""The Storage Write API: make a stream, append Arrow rows to it, finalize it."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import grpc
import pyarrow as pa
from google.api_core import exceptions as api
from google.api_core.gapic_v1.routing_header import to_grpc_metadata
from google.cloud.bigquery_storage_v1 import types
from google.cloud.bigquery_storage_v1.services.big_query_write import BigQueryWriteAsyncClient

from loaders.warehouse.bigquery.errors import mentions, translated
from loaders.warehouse.bigquery.project import Project
from schemas.errors import TransientError

# A request must be under 20 MB. The rest is room for the schema, the name and Arrow's framing.
MAX_APPEND_BYTES = 19_500_000
# What we fill a request to when there is a choice.
USUAL_APPEND_BYTES = 8_000_000
ANSWER_TIMEOUT_S = 120
_GOODBYE_TIMEOUT_S = 2
# Each is a call on one HTTP/2 connection, and past about 100 of those a new call waits for ever.
_MAX_IDLE_CONNECTIONS = 32

_STATUS = {code.value[0]: code for code in grpc.StatusCode}
_Call = Any  # the client types a two-way call as a mere iterable


class StreamClosedError(TransientError):
    """The stream takes no more rows: it was finalized, or it has expired."""


class TableBehindError(TransientError):
    """The Write API does not see the table, or a new column of it. It can lag by minutes."""


@dataclass(frozen=True, order=True, slots=True)
class Stream:
    """Streams sort by age, on the server's clock."""

    created_at: datetime
    name: str


class Streams:
    """One request at a time for each stream: callers see to that."""

    def __init__(self, project: Project, client: BigQueryWriteAsyncClient) -> None:
        self._project = project
        self._client = client
        self._idle: dict[str, _Call] = {}  # by stream, the longest idle first

    def default(self, table: str) -> str:
        """The table's own stream, which takes no offsets and so may repeat rows."""
        return f"{self._project.path(table)}/streams/_default"

    async def create(self, table: str) -> Stream:
        """A committed stream: its rows can be queried as soon as they are acknowledged."""
        with translated(), _table_errors():
            made = await self._client.create_write_stream(
                parent=self._project.path(table),
                write_stream=types.WriteStream(type_=types.WriteStream.Type.COMMITTED),
                retry=None,
                timeout=ANSWER_TIMEOUT_S,
            )
        return Stream(made.create_time, made.name)

    async def finalize(self, stream: str) -> int | None:
        """After this nobody can append. Returns the row count, unless the server forgot it."""
        with translated(), suppress(StreamClosedError), _stream_errors():
            finalized = await self._client.finalize_write_stream(
                name=stream, retry=None, timeout=ANSWER_TIMEOUT_S
            )
            return finalized.row_count
        return None

    async def probe(self, table: str) -> None:
        """Raises unless the Write API answers and lets us in. The table need not exist."""
        with translated(), suppress(api.NotFound):
            await self._client.get_write_stream(
                name=self.default(table), retry=None, timeout=ANSWER_TIMEOUT_S
            )

    async def append(
        self, stream: str, rows: pa.Table, offset: int | None = None
    ) -> Mapping[int, str]:
        """Returns the refused rows, by index with the reason. If there are any, none was written.

        After an error the rows may be in or not. Sending the same rows at the same offset
        settles that; sending any others there would lose them.
        """
        request = await asyncio.to_thread(_request, stream, rows, offset)
        with translated(), _table_errors() if offset is None else _stream_errors():
            async with asyncio.timeout(ANSWER_TIMEOUT_S):
                response = await self._send(stream, request)
            if response.row_errors:
                return {fault.index: fault.message for fault in response.row_errors}
            status = _STATUS[response.error.code]
            if status not in (grpc.StatusCode.OK, grpc.StatusCode.ALREADY_EXISTS):
                await self.disconnect(stream)  # only a new connection sees a new schema
                raise api.from_grpc_status(status, response.error.message)
        return {}

    async def disconnect(self, stream: str) -> None:
        """Says goodbye first: a server may go on counting a call that was only cancelled."""
        if call := self._idle.pop(stream, None):
            try:
                with suppress(api.GoogleAPICallError, TimeoutError):
                    async with asyncio.timeout(_GOODBYE_TIMEOUT_S):
                        await call.done_writing()
                        await call.read()
            finally:
                call.cancel()

    async def aclose(self) -> None:
        await asyncio.gather(*map(self.disconnect, list(self._idle)))
        await self._client.transport.close()

    async def _send(
        self, stream: str, request: types.AppendRowsRequest
    ) -> types.AppendRowsResponse:
        if idle := self._idle.pop(stream, None):
            # The server closes connections that are idle or old, so this failure is routine.
            with suppress(api.GoogleAPICallError):
                return await self._exchange(stream, idle, request)
        # The client leaves the routing header empty, and outside the US the call then fails.
        routing = to_grpc_metadata({"write_stream": stream})
        call = await self._client.append_rows(metadata=[routing], retry=None, timeout=None)
        return await self._exchange(stream, call, request)

    async def _exchange(
        self, stream: str, call: _Call, request: types.AppendRowsRequest
    ) -> types.AppendRowsResponse:
        try:
            # A call that has ended refuses the write without saying why. The read says why.
            with suppress(asyncio.InvalidStateError, api.GoogleAPICallError):
                await call.write(request)
            response: types.AppendRowsResponse = await call.read()
            if response is grpc.aio.EOF:
                raise api.Aborted("the connection ended without an answer")
        except BaseException:
            call.cancel()  # or its late answer would be taken for that of the next request
            raise
        self._idle[stream] = call
        if len(self._idle) > _MAX_IDLE_CONNECTIONS:
            await self.disconnect(next(iter(self._idle)))
        return response


def _request(stream: str, rows: pa.Table, offset: int | None) -> types.AppendRowsRequest:
    """Each request names its stream and schema, so any of them can open a connection."""
    (record_batch,) = rows.combine_chunks().to_batches()
    # Filled in place: proto-plus would copy the rows once for each level of nesting.
    message = types.AppendRowsRequest.pb()(write_stream=stream)
    message.arrow_rows.writer_schema.serialized_schema = rows.schema.serialize().to_pybytes()
    message.arrow_rows.rows.serialized_record_batch = record_batch.serialize().to_pybytes()
    if offset is not None:
        message.offset.value = offset
    request: types.AppendRowsRequest = types.AppendRowsRequest.wrap(message)
    return request


@contextmanager
def _table_errors() -> Iterator[None]:
    try:
        yield
    except (api.NotFound, api.InvalidArgument) as error:
        if isinstance(error, api.NotFound) or mentions(error, "more fields than", "extra fields"):
            raise TableBehindError(f"A BigQuery table is not ready ({error.message}).") from error
        raise


@contextmanager
def _stream_errors() -> Iterator[None]:
    with _table_errors():
        try:
            yield
        except (api.NotFound, api.BadRequest) as error:
            if isinstance(error, api.NotFound | api.OutOfRange) or mentions(
                error, "finalized", "expired", "invalid stream"
            ):
                raise StreamClosedError(f"A BigQuery stream closed ({error.message}).") from error
            raise
