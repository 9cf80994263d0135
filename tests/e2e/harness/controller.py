"""An OSC controller, written from the specification and sharing nothing with the server."""

import socket
import struct
import time

from harness.network import udp_socket
from harness.waiting import PATIENCE_S, wait_until

_LAYOUTS = {"i": ">i", "h": ">q", "f": ">f", "d": ">d"}


def _padded(text):
    data = text.encode()
    return data + b"\0" * (4 - len(data) % 4)


def _tag(value):
    return "TF"[not value] if isinstance(value, bool) else {int: "i", float: "f", str: "s"}[type(value)]


def message(address, *values, tags=None):
    tags = tags or "".join(map(_tag, values))
    parts = [_padded(v) if t == "s" else struct.pack(_LAYOUTS[t], v) for t, v in zip(tags, values) if t not in "TF"]
    return _padded(address) + _padded("," + tags) + b"".join(parts)


def bundle(*elements, ahead_s=None):
    tag = 1 if ahead_s is None else int((time.time() + ahead_s + 2208988800) * 2**32)
    return b"#bundle\0" + struct.pack(">Q", tag) + b"".join(struct.pack(">I", len(e)) + e for e in elements)


def decode(data):
    """Returns (address, values)."""

    def string():
        nonlocal data
        text = data[: data.index(b"\0")]
        data = data[len(text) // 4 * 4 + 4 :]
        return text.decode()

    address, values = string(), []
    for tag in string()[1:]:
        if tag == "s":
            values.append(string())
        else:
            values += struct.unpack_from(_LAYOUTS[tag], data)
            data = data[struct.calcsize(_LAYOUTS[tag]) :]
    return address, values


class Controller:
    """heard lists what has come, and state keeps the last value at each address."""

    def __init__(self, server_port=None, host="127.0.0.1"):
        self._socket = udp_socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self._socket.bind((host, 0))
        self.port = self._socket.getsockname()[1]
        self.server_port = server_port
        self.heard, self.state = [], {}

    def close(self):
        self._socket.close()

    def send(self, packet, *values, **options):
        data = packet if isinstance(packet, bytes) else message(packet, *values, **options)
        self._socket.sendto(data, ("127.0.0.1", self.server_port))

    def _receive(self, timeout):
        self._socket.settimeout(timeout)
        address, values = decode(self._socket.recv(65536))
        self.heard.append((address, values))
        self.state[address] = values[0] if len(values) == 1 else values
        return address, values

    def drain(self):
        try:
            while True:
                self._receive(0)
        except BlockingIOError:
            return self.state

    def order(self, packet, *values, **options):
        """Sends, waits until that has been dealt with, and returns the errors that it drew."""
        self.send(packet, *values, **options)
        self.send("/sync")
        errors = []
        while (reply := self._receive(PATIENCE_S))[0] != "/synced":
            errors += reply[1] if reply[0] == "/error" else []
        return errors

    def get(self, *pattern):
        assert self.order("/get", *pattern) == []
        return dict(zip(self.state["/get"][::2], self.state["/get"][1::2]))

    def wait_for(self, address, holds=lambda value: True):
        wait_until(lambda: address in self.drain() and holds(self.state[address]), f"feedback at {address}")
        return self.state[address]
