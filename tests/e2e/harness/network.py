"""UDP on loopback."""

import collections
import contextlib
import select
import socket
import threading

from harness import wire
from harness.waiting import wait_until


def udp_socket():
    return socket.socket(socket.AF_INET, socket.SOCK_DGRAM)


def free_port():
    with udp_socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def send(port, *datagrams):
    """Sends each bytes object or wire.Batch."""
    with udp_socket() as sender:
        for datagram in datagrams:
            data = wire.encode(datagram) if isinstance(datagram, wire.Batch) else datagram
            sender.sendto(data, ("127.0.0.1", port))


class Sink:
    """Keeps every datagram that reaches a port."""

    def __init__(self, port=0):
        self._socket = udp_socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self._socket.bind(("127.0.0.1", port))
        self._socket.setblocking(False)
        self.port = self._socket.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self._datagrams = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._listen)

    def _drain(self):
        with self._lock, contextlib.suppress(BlockingIOError):
            while True:
                self._datagrams.append(self._socket.recv(65536))

    def _listen(self):
        while not self._closing.is_set():
            select.select([self._socket], [], [], 0.02)
            self._drain()

    def datagrams(self):
        self._drain()
        return list(self._datagrams)

    def batches(self):
        return [wire.decode(datagram) for datagram in self.datagrams()]

    def runs(self, type=None):
        return [run for batch in self.batches() for run in batch.runs if type in (None, run.type)]

    def counts(self):
        """Events so far, by type."""
        counts = collections.Counter()
        for run in self.runs():
            counts[run.type] += run.count
        return counts

    def labels(self, type):
        """A type's events so far, by unit and detail."""
        counts = collections.Counter()
        for run in self.runs(type):
            counts[run.unit, run.detail] += run.count
        return counts

    def wait_for_goodbye(self):
        wait_until(lambda: any(batch.goodbye for batch in self.batches()), "a goodbye")

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._thread.join()
        self._socket.close()
