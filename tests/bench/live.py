#!/usr/bin/python3
"""The live server's processor time for each event, beside scsynth's on the same jackd.

Usage: live.py BINDIR

Eight sources each send 20,000 ticks a second of one type, in batches of 5 ms, to a geiger. scsynth gets one
time-stamped bundle for each event, at rates that halve until it keeps up.
Its idle cost is taken off, and the server's is not.
"""

import contextlib
import os
import re
import shutil
import socket
import struct
import sys
import time
from pathlib import Path

import numpy as np

sys.dont_write_bytecode = True
import scsynth  # noqa: E402
from rig import Rig, is_balanced, network, processor_s, result, shares_of_core  # noqa: E402
from harness.processes import raise_priority  # noqa: E402

COGS, RATE, PERIOD, SECONDS, ROUNDS, TARGET = 8, 160000, 256, 2, 3, 20
# scsynth holds 2,048 bundles, so it must not get them much sooner than the server's delay and interval would.
STEP_S, LEAD_S = 0.005, 0.025
LATE_SHARE_MAX, RATE_MIN = 0.01, 5000
SECONDS_FROM_1900 = 2208988800


def own_cost_s(rig, rate):
    """For each event, or None if one was lost or merged with others."""
    before, used_s = rig.counters(), processor_s(rig.server.process)
    simulator = rig.simulate([rig.server.port], hosts=COGS, types=1, rate=rate // COGS, interval=5, seconds=SECONDS)
    simulator.wait()
    used_s = processor_s(rig.server.process) - used_s
    counts = rig.settle(simulator, before)
    print(f"earshot at {rate:,} a second: {used_s / SECONDS:.2%} of a core, {counts}")
    return used_s / counts["sent"] if is_balanced(counts) and not counts["dropped"] + counts["thinned"] else None


class Peer:
    """A running scsynth."""

    def __init__(self, rig):
        self._port = network.free_port()
        flags = ("-u", self._port, "-B", "127.0.0.1", "-R", 0, "-i", 0, "-o", 2, *scsynth.FLAGS)
        self.process = rig.spawn(scsynth.PROGRAM, *flags, preexec_fn=raise_priority)
        self.process.wait_for("server ready")
        self._socket = rig.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._socket.settimeout(10)
        self._socket.connect(("127.0.0.1", self._port))
        self._socket.send(scsynth.define())
        self._socket.recv(1024)

    def close(self):
        """A client that is ended by a signal stalls jackd for seconds."""
        self._socket.send(scsynth.message("/quit"))
        self.process.wait()

    def _n_dropped(self):
        rows = (line.split() for line in Path("/proc/net/udp").read_text().splitlines())
        return sum(int(row[-1]) for row in rows if row[1].endswith(f":{self._port:04X}"))

    def _send(self, rate):
        """Asks for the status halfway."""
        rng, origin_s = np.random.default_rng(1), int(time.time())
        offsets = np.sort(rng.uniform(0, SECONDS, rate * SECONDS))
        hz, levels = 500 + 100 * rng.integers(COGS, size=len(offsets)), np.full(len(offsets), 0.01)
        start_s = time.time() + 0.3
        rows = scsynth.strikes(offsets + (start_s - origin_s + LEAD_S), hz, levels, origin_s + SECONDS_FROM_1900)
        steps = np.split(rows[:, 4:], np.searchsorted(offsets, np.arange(STEP_S, SECONDS, STEP_S)))
        time.sleep(max(start_s - time.time(), 0))
        used_s = processor_s(self.process)
        for n, bundles in enumerate(steps):
            time.sleep(max(start_s + n * STEP_S - time.time(), 0))
            for bundle in bundles:
                self._socket.send(bundle)
            if n == len(steps) // 2:
                self._socket.send(scsynth.message("/status"))
        time.sleep(LEAD_S + scsynth.RING_S)
        return processor_s(self.process) - used_s

    def _n_synths(self):
        try:
            return struct.unpack_from(">i", self._socket.recv(1024), 36)[0]
        except TimeoutError:
            return 0

    def cost_s(self, rate):
        """For each event, or None unless it took all, played them on time and had as many sounding as it should."""
        (idle,) = shares_of_core([self.process], 0.3)
        said = len(self.process.stdout)
        used_s = self._send(rate)
        self._socket.settimeout(0.5)
        n_synths, n_dropped, lines = self._n_synths(), self._n_dropped(), self.process.stdout[said:].splitlines()
        n_late = sum(line.startswith("late") for line in lines)
        n_complaints = sum(bool(re.search("full|fail|exception", line, re.IGNORECASE)) for line in lines)
        print(
            f"scsynth at {rate:,} a second: {used_s / SECONDS / rate * 1e9:,.0f} ns an event, "
            f"{idle:.1%} of a core idle, "
            f"{n_synths} sounding, {n_dropped} dropped, {n_late} late, {n_complaints} other complaints"
        )
        is_timely = n_late <= LATE_SHARE_MAX * rate * SECONDS and n_synths > rate * scsynth.RING_S / 2
        return (used_s / SECONDS - idle) / rate if is_timely and not n_dropped + n_complaints else None


def peer_cost_s(rig, rate):
    """Each run gets a new scsynth, which has no backlog."""
    with contextlib.closing(Peer(rig)) as peer:
        return peer.cost_s(rate)


def main(bindir):
    what, target = f"the live server, {RATE:,} events a second", f"{TARGET} times less, none lost"
    own, peer, peer_rate = [], [], RATE if shutil.which(scsynth.PROGRAM) else 0
    # This is scsynth's sender, which must not be what makes it late.
    with contextlib.suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, -15)
    with Rig(bindir) as rig:
        rig.serve("--map", "*=geiger", period=PERIOD)
        own_cost_s(rig, RATE // 10)
        while peer_rate >= RATE_MIN and not (cost_s := peer_cost_s(rig, peer_rate)):
            peer_rate //= 2
        for n in range(ROUNDS):
            own.append(own_cost_s(rig, RATE))
            if peer_rate >= RATE_MIN:
                peer.append(peer_cost_s(rig, peer_rate) if n else cost_s)

    if None in own:
        return not result(what, "scsynth", "events were lost", target, False)
    measured = f"{min(own) * 1e9:.0f} ns an event, none lost"
    if not peer:
        why = "scsynth kept up at no rate" if peer_rate else f"needs {scsynth.PACKAGE}"
        print("RESULT", what, "scsynth", f"{measured}; {why}", target, "skipped", sep="\t")
        return 0
    peer_s = min(filter(None, peer))
    measured += f", against {peer_s * 1e9:,.0f}: {peer_s / min(own):.1f} times less"
    return not result(what, f"scsynth at {peer_rate:,} a second", measured, target, peer_s / min(own) >= TARGET)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
