"""Senders with odd clocks, senders and servers that stop or die, and senders without restraint."""

import collections
import heapq
import itertools
import operator
import re
import signal
import struct
import time
from pathlib import Path

import numpy as np
import pytest
from harness import network, wire
from harness.audio import RATE, onsets
from harness.jack import TAKES
from harness.pacing import meanwhile, send_paced
from harness.processes import run
from harness.waiting import wait_until
from harness.wire import Batch, Run

NS_PER_S = 10**9
DAY_S = 86400
TICKS_PER_S = 20
TICK_NS = NS_PER_S // TICKS_PER_S
# Leaves room for a busy machine to hold up a sender.
PATIENT = ("--delay", 100)


def give_stems(server, types):
    """Gives each type a geiger of its own, and returns their left ports."""
    for type in types:
        server.ctl("add", type, "geiger")
        server.ctl("map", type, type)
    return [f"earshot:{type}_L" for type in types]


def assert_even(clicks, name):
    gaps = np.diff(onsets(clicks)[1:])  # The recording may begin in the middle of a click.
    assert len(gaps) >= TICKS_PER_S - 3 and np.abs(gaps - RATE // TICKS_PER_S).max() <= 1, (name, gaps)


def counts(server):
    return {cog["type"]: cog["count"] for cog in server.stats()["cogs"]}


def ticker(type, clock=lambda ns: ns, first_number=0, flush_ticks=1, span_ticks=1, heartbeat=False):
    """Yields (when to send, datagram) for even ticks. clock() turns true nanoseconds into the sender's."""
    sender, numbers = hash(type) % 2**64, itertools.count(first_number)

    def encode(start_ns, span_ns, runs):
        start = clock(start_ns) % 2**64
        return wire.encode(Batch(runs, sender, next(numbers) % 2**32, f"host/{type}", start, span_ns))

    if heartbeat:
        yield 0, encode(0, 0, [])
    runs = [Run(type, span_ticks, ticks=[(n * TICK_NS, 0.5) for n in range(span_ticks)])]
    for tick in itertools.count(0, span_ticks):
        yield (tick // flush_ticks + 1) * flush_ticks * TICK_NS, encode(tick * TICK_NS, span_ticks * TICK_NS, runs)


def sending(port, tickers):
    return meanwhile(lambda stopping: send_paced(port, heapq.merge(*tickers, key=operator.itemgetter(0)), stopping))


def jump(by_s):
    return lambda ns: ns + (DAY_S + by_s * (ns > NS_PER_S // 4)) * NS_PER_S


def test_any_clock_and_any_numbering_keep_the_rhythm(jackd, serve):
    senders = {
        "days": {"clock": lambda ns: ns + 400 * DAY_S * NS_PER_S},
        "clockwraps": {"clock": lambda ns: ns - 2 * NS_PER_S},
        "fast": {"clock": lambda ns: ns + ns * 200 // 10**6},
        "slow": {"clock": lambda ns: ns - ns * 200 // 10**6},
        "forward": {"clock": jump(3600)},
        "back": {"clock": jump(-3600)},
        "numberwraps": {"first_number": 2**32 - 2 * TICKS_PER_S},
    }
    server = serve(*PATIENT)
    stems = give_stems(server, senders)
    with sending(server.port, [ticker(type, **how) for type, how in senders.items()]):
        wait_until(lambda: counts(server).get("back", 0) > TICKS_PER_S, "the jumps to be over")
        for type, clicks in zip(senders, jackd.record(stems, 1, spoiled=server.missed).T):
            assert_even(clicks, type)
        wait_until(lambda: counts(server)["numberwraps"] > 2 * TICKS_PER_S, "the wrap")
    stats = server.settle()
    assert (stats["lost"], stats["duplicates"], stats["invalid"]) == (0, 0, 0)


def test_long_flushes_lose_nothing_from_the_first_on(jackd, serve):
    senders = {
        "half": {"flush_ticks": 10, "span_ticks": 10, "heartbeat": True},
        "whole": {"flush_ticks": 20, "span_ticks": 20, "heartbeat": True},
        "split": {"flush_ticks": 20, "span_ticks": 2},
        "greeted": {"flush_ticks": 20, "span_ticks": 2, "heartbeat": True},
    }

    def dropped_in_two_flushes():
        """None if the machine held up the sender, so that a flush was no longer one."""
        server = serve("--delay", 200)
        flushes = heapq.merge(*(ticker(type, **how) for type, how in senders.items()), key=operator.itemgetter(0))
        lateness_ns, origin_ns = collections.defaultdict(list), time.monotonic_ns()

        def timed():
            for due_ns, datagram in itertools.takewhile(lambda each: each[0] <= 2 * NS_PER_S, flushes):
                yield due_ns, datagram
                lateness_ns[due_ns].append(time.monotonic_ns() - origin_ns - due_ns)

        send_paced(server.port, timed())
        dropped = server.settle(received=2 * TICKS_PER_S * len(senders))["dropped"]
        server.process.stop()
        return dropped if all(max(each) < 150e6 and np.ptp(each) < 20e6 for each in lateness_ns.values()) else None

    takes = (dropped_in_two_flushes() for _ in range(TAKES))
    assert next((dropped for dropped in takes if dropped is not None), "every take was spoiled") == 0


def test_real_probes_days_apart_play_together(jackd, serve, spawn):
    def ahead(days):
        return "unshare", "--map-current-user", "--keep-caps", "--time", "--monotonic", days * DAY_S

    if run(*ahead(1), "true", status=None).returncode:
        pytest.skip("needs time namespaces")
    probes = {"today": 0, "soon": 3, "later": 300}
    server = serve(*PATIENT)
    stems = give_stems(server, probes)
    for type, days in probes.items():
        spawn(*ahead(days), "earshot-test", "--type", type, "--rate", TICKS_PER_S, "--seconds", 120)
    wait_until(lambda: min(counts(server).get(type, 0) for type in probes) >= 5, "every probe")
    for type, clicks in zip(probes, jackd.record(stems, 1, spoiled=server.missed).T):
        assert_even(clicks, type)


def test_a_probe_and_a_server_are_suspended_killed_and_restarted(jackd, serve, spawn):
    def start_probe():
        return spawn("earshot-test", "--type", "tick", "--rate", TICKS_PER_S, "--seconds", 120)

    def play_on():
        server.settle(played=server.stats()["played"] + 5)

    def start_server():
        server = serve(*PATIENT)
        return server, give_stems(server, ["tick"])

    jackd.stop()
    jackd.start(timeout_ms=100)  # It waits ten times this for a client that was killed.
    (server, stems), probe = start_server(), start_probe()
    play_on()
    for process in probe, server.process:
        dropped = server.stats()["dropped"]
        process.popen.send_signal(signal.SIGSTOP)
        time.sleep(0.7)  # how long the fault lasts: past the delay and the 250 ms that an event may be late
        process.popen.send_signal(signal.SIGCONT)
        server.settle(dropped=dropped + 1)
        play_on()

    assert probe.stop(signal.SIGKILL) == -signal.SIGKILL
    start_probe()
    play_on()
    assert [server.stats()[name] for name in ("lost", "duplicates")] == [0, 0]

    assert server.process.stop(signal.SIGKILL) == -signal.SIGKILL
    wait_until(lambda: stems[0] not in jackd.ports(), "JACK to miss the server")
    server, stems = start_server()
    play_on()
    assert_even(jackd.record(stems, 1, spoiled=server.missed)[:, 0], "after it all")
    assert [server.stats()[name] for name in ("lost", "duplicates")] == [0, 0]


def new_senders(count):
    """Datagrams without end, each from a new sender and source, with four new types."""
    runs = [Run(f"{kind}.########", count, 1, 1) for kind in ("cpu", "db", "fs", "odd")]
    rest = wire.encode(Batch(runs, source="########/app"))[12:]
    return (wire.MAGIC + struct.pack("<Q", 100 + n) + rest.replace(b"########", b"%08d" % n) for n in itertools.count())


def test_endless_names_and_huge_counts_spare_memory_ears_and_an_ordinary_cog(jackd, serve, spawn):
    server = serve(*PATIENT, "--memory", 4)
    (stem,) = give_stems(server, ["ordinary"])
    spawn("earshot-test", "--type", "ordinary", "--rate", TICKS_PER_S, "--seconds", 120)
    server.settle(played=3)
    names = new_senders(1)

    def is_read():
        sockets = Path("/proc/net/udp").read_text()
        return re.search(rf"0100007F:{server.port:04X} \S+ \S+ \S+:0{{8}} ", sockets)

    def resident_mib_after(n_datagrams):
        for _ in range(n_datagrams // 200):
            network.send(server.port, *itertools.islice(names, 200))
            server.process.wait_until(is_read, "reading")
        return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024

    # Each round is more senders, cogs and events than the server keeps.
    empty, full, later = map(resident_mib_after, (0, 40_000, 40_000))
    assert later - full < (full - empty) / 10 and later < 244, (empty, full, later)

    def ordinary_cog_sounds():
        take = jackd.record(["earshot:out_L", "earshot:out_R", stem], 1)
        assert np.abs(take).max() < 10 ** (-1 / 20)
        flood = take[:, 0] - take[:, 2]
        return np.std(flood) > 0.01 and len(onsets(take[:, 2], floor=1e-3)) >= TICKS_PER_S - 1

    # The counters are saturated from here on, so they cannot tell of a spoiled take.
    with sending(server.port, [zip(itertools.count(0, NS_PER_S // 500), new_senders(2**63))]):
        wait_until(ordinary_cog_sounds, "every click of the ordinary cog, beside the flood")
