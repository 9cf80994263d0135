"""Real nats-servers on loopback, and a client that speaks just enough of the protocol."""

import contextlib
import json
import signal
import socket
from pathlib import Path

from harness import wire
from harness.waiting import PATIENCE_S


def free_tcp_ports(count):
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


class Node:
    """One nats-server, which is not running until start(). config is text for its configuration file."""

    def __init__(self, spawn, config="", port=None):
        self._spawn = spawn
        self.config = config
        self.port = port or free_tcp_ports(1)[0]
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"nats://{self.address}"
        self.process = None

    def start(self):
        path = Path(f"nats-{self.port}.conf")
        path.write_text(f"listen: {self.address}\n{self.config}\n")
        # Debian keeps it out of an ordinary user's PATH.
        debian = Path("/usr/sbin/nats-server")
        self.process = self._spawn(debian if debian.exists() else debian.name, "-a", "127.0.0.1", "-c", path)
        self.process.wait_for("Server is ready")
        return self

    def kill(self):
        self.process.stop(signal.SIGKILL)


class Cluster:
    """Three running nodes that have found each other. url names them all."""

    def __init__(self, spawn, config=""):
        ports = free_tcp_ports(6)
        routes = ", ".join(f'"nats://127.0.0.1:{port}"' for port in ports[3:])
        self.nodes = [
            Node(spawn, f"{config}\ncluster {{ name: fleet, listen: 127.0.0.1:{route}, routes: [{routes}] }}", port)
            for port, route in zip(ports[:3], ports[3:])
        ]
        self.url = ",".join(node.url for node in self.nodes)
        for node in self.nodes:
            node.start()
        for node in self.nodes:
            node.process.wait_until(lambda: self._count_known(node) == 3, "finding the other nodes")

    @staticmethod
    def _count_known(node):
        with socket.create_connection(("127.0.0.1", node.port), PATIENCE_S) as link, link.makefile("rb") as lines:
            return len(json.loads(lines.readline().removeprefix(b"INFO")).get("connect_urls", ()))


class Client:
    """Publishes and subscribes without TLS. login holds fields of CONNECT, such as auth_token."""

    def __init__(self, node, *subjects, **login):
        self._socket = socket.create_connection(("127.0.0.1", node.port), PATIENCE_S)
        self._lines = self._socket.makefile("rb")
        self._messages = []
        self._socket.sendall(f"CONNECT {json.dumps({'verbose': False, **login})}\r\n".encode())
        for number, subject in enumerate(subjects):
            self._socket.sendall(f"SUB {subject} {number}\r\n".encode())
        self.flush()

    def publish(self, subject, *payloads):
        """Sends each bytes object or wire.Batch, without waiting for the node."""
        encoded = (wire.encode(each) if isinstance(each, wire.Batch) else each for each in payloads)
        self._socket.sendall(b"".join(b"PUB %s %d\r\n%s\r\n" % (subject.encode(), len(data), data) for data in encoded))

    def flush(self):
        self._socket.sendall(b"PING\r\n")
        while (words := self._lines.readline().split()) != [b"PONG"]:
            assert words and words[0] != b"-ERR", f"NATS hung up: {words}"
            if words[0] == b"PING":
                self._socket.sendall(b"PONG\r\n")
            elif words[0] == b"MSG":
                self._messages.append((words[1].decode(), self._lines.read(int(words[-1]) + 2)[:-2]))

    def batches(self):
        """Every (subject, wire.Batch) so far."""
        self.flush()
        return [(subject, wire.decode(payload)) for subject, payload in self._messages]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._lines.close()
        self._socket.close()
