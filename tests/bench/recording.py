#!/usr/bin/python3
"""Peak memory of recording, render, export and report at two lengths, and a recording's bytes per tick.

Usage: recording.py BINDIR [SECONDS]

A real server records five cogs of 20,000 ticks a second over loopback, for SECONDS and for ten times that. Times and
qualities are random, which is the worst case for compression. Needs GNU time, since a child of Python starts with
Python's peak.
"""

import json
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import network, wire  # noqa: E402

MIB_MAX, GROWTH_MAX, TICK_BYTES_MAX = 64, 1.1, 10
TYPES = ["fs.read", "net.rx", "db.query", "mem.alloc", "http.2xx"]
SPAN_NS, TICKS_PER_SPAN = 5_000_000, 100
READERS = {"render": ["-o", "out.wav"], "export": [], "report": ["-o", "out.html"]}


def busy_run(rng, name):
    ticks = sorted((int(rng.random() * SPAN_NS), rng.random()) for _ in range(TICKS_PER_SPAN))
    qualities = [quality for _, quality in ticks]
    note = f"/srv/data/{rng.randrange(1000)}, {rng.randrange(1000)} ms"
    return wire.Run(name, len(ticks), sum(qualities) / len(ticks), max(qualities), note, ticks)


def send(port, seconds):
    rng, origin_ns = random.Random(1), time.monotonic_ns()
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for n in range(int(seconds * 1e9 / SPAN_NS)):
            start_ns = origin_ns + n * SPAN_NS
            batch = wire.Batch([busy_run(rng, name) for name in TYPES], sequence=n, start_ns=start_ns, span_ns=SPAN_NS)
            time.sleep(max(start_ns + SPAN_NS - time.monotonic_ns(), 0) / 1e9)
            sender.sendto(wire.encode(batch), ("127.0.0.1", port))


def record(earshot, seconds, folder):
    """Returns the server's peak in MiB, and how many ticks it received."""
    port, osc = network.free_port(), str(network.free_port())
    flags = ["--quiet", "--listen", str(port), "--osc", osc, "-o", "out.wav", "--record", "take.ear", "--force"]
    stats = [earshot, "ctl", "--osc", osc, "stats", "--json"]
    with subprocess.Popen([earshot, "serve", *flags], cwd=folder) as server:
        try:
            while subprocess.run(stats, capture_output=True, timeout=30).returncode:
                if server.poll() is not None:
                    sys.exit("the server did not start")
            send(port, seconds)
            n_ticks = json.loads(subprocess.check_output(stats, timeout=30))["received"]
            peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])
        finally:
            server.terminate()
    if server.returncode:
        sys.exit("the server failed")
    return peak_kib / 1024, n_ticks


def peak_mib(argv, folder):
    timed = ["time", "-f", "%M", "-o", "peak", *argv]
    subprocess.run(timed, cwd=folder, stdout=subprocess.DEVNULL, check=True, timeout=1800)
    return int((folder / "peak").read_text()) / 1024


def measure(earshot, seconds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        server_mib, n_ticks = record(earshot, seconds, folder)
        tick_bytes = (folder / "take.ear").stat().st_size / n_ticks
        print(f"{seconds:g} s: {n_ticks:,} ticks, {tick_bytes:.2f} bytes each (at most {TICK_BYTES_MAX})", flush=True)
        readers = {job: peak_mib([earshot, job, "take.ear", *flags], folder) for job, flags in READERS.items()}
    return {"record": server_mib} | readers, tick_bytes


def main(bindir, seconds="6"):
    earshot = Path(bindir).resolve() / "earshot"
    short, short_bytes = measure(earshot, float(seconds))
    long, long_bytes = measure(earshot, 10 * float(seconds))
    print(f"peak MiB   short    long   ratio   (under {MIB_MAX}, and at most {GROWTH_MAX})")
    for job in short:
        print(f"{job:8}{short[job]:8.1f}{long[job]:8.1f}{long[job] / short[job]:8.2f}")
    is_flat = all(long[job] <= GROWTH_MAX * short[job] for job in short)
    is_small = max(*short.values(), *long.values()) < MIB_MAX and max(short_bytes, long_bytes) <= TICK_BYTES_MAX
    return not (is_flat and is_small)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 3 else __doc__)
