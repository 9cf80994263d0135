"""The fault gallery of earshot demo: each fault shows in the events, and only once it has begun."""

import collections
import re
from pathlib import Path

import numpy as np
from harness.processes import run

USUAL = {"net.send", "db.query", "fs.write"}


class Scene:
    """A scene's events. Times are shares of its length, so the fault begins at 0.5."""

    def __init__(self, sink, name, seconds=2):
        # Events are timed here by their batch, so batches must be short.
        run("env", "EARSHOT_FLUSH_MS=5", "earshot", "demo", name, "--seconds", seconds)
        sink.wait_for_goodbye()
        self.seconds = seconds
        batches = [batch for batch in sink.batches() if batch.runs]
        start_ns = min(batch.start_ns for batch in batches)
        self.runs = [((batch.start_ns - start_ns) / 1e9 / seconds, each) for batch in batches for each in batch.runs]

    def rates(self, start, end):
        rates = collections.Counter()
        for time, each in self.runs:
            if start <= time < end:
                rates[each.type] += each.count / ((end - start) * self.seconds)
        return rates

    def quality(self, type, start, end):
        return np.mean([each.mean for time, each in self.runs if each.type == type and start <= time < end])


def test_healthy_holds_its_rates_and_qualities(sink):
    scene = Scene(sink, "healthy")
    for half in (0, 0.5), (0.5, 1):
        rates = scene.rates(*half)
        assert set(rates) == USUAL
        assert 140 < rates["net.send"] < 260 and 140 < rates["db.query"] < 260
    assert all(abs(scene.quality(type, 0, 0.5) - scene.quality(type, 0.5, 1)) < 0.02 for type in USUAL)
    assert sink.counts()["db.query"] >= 0.95 * sink.counts()["net.send"]


def test_stall_stops_the_work_but_not_the_requests(sink):
    scene = Scene(sink, "stall")
    assert set(scene.rates(0, 0.45)) == USUAL
    assert set(scene.rates(0.6, 0.75)) == {"net.send"}
    assert scene.rates(0.75, 1)["db.query"] > 1.3 * scene.rates(0.75, 1)["net.send"]


def test_leak_starts_and_swells(sink):
    scene = Scene(sink, "leak")
    assert set(scene.rates(0, 0.45)) == USUAL
    assert scene.rates(0.6, 1)["mem.grow"] > 100
    assert scene.quality("mem.grow", 0.85, 1) > scene.quality("mem.grow", 0.5, 0.7) + 0.04


def test_leak_takes_real_memory(sink, spawn, prefix):
    process = spawn(prefix / "libexec/earshot/leak", "--seconds", 3)

    def resident_kib():
        return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])

    process.wait_for("forgets")
    before = resident_kib()
    process.wait_until(lambda: resident_kib() > before + 1024, "growing by 1 MiB")


def test_retry_storm_feeds_on_itself(sink):
    scene = Scene(sink, "retry-storm", seconds=3)
    before, early, late = scene.rates(0, 0.45), scene.rates(0.5, 0.65), scene.rates(0.8, 1)
    assert set(before) == USUAL and "fs.write" not in late
    assert late["net.retry"] > 1.5 * early["net.retry"] > 0
    assert late["db.query"] > 1.5 * late["net.send"]


def test_contention_trades_work_for_waiting(sink):
    scene = Scene(sink, "contention")
    before, after = scene.rates(0, 0.45), scene.rates(0.6, 1)
    assert after["lock.wait"] > max(200, 10 * before["lock.wait"])
    assert 0 < after["db.query"] < 0.6 * before["db.query"]
