"""What "earshot serve" receives, counts, says and refuses."""

import functools
import itertools
import math
import os
import select
import socket
import time
import unicodedata
from pathlib import Path

import pytest
from harness import network, wire
from harness.pacing import send_paced
from harness.processes import run
from harness.server import Server
from harness.waiting import wait_until
from harness.wire import Batch, Run


@pytest.fixture
def server(jackd, serve):
    return serve()


def counts(stats):
    return {cog["type"]: cog["count"] for cog in stats["cogs"]}


def test_20000_events_a_second_are_all_played(server, spawn):
    """Batches and single plain datagrams, each at that rate, at once."""
    rate, seconds = 20000, 10
    total = rate * seconds
    batches = spawn("earshot-test", "--type", "load", "--rate", rate, "--seconds", seconds)
    event = wire.plain((0, 0.5))
    send_paced(server.port, ((i * 10**9 // rate, event) for i in range(total)))
    assert batches.wait() == 0

    server.send(wire.plain((1, 0.5)))
    wait_until(lambda: "fs.io" in counts(server.stats()), "the last datagram")
    stats = server.settle()
    assert counts(stats) == {"load": total, "actor.message": total, "fs.io": 1}
    assert stats["played"] == 2 * total + 1
    assert [stats[name] for name in ("dropped", "invalid", "lost", "duplicates")] == [0, 0, 0, 0]


def test_each_type_is_announced_once_with_its_effect(server):
    for sender, source in enumerate(("a/x", "b/x")):
        server.send(Batch([Run("cpu.busy", 1), Run("db.query", 1)], sender=sender, source=source))
    server.send(wire.plain((0, 1), (0, 1), (7, 1)))
    server.process.wait_for("type.7")
    lines = (server.process.stdout + server.process.stderr).splitlines()
    for type, effect in {"cpu.busy": "bagpipes", "db.query": "gear", "actor.message": "whistle"}.items():
        assert [effect in line for line in lines if type in line] == [True]


def test_names_stay_text(server):
    names = ["a\x1b[2Jb", "c\nforged", "d\re\x07", "f\x9b31m", "g\udcff", 'h"\\', "%s%n", "i\0j", "köln"]
    server.send(Batch([Run(name, 1) for name in names], source="\x1b]0;title\x07"))
    stats = server.settle(received=len(names))
    assert len(stats["cogs"]) == len(names)
    assert {'h"\\', "%s%n", "köln"} <= set(counts(stats))

    server.process.wait_for("köln")
    for shown in (server.process.stdout + server.process.stderr, server.ctl("stats").stdout):
        assert "%s%n" in shown and "\nforged" not in shown
        assert not [c for c in shown if c != "\n" and unicodedata.category(c) in ("Cc", "Cs")]


def test_an_invalid_datagram_is_counted_and_dropped_whole(server):
    good = Run("spoiled", 1)
    whole = wire.encode(Batch([good, good]))
    invalid = [
        b"",
        wire.plain((0, 0.5))[:-1],
        wire.plain((0, 0.5), (0, math.nan)),
        wire.plain((0, 0.5), (65536, 0.5)),
        b"\xff" * 65507,
        Batch([good, Run("", 1)]),
        Batch([good, Run("x" * 256, 1)]),
        Batch([good, Run("x", 1, mean=math.nan)]),
        Batch([good, Run("x", 1, ticks=[(6_000_000, 0.5)])]),
        Batch([good, Run("x", 1, ticks=[(0, 0.5), (1, 0.5)])]),
        whole[:-8] + b"\xff" * 8,
        *(whole[:size] for size in range(9, len(whole), 7)),
    ]
    server.send(*invalid, Batch([Run("clamped", 3, mean=-1, peak=math.inf)]))
    stats = server.settle(received=3)
    assert (stats["invalid"], stats["received"], counts(stats)) == (len(invalid), 3, {"clamped": 3})


def test_a_datagram_may_have_65507_bytes(serve, port):
    """Only IPv6 can carry more. Its last bytes are empty optional fields."""
    if not Path("/proc/net/if_inet6").exists():
        pytest.skip("needs IPv6")
    server = serve("-o", "out.wav", "--listen", f"[::1]:{port}")
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sender:
        for size in 65508, 65507:
            batch = Batch([Run(f"size.{size}", 8000, ticks=[(n, 0.5) for n in range(8000)])], sender=size)
            sender.sendto(wire.encode(batch).ljust(size, b"\0"), ("::1", port))
    stats = server.settle(received=8000)
    assert (stats["invalid"], counts(stats)) == (1, {"size.65507": 8000})


def test_duplicates_and_loss_show(server):
    server.send(*(Batch([Run("x", 10)], sequence=n, start_ns=n * 5_000_000) for n in (0, 1, 1, 5, 5, 5, 6)))
    stats = server.settle(received=40, duplicates=3)
    assert (stats["received"], stats["duplicates"], stats["lost"]) == (40, 3, 3)


def test_counters_saturate(server):
    server.send(*(Batch([Run("x", 2**63)], sender=sender) for sender in range(3)))
    stats = wait_until(lambda: (now := server.stats())["played"] == 2**64 - 1 and now, "the highest count")
    assert stats["received"] == counts(stats)["x"] == 2**64 - 1


def test_stats_list_thousands_of_cogs(server):
    sent = {}
    for sender in range(10):
        runs = [Run(f"type.{'long.' * 8}{n}", n + 1) for n in range(500)]
        sent |= {(each.type, f"host-{sender}/app"): each.count for each in runs}
        server.send(Batch(runs, sender=sender, source=f"host-{sender}/app"))
        stats = server.settle(received=sum(sent.values()))
    counters = "received played dropped late invalid lost duplicates xruns thinned overruns".split()
    assert list(stats) == [*counters, "delay_ms", "cogs"]
    assert len(stats["cogs"]) == len(sent)
    assert {(cog["type"], cog["source"]): cog["count"] for cog in stats["cogs"]} == sent
    assert all(cog["effect"] == "geiger" and cog["rate"] >= 0 for cog in stats["cogs"])


def test_a_sender_that_keeps_coming_late_gets_a_longer_delay(serve):
    server = serve("-o", "out.wav", "--delay", 30, "--max-delay", 90)
    assert server.stats()["delay_ms"] == 30
    numbers = itertools.count()

    def has_grown():
        n = next(numbers)  # every second one is 150 ms old
        server.send(Batch([Run("fs.io", 1)], sequence=n, start_ns=time.monotonic_ns() - n % 2 * 150_000_000))
        return server.stats()["delay_ms"] == 90

    wait_until(has_grown, "the delay to reach its limit")
    assert "less than --delay" in run("earshot", "serve", "--max-delay", 19, status=2).stderr


def test_a_probe_may_start_first_and_outlives_a_restart(jackd, serve, spawn, port):
    with network.Sink(port) as sink:
        probe = spawn("earshot-test", "--type", "early", "--rate", 200, "--seconds", 120)
        wait_until(sink.datagrams, "the probe to start")
    for _ in range(2):
        server = serve()
        stats = server.settle(played=10)
        assert list(counts(stats)) == ["early"] and stats["lost"] == 0
        assert server.process.stop() == 0
    assert probe.running


@pytest.mark.parametrize("make_output", [os.pipe, os.openpty])
def test_output_that_nobody_reads_stops_nothing_and_loses_nothing(jackd, spawn, port, make_output):
    reader, writer = make_output()
    server = Server(functools.partial(spawn, stdout=writer), port, ())
    names = [f"type.{n}.{'long.' * 12}" for n in range(2000)]
    for first in range(0, len(names), 200):
        server.send(Batch([Run(name, 1) for name in names[first : first + 200]], sender=first))
        server.settle(received=first + 200)

    printed = bytearray()

    def read_all():
        while select.select([reader], [], [], 0)[0]:
            printed.extend(os.read(reader, 1 << 16))
        return printed.count(b"\n") >= len(names)

    wait_until(read_all, "every announcement")
    assert printed.decode().splitlines() == [f"{name} -> geiger" for name in names]
    os.close(reader)
    os.close(writer)


def refusal(*flags, status):
    """The one line with which the server refuses to start."""
    done = run("earshot", "serve", "--listen", "127.0.0.1:0", "--osc", "127.0.0.1:0", *flags, status=status)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize("flag", ["--listen", "--osc"])
def test_a_port_in_use_is_named(jackd, sink, flag):
    line = refusal(flag, sink.address, status=1)
    assert str(sink.port) in line and "in use" in line


def test_the_delay_is_from_0_to_5000_ms(serve):
    for delay in 0, 5000:
        assert serve("-o", f"{delay}.wav", "--delay", delay).process.stop() == 0
    for delay in -1, 5001:
        assert "5000" in refusal(f"--delay={delay}", status=2)


def test_a_missing_jack_server_is_named():
    assert "JACK" in refusal(status=1)


def test_an_unknown_effect_gets_the_list_of_known_ones(server):
    at_start = refusal("--map", "fs.*=tuba", status=2)
    (later,) = server.ctl("map", "fs.*", "tuba", status=1).stderr.splitlines()
    for line in (at_start, later):
        assert all(name in line for name in ("tuba", "geiger", "whistle", "bagpipes"))


def test_ctl_says_when_no_server_answers(port):
    assert str(port) in run("earshot", "ctl", "--osc", f"127.0.0.1:{port}", "stats", status=1).stderr
