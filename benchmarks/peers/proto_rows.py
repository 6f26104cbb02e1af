"""The usual way into BigQuery: a protobuf message for each row, through `AppendRowsStream`.

It sends the same columns as f1stream and waits for acknowledgements only at the end. It keeps no
audit, fences nobody and checks no hash. Google's samples add each row to a `ProtoRows` wrapper;
the `tuned` variant gathers them in a plain list, which is faster.
"""

import json
from datetime import UTC, datetime
from itertools import islice

import grpc
import zstandard
from google.cloud.bigquery_storage_v1 import BigQueryWriteClient, types, writer
from google.cloud.bigquery_storage_v1.services.big_query_write import transports
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from schemas.entity import Type

ROWS_A_REQUEST = 10_000
_Field = descriptor_pb2.FieldDescriptorProto
_PROTO_TYPES = {
    Type.INTEGER: _Field.TYPE_INT64,
    Type.TIMESTAMP: _Field.TYPE_INT64,
    Type.FLOAT: _Field.TYPE_DOUBLE,
    Type.BOOLEAN: _Field.TYPE_BOOL,
    Type.TEXT: _Field.TYPE_STRING,
    Type.MIXED: _Field.TYPE_STRING,
}
_PROVENANCE = {
    "_batch_id": Type.TEXT,
    "_row": Type.INTEGER,
    "_fetched_at": Type.TIMESTAMP,
    "_loaded_at": Type.TIMESTAMP,
}


def load(address, entity, batches, *, tuned):
    descriptor, message = _message_type(entity)
    channel = grpc.insecure_channel(address)
    client = BigQueryWriteClient(transport=transports.BigQueryWriteGrpcTransport(channel=channel))
    stream = client.create_write_stream(
        parent=client.table_path("nowhere", "bronze", entity.name),
        write_stream=types.WriteStream(type_=types.WriteStream.Type.COMMITTED),
    )
    schema = {"writer_schema": {"proto_descriptor": descriptor}}
    template = types.AppendRowsRequest(write_stream=stream.name, proto_rows=schema)
    appender = writer.AppendRowsStream(client, template)
    acknowledgements, offset = [], 0
    for batch in batches:
        rows = _serialised(entity, message, batch)
        for start in range(0, batch.header.row_count, ROWS_A_REQUEST):
            part = _gathered(islice(rows, ROWS_A_REQUEST), tuned)
            request = types.AppendRowsRequest(offset=offset + start, proto_rows={"rows": part})
            acknowledgements.append(appender.send(request))
        offset += batch.header.row_count
    for acknowledgement in acknowledgements:
        acknowledgement.result()
    appender.close()
    channel.close()


def _gathered(rows, tuned):
    if tuned:
        return types.ProtoRows(serialized_rows=list(rows))
    part = types.ProtoRows()
    for row in rows:
        part.serialized_rows.append(row)
    return part


def _serialised(entity, message, batch):
    constants = {
        "_batch_id": batch.header.batch_id,
        "_fetched_at": _micros(batch.header.fetched_at),
        "_loaded_at": _micros(datetime.now(UTC)),
    }
    for number, row in enumerate(json.loads(zstandard.decompress(batch.compressed))):
        row[entity.time_field] = _micros(datetime.fromisoformat(row[entity.time_field]))
        yield message(**row, **constants, _row=number).SerializeToString()


def _micros(moment):
    return round(moment.timestamp() * 1_000_000)


def _message_type(entity):
    file = descriptor_pb2.FileDescriptorProto(name=f"{entity.name}.proto")
    descriptor = file.message_type.add(name="Row")
    for number, (name, type_) in enumerate((entity.fields | _PROVENANCE).items(), start=1):
        descriptor.field.add(
            name=name, number=number, type=_PROTO_TYPES[type_], label=_Field.LABEL_OPTIONAL
        )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return descriptor, message_factory.GetMessageClass(pool.FindMessageTypeByName("Row"))
