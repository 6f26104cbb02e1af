"""A BigQuery that says yes and keeps nothing, so that only the client's work is measured.

Every table is created, every query is empty and every append is acknowledged unread.
"""

import json
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import grpc
import httpx
from google.cloud.bigquery_storage_v1 import types

from tests.services.base import HOST, Service, free_port

_calls = []


class Acknowledging(Service):
    def __init__(self, folder):
        super().__init__(folder)
        self.grpc_port = free_port()
        self.rest_url = f"http://{HOST}:{self.port}"
        self.grpc_address = f"{HOST}:{self.grpc_port}"

    def command(self):
        return [sys.executable, "-m", "tests.bigquery.acknowledging", self.port, self.grpc_port]

    def environment(self):
        return super().environment() | {"PYTHONPATH": str(Path(__file__).parents[2])}

    def settings(self):
        return {
            "F1STREAM_WAREHOUSE": "bigquery://nowhere",
            "F1STREAM_BIGQUERY_ENDPOINTS": f"{self.rest_url},{self.grpc_address}",
        }

    def calls(self):
        """`create`, `connect`, `append` or `query`, for each call so far."""
        return httpx.get(f"{self.rest_url}/calls", trust_env=False).json()


class _Rest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if "/tables/" in self.path:
            self._reply({}, 404)
        else:
            dataset = {"datasetReference": {"projectId": "p", "datasetId": "d"}, "location": "US"}
            self._reply(_calls if self.path == "/calls" else dataset)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "query" in body:
            _calls.append("query")
            body = {"jobComplete": True, "totalRows": "0", "schema": {"fields": []}}
        self._reply(body)

    def _reply(self, body, status=200):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _create(request, _context):
    _calls.append("create")
    name = f"{types.CreateWriteStreamRequest.deserialize(request).parent}/streams/{uuid.uuid4()}"
    return types.WriteStream.serialize(types.WriteStream(name=name, create_time=datetime.now(UTC)))


def _append(requests, _context):
    _calls.append("connect")
    acknowledgement = types.AppendRowsResponse.serialize(types.AppendRowsResponse(append_result={}))
    for _ in requests:
        _calls.append("append")
        yield acknowledgement


def _serve(rest_port, grpc_port):
    handlers = {
        "CreateWriteStream": grpc.unary_unary_rpc_method_handler(_create),
        "AppendRows": grpc.stream_stream_rpc_method_handler(_append),
    }
    service = "google.cloud.bigquery.storage.v1.BigQueryWrite"
    server = grpc.server(
        ThreadPoolExecutor(128),
        [grpc.method_handlers_generic_handler(service, handlers)],
        # As Google's front end does, it holds back a connection's calls beyond 100.
        options=[
            ("grpc.max_receive_message_length", 20_000_000),
            ("grpc.max_concurrent_streams", 100),
        ],
    )
    server.add_insecure_port(f"{HOST}:{grpc_port}")
    server.start()
    ThreadingHTTPServer((HOST, int(rest_port)), _Rest).serve_forever()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
