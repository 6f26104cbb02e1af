"""Stands between the loader and the emulator, and does what only the real Write API would.

It always enforces the routing header, the request size, the days that partitions take and the
ban on null array elements. Other faults are set with `on`.
"""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

import grpc
import pyarrow as pa
from google.cloud.bigquery_storage_v1 import types

from tests.services.base import HOST

SERVICE = "google.cloud.bigquery.storage.v1.BigQueryWrite"
MAX_REQUEST_BYTES = 20_000_000
ANY_SIZE = [("grpc.max_receive_message_length", -1)]
Code = grpc.StatusCode


class Hangup(Exception):  # noqa: N818
    """Ends the call with a status."""


@dataclass
class Call:
    step: str  # create, finalize, probe, rows, rejects, or the ledger's event
    stream: str
    size: int = 0
    offset: int | None = None
    rows: pa.RecordBatch | None = None
    payload: bytes = field(default=b"", repr=False)


def hang_up(code, message="injected"):
    async def fault(call, forward):
        raise Hangup(code, message)

    return fault


def answer_with(code, message="injected"):
    """An error in the response, which leaves the connection open."""

    async def fault(call, forward):
        return _response(code, message)

    return fault


async def lose_the_answer(call, forward):
    await forward()
    raise Hangup(Code.UNAVAILABLE, "connection reset")


def refuse_rows(column, value, reason="Field value is not valid"):
    """Reports one bad row at a time: the real list of row errors can be incomplete too."""

    async def fault(call, forward):
        values = call.rows[column].to_pylist()
        return _row_errors({values.index(value): reason}) if value in values else await forward()

    return fault


class Proxy:
    def __init__(self, upstream, day_column="date"):
        self.calls = []
        self.connections = 0
        self.violations = []
        self._day_column = day_column
        self._faults = {}
        self._idle_close = asyncio.Event()
        self._channel = grpc.aio.insecure_channel(upstream)
        self._server = grpc.aio.server(options=ANY_SIZE)
        handlers = {
            "CreateWriteStream": self._unary("CreateWriteStream", "create"),
            "FinalizeWriteStream": self._unary("FinalizeWriteStream", "finalize"),
            "GetWriteStream": self._unary("GetWriteStream", "probe"),
            "AppendRows": grpc.stream_stream_rpc_method_handler(self._append_rows),
        }
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(SERVICE, handlers)]
        )
        self.address = f"{HOST}:{self._server.add_insecure_port(f'{HOST}:0')}"

    async def __aenter__(self):
        await self._server.start()
        return self

    async def __aexit__(self, *_):
        await self._server.stop(None)
        await self._channel.close()

    def on(self, step, fault, *, times=1, after=0):
        """`await fault(call, forward)` answers calls of this step, once `after` have passed."""
        self._faults[step] = [None] * after + [fault] * times

    def heal(self):
        self._faults.clear()

    def close_idle_connections(self):
        self._idle_close.set()
        self._idle_close = asyncio.Event()

    def made(self, step):
        return [call for call in self.calls if call.step == step]

    async def _answer(self, call, forward):
        self.calls.append(call)
        queue = self._faults.get(call.step)
        fault = queue.pop(0) if queue else None
        try:
            return await (fault(call, forward) if fault else forward())
        except grpc.aio.AioRpcError as error:
            raise Hangup(error.code(), error.details()) from error

    def _unary(self, method, step):
        upstream = self._channel.unary_unary(f"/{SERVICE}/{method}")

        async def handle(request, context):
            name = types.FinalizeWriteStreamRequest.deserialize(request).name  # field 1 of each
            try:
                return await self._answer(Call(step, name), lambda: upstream(request))
            except Hangup as hangup:
                await context.abort(*hangup.args)

        return grpc.unary_unary_rpc_method_handler(handle)

    async def _append_rows(self, _requests, context):
        self.connections += 1
        headers = [v for key, v in context.invocation_metadata() if key == "x-goog-request-params"]
        routed_to = parse_qs(headers[0]).get("write_stream") if headers else None
        try:
            while (payload := await self._next_request(context)) is not grpc.aio.EOF:
                call = _parse(payload)
                self._enforce(call, routed_to)
                await context.write(await self._answer(call, lambda c=call: self._append(c)))
        except Hangup as hangup:
            await context.abort(*hangup.args)

    async def _next_request(self, context):
        request = asyncio.ensure_future(context.read())
        closing = asyncio.ensure_future(self._idle_close.wait())
        try:
            await asyncio.wait([request, closing], return_when=asyncio.FIRST_COMPLETED)
            if closing.done():
                raise Hangup(Code.ABORTED, "Closing the stream because it has been inactive")
            return request.result()
        finally:
            closing.cancel()
            request.cancel()

    def _enforce(self, call, routed_to):
        arrays = [column for column in call.rows.columns if pa.types.is_list(column.type)]
        rules = {
            "Cannot route on empty project id": routed_to != [call.stream],
            "The request is too large": call.size >= MAX_REQUEST_BYTES,
            "An array has a null element": any(array.flatten().null_count for array in arrays),
        }
        for message in (message for message, broken in rules.items() if broken):
            self.violations.append(message)
            raise Hangup(Code.INVALID_ARGUMENT, message)

    async def _append(self, call):
        if call.step == "rows" and self._day_column in call.rows.schema.names:
            today = datetime.now(UTC)
            if outside := {
                index: "The value is outside the allowed bounds"
                for index, day in enumerate(call.rows[self._day_column].to_pylist())
                if day and not -timedelta(days=3650) <= day - today <= timedelta(days=366)
            }:
                return _row_errors(outside)
        upstream = self._channel.stream_stream(f"/{SERVICE}/AppendRows")
        (response,) = [answer async for answer in upstream(iter([call.payload]))]
        return response


def _parse(payload):
    request = types.AppendRowsRequest.deserialize(payload)
    schema = pa.ipc.read_schema(pa.py_buffer(request.arrow_rows.writer_schema.serialized_schema))
    rows = pa.ipc.read_record_batch(request.arrow_rows.rows.serialized_record_batch, schema)
    step = "rejects" if "/_rejects/" in request.write_stream else "rows"
    if "/_ledger/" in request.write_stream:
        step = rows["event"][0].as_py()
    offset = request.offset if "offset" in request else None
    return Call(step, request.write_stream, len(payload), offset, rows, payload)


def _response(code, message, **fields):
    error = {"code": code.value[0], "message": message}
    return types.AppendRowsResponse.serialize(types.AppendRowsResponse(error=error, **fields))


def _row_errors(reasons):
    errors = [types.RowError(index=index, message=why) for index, why in reasons.items()]
    return _response(Code.INVALID_ARGUMENT, "Errors found in rows", row_errors=errors)
