"""earshot-relay between real probes and a real server, or a sink that stands for one."""

import re
import signal
import socket

import pytest
from harness import network, wire
from harness.processes import run
from harness.waiting import wait_until


class Relay:
    def __init__(self, spawn, *flags, listen="127.0.0.1:0"):
        self.process = spawn("earshot-relay", "--listen", listen, *flags)
        self.process.wait_for("listening on")
        self.port = int(re.search(r"listening on .*:(\d+)", self.process.stderr)[1])
        self.address = f"127.0.0.1:{self.port}"

    def send(self, *datagrams):
        network.send(self.port, *datagrams)

    def _reports(self):
        return re.findall(r"datagrams: .*\n", self.process.stderr)

    def _latest(self):
        return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", self._reports()[-1])}

    def counts(self):
        before = len(self._reports())
        self.process.popen.send_signal(signal.SIGUSR1)
        self.process.wait_until(lambda: len(self._reports()) > before, "its counts")
        return self._latest()

    def stop(self, number=signal.SIGTERM):
        assert self.process.stop(number) == 0
        return self._latest()


@pytest.fixture
def relay(spawn):
    return lambda *flags, **options: Relay(spawn, *flags, **options)


def batch(sequence, count=1, **fields):
    return wire.Batch([wire.Run("fs.read", count)], sequence=sequence, start_ns=sequence * 5_000_000, **fields)


def test_probes_of_one_source_become_one_sender(relay, sink, spawn):
    near = relay("--server", sink.address, "--interval", 100)
    flags = ("--server", near.address, "--source", "web1/app", "--rate", 1000, "--seconds", 0.5)
    probes = [spawn("earshot-test", *flags, "--quality", quality) for quality in (0.25, 0.75)]
    near.send(wire.Batch(source="web1/app"))
    assert [probe.wait() for probe in probes] == [0, 0]
    counts = near.stop()
    runs = sink.runs()
    assert sink.counts() == {"test.tick": 1000} and counts["received"] == counts["forwarded"] == 1000
    assert sum(run.count * run.mean for run in runs) == pytest.approx(500)
    assert max(run.peak for run in runs) == 0.75
    batches = sink.batches()
    assert {batch.source for batch in batches} == {"web1/app"} and batches[-1].goodbye
    assert counts["sent"] == len(batches) and len(runs) < counts["taken"]
    assert len({batch.sender for batch in batches}) == sum(batch.goodbye for batch in batches)
