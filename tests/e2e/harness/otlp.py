"""OTLP's requests, written from the protocol's description, and an earshot-otlp to send them to."""

import http.client
import re
import socket
import struct
import time

PROTOBUF, JSON = "application/x-protobuf", "application/json"
GRPC_TRACES = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
GRPC_LOGS = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
SERVER, CLIENT = 2, 3
DATA, HEADERS, SETTINGS, END_STREAM, END_HEADERS = 0, 1, 4, 1, 4


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def fixed64(number, value):
    return varint(number << 3 | 1) + struct.pack("<Q", value)


def attributes(number, pairs):
    values = {key: field(3 if isinstance(value, int) else 1, value) for key, value in pairs.items()}
    return b"".join(field(number, field(1, key) + field(2, value)) for key, value in values.items())


def span(end_ns=None, status=200, id=1, parent=0, kind=SERVER, duration_ns=10**7, trace=b"\xab" * 16):
    end_ns = end_ns or time.time_ns()
    about = {"http.request.method": "GET", "http.route": "/cart", "http.response.status_code": status}
    ids = field(1, trace) + field(2, id.to_bytes(8, "big")) + (field(4, parent.to_bytes(8, "big")) if parent else b"")
    times = fixed64(7, end_ns - duration_ns) + fixed64(8, end_ns)
    return ids + field(5, "GET") + field(6, kind) + times + attributes(9, about)


def log(severity, body):
    return fixed64(1, time.time_ns()) + field(2, severity) + field(5, field(1, body))


def export(records, service="shop", pod="pod-1"):
    """A request of spans or of log records, which have the same wrapping."""
    resource = field(1, attributes(1, {"service.name": service, "k8s.pod.name": pod}))
    return field(1, resource + field(2, b"".join(field(2, record) for record in records)))


def message(body, compressed=False):
    return struct.pack(">BI", compressed, len(body)) + body


def frame(type, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", type, flags, stream) + payload


def grpc_call(data, path=GRPC_TRACES, headers=()):
    """All that a client sends for one call, with the data in pieces that split its prefix."""
    pairs = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "localhost"}
    pairs |= {"content-type": "application/grpc", **dict(headers)}
    block = b"".join(b"\0%c%b%c%b" % (len(k), k.encode(), len(v), v.encode()) for k, v in pairs.items())
    start = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0) + frame(HEADERS, END_HEADERS, 1, block)
    return start + frame(DATA, 0, 1, data[:3]) + frame(DATA, END_STREAM, 1, data[3:])


class Probe:
    def __init__(self, spawn, *flags):
        self.process = spawn("earshot-otlp", "--listen", 0, "--grpc", 0, *flags)
        found = self.process.wait_until(
            lambda: re.search(r"HTTP on \S+:(\d+), .* on \S+:(\d+)\n", self.process.stderr), "listening"
        )
        self.port, self.grpc_port = map(int, found.groups())

    def connect(self, port=None):
        return socket.create_connection(("127.0.0.1", port or self.port), timeout=30)

    def post(self, body, path="/v1/traces", type=PROTOBUF, headers=(), method="POST"):
        """Returns the response, with its body in .body. A list is sent in chunks."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path, body, {"Content-Type": type, **dict(headers)})
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def call(self, data, path=GRPC_TRACES, headers=(), port=None):
        """Returns the gRPC status, and the data of the answer."""
        answer = b""
        with self.connect(port or self.grpc_port) as client, client.makefile("rb") as reader:
            client.sendall(grpc_call(data, path, headers))
            while True:
                size, type, flags, _ = struct.unpack(">IBBI", b"\0" + reader.read(9))
                payload = reader.read(size)
                answer += payload if type == DATA else b""
                if type == HEADERS and flags & END_STREAM:
                    # The name "grpc-status" in HPACK's Huffman code. The value is too short to be coded.
                    value = payload.split(bytes.fromhex("9acac8b21234da8f"))[1]
                    return int(value[1 : 1 + value[0]]), answer

    def stop(self):
        assert self.process.stop() == 0
        return self.process.stderr
