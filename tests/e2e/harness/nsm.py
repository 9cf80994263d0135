"""A stand-in for a session manager, written from the NSM API."""

import struct

from harness import network
from harness.waiting import PATIENCE_S


def _string(text):
    data = text.encode()
    return data + bytes(4 - len(data) % 4)


def _encode(address, *arguments):
    types = "".join("i" if isinstance(argument, int) else "s" for argument in arguments)
    values = [struct.pack(">i", value) if isinstance(value, int) else _string(value) for value in arguments]
    return b"".join([_string(address), _string("," + types), *values])


def _decode(data):
    def take(kind):
        nonlocal data
        size = 4 if kind == "i" else data.index(0) // 4 * 4 + 4
        taken, data = data[:size], data[size:]
        return {"i": lambda: struct.unpack(">i", taken)[0], "s": lambda: taken.rstrip(b"\0").decode()}[kind]()

    return take("s"), *(take(kind) for kind in take("s")[1:])


class Manager:
    def __init__(self):
        self.socket = network.udp_socket()
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(PATIENCE_S)
        self.url = f"osc.udp://127.0.0.1:{self.socket.getsockname()[1]}/"

    def send(self, client, *message):
        self.socket.sendto(_encode(*message), client)

    def receive(self):
        """Returns (the client's address, (the OSC address, its arguments...)). Skips status messages."""
        while True:
            data, client = self.socket.recvfrom(65536)
            if (message := _decode(data))[0] != "/nsm/client/message":
                return client, message

    def ask(self, client, *message):
        self.send(client, *message)
        sender, answer = self.receive()
        assert sender == client, "all must come from the socket that announced"
        return answer

    def open(self, client, path, client_id):
        self.send(client, "/reply", "/nsm/server/announce", "Welcome", "Stand-in", ":server-control:")
        return self.ask(client, "/nsm/client/open", str(path), "Earshot", client_id)
