"""--statsd and --composer: other tools' formats, into a real server."""

import random
import struct
from pathlib import Path

import numpy as np
import pytest
import statsd
from harness import network
from harness.audio import RATE, onsets, read_wav

VECTORS = [line.split("\t") for line in (Path(__file__).parent / "../data/vectors.tsv").read_text().splitlines()]
COMPOSER = {name: bytes.fromhex(data) for format, name, data, _ in VECTORS if format == "composer"}


@pytest.fixture
def listen(serve):
    def start(flag):
        port = network.free_port()
        server = serve("-o", "out.wav", flag, port, "--delay", 200, "--map", "*=geiger")
        server.process.wait_for(f"on 127.0.0.1:{port}")
        return server, port

    return start


def counts(stats):
    assert {cog["source"] for cog in stats["cogs"]} <= {"127.0.0.1"}
    return {cog["type"]: cog["count"] for cog in stats["cogs"]}


def recording(server):
    assert server.process.stop() == 0
    return read_wav("out.wav")[0][:, 0]


def test_a_real_statsd_client_is_counted(listen, monkeypatch):
    server, port = listen("--statsd")
    client = statsd.StatsClient("127.0.0.1", port, prefix="shop")
    monkeypatch.setattr(random, "random", lambda: 0)  # so that every sampled line is sent
    client.incr("orders", 5)
    client.decr("stock", 2)
    client.incr("hits", rate=0.1)
    client.gauge("queue", 12)
    client.set("users", "ann")
    with client.pipeline() as pipeline:
        for _ in range(300):
            pipeline.timing("query", 12.5)
            pipeline.incr("thirds", rate=0.3)
    client.close()
    network.send(port, b"junk\nshop.last:1|c")
    heard = counts(server.settle(invalid=1))
    assert heard.pop("shop.thirds") == pytest.approx(1000, abs=50)
    expected = {"orders": 5, "stock": 2, "hits": 10, "queue": 1, "users": 1, "query": 300, "last": 1}
    assert heard == {f"shop.{name}": count for name, count in expected.items()}


def test_statsd_dialects_give_the_metrics_own_events(listen):
    server, port = listen("--statsd")
    lines = ["a,host=x:1|c", "a;host=x:1|c", "a#host=x:1|c", "a[host=x]:1|c", "db.host:5432:1|c", "meter:3|m"]
    lines += ["datadog.dogstatsd.client.bytes_sent:370|c|#client:py", "job.error:0|g", "queue:2|g", "queue:-2|g"]
    network.send(port, "\n".join(lines).encode())
    stats = server.settle(received=1)
    assert counts(stats) == {"a": 4, "db.host:5432": 1, "meter": 3, "queue": 1} and not stats["invalid"]


def test_a_slower_timer_is_a_harder_event_and_a_sum_is_a_stream(listen):
    peaks = []
    for line in (b"a:0.01|ms", b"a:2000|ms", b"a:20|c"):
        server, port = listen("--statsd")
        network.send(port, line)
        server.settle(played=1)
        audio = recording(server)
        peaks.append(np.abs(audio).max())
    assert peaks[1] > 3 * peaks[0]
    assert np.ptp(np.flatnonzero(np.abs(audio) > 1e-3)) > 0.05 * RATE


@pytest.mark.parametrize(
    "name, expected",
    {
        "empty": {},
        "tick": {"test.tick": 1},
        "timed": {"test.tick": 2},
        "writes": {"stdout.write": 1, "stderr.write": 1},
        "files": {"fs.read": 1, "fs.write": 1},
        "logs": {f"log.{level}": 1 for level in ("error", "warn", "info", "debug", "trace")},
        "log-stats": {"log.error": 1, "log.warn": 2, "log.info": 300, "log.trace": 7},
    }.items(),
)
def test_composer_vectors_play_whole_and_no_part_of_them_does(listen, name, expected):
    server, port = listen("--composer")
    packet = COMPOSER[name]
    network.send(port, packet, *(packet[:size] for size in range(len(packet))))
    stats = server.settle(invalid=len(packet))
    assert (counts(stats), stats["invalid"], stats["dropped"]) == (expected, len(packet), 0)
    if name == "timed":
        assert np.diff(onsets(recording(server), quiet_frames=200, floor=0.02)) == pytest.approx([RATE // 100], abs=1)


def test_a_composer_packet_with_an_unknown_tag_is_invalid(listen):
    server, port = listen("--composer")
    tick = struct.pack("<IB", 0, 0)
    bad = [struct.pack("<IB", 7, 0), struct.pack("<IIB", 5, 5, 0), struct.pack("<IBQI", 0, 2, 0, 0)]
    network.send(port, *(struct.pack("<Q", 2) + tick + event for event in bad), struct.pack("<Q", 2**63) + tick)
    assert server.settle(invalid=4)["received"] == 0
