"""An HTTP proxy, between f1stream and a server of the test's own, that goes wrong on request."""

import http.client
import socket
import struct
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.services.base import HOST, free_port

ANSWERS = {
    "403": (403, b"<Error><Code>InvalidAccessKeyId</Code><Message>Revoked</Message></Error>"),
    "409": (409, b"<Error><Code>ConditionalRequestConflict</Code></Error>"),
    "429": (429, b""),
    "500": (500, b"<Error><Code>InternalError</Code></Error>"),
    "503": (503, b"<Error><Code>SlowDown</Code></Error>"),
    "web page": (200, b"<html><body>Please sign in</body></html>"),
}


class FaultyProxy(ThreadingHTTPServer):
    """Each entry of `faults` spoils one request: one of ANSWERS, reset, hang, cut or lost reply."""

    def __init__(self, upstream_port, hang_s=1):
        super().__init__((HOST, free_port()), _Handler)
        self.upstream_port = upstream_port
        self.hang_s = hang_s
        self.url = f"http://{HOST}:{self.server_port}"
        self.faults = deque()
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients die and servers restart here all the time."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = None
        with suppress(IndexError):
            fault = self.server.faults.popleft()
        if fault in ANSWERS:
            return self.answer(*ANSWERS[fault], {})
        if fault == "hang":
            self.server.closing.wait(self.server.hang_s)
        if fault in ("reset", "hang"):
            return self.reset()
        status, reply, headers = self.forward(body)
        if fault != "lost reply":
            self.answer(status, reply, headers, cut=fault == "cut")
        return self.reset() if fault else None

    do_GET = do_PUT = do_POST = do_DELETE = handle_request  # noqa: N815

    def forward(self, body):
        upstream = http.client.HTTPConnection(HOST, self.server.upstream_port, timeout=60)
        try:
            headers = {name: value for name, value in self.headers.items() if name != "Expect"}
            upstream.request(self.command, self.path, body, headers)
            reply = upstream.getresponse()
            return reply.status, reply.read(), dict(reply.headers)
        finally:
            upstream.close()

    def answer(self, status, body, headers, cut=False):
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
