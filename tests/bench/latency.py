#!/usr/bin/python3
"""The time from earshot_emit() in a program to the event's first frame on a JACK port, with 128 frames.

Usage: latency.py BINDIR

It is measured with the defaults, and with EARSHOT_FLUSH_MS=5 for both the server and the program.

The program emits a lone event every 130 to 150 ms, and listens to that cog's port. Meanwhile it keeps another cog busy,
or does not. The cases take turns. An event that is never heard counts as infinitely late. One is left out if JACK
had an xrun between the event before it and the one after.
"""

import itertools
import math
import os
import statistics
import sys

sys.dont_write_bytecode = True
from rig import Rig, result  # noqa: E402
from harness.processes import raise_priority  # noqa: E402

BUSY_RATES, ROUNDS, ROUND_S = (0, 2000, 20000), 3, 4
TIMELY_SHARE = 0.99


def latencies_ms(rig, busy_rate):
    arguments = (rig.server.address, "earshot:geiger_L", ROUND_S, busy_rate)
    peer = rig.spawn(rig.programs / "jack_peer", *arguments, preexec_fn=raise_priority)
    if peer.wait():
        sys.exit(peer.stderr)
    words = peer.stdout.split()
    kept = [word for before, word in itertools.pairwise(words) if "xrun" not in (before, word)]
    print(f"beside {busy_rate} a second: {len(kept)} of {len(words)} events were clear of xruns")
    return [math.inf if word == "lost" else float(word) for word in kept]


def measure(bindir, setting, target_ms):
    times = {rate: [] for rate in BUSY_RATES}
    with Rig(bindir) as rig:
        rig.serve("--map", "mark=geiger", "--map", "busy=rain", period=128)
        for rate in BUSY_RATES * ROUNDS:
            times[rate] += latencies_ms(rig, rate)
        print(rig.counters())

    verdicts = []
    for rate, ms in times.items():
        if not ms:
            sys.exit("JACK had too many xruns")
        ms.sort()
        low, high, timely = (ms[math.ceil(share * len(ms)) - 1] for share in (0.05, 0.95, TIMELY_SHARE))
        print(f"beside {rate} a second: {len(ms)} events, from {ms[0]:.2f} to {ms[-1]:.2f} ms")
        what = f"event to sound {setting}, " + (f"beside {rate:,} events a second" if rate else "lone events")
        measured = f"median {statistics.median(ms):.1f} ms, 99% within {timely:.1f}"
        measured += f"; jitter {high - low:.2f} ms (5% to 95%)"
        verdicts.append(result(what, "", measured, f"under {target_ms} ms", timely < target_ms))
    return all(verdicts)


def main(bindir):
    os.environ.pop("EARSHOT_FLUSH_MS", None)
    is_met = measure(bindir, "by default", 75)
    os.environ["EARSHOT_FLUSH_MS"] = "5"
    return not (measure(bindir, "with `EARSHOT_FLUSH_MS=5`", 20) and is_met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
