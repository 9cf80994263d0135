#!/usr/bin/python3
"""A server under 160,000 events a second and constant changes over OSC: is its memory flat, and do its counts add up?

Usage: soak.py BINDIR FLEET_SIM [SECONDS]

Eight hosts of ten types each send 2,000 ticks a second, in batches of 5 ms, straight to a server on a dummy jackd. The
default is 1,200 seconds. Memory is flat if its peak in the last third is within 1 MiB of that in the middle third.
"""

import itertools
import random
import sys
import time

sys.dont_write_bytecode = True
from rig import Rig, is_balanced, memory_mib, processor_s  # noqa: E402

GROWTH_MAX_MIB, CHANGES_PER_S = 1, 50
PRESETS = ["default", "calm", "classic", "gearbox", "web"]
KINDS = ["geiger", "whistle", "rain", "wind", "gear", "wood", "bell", "bagpipes"]
PATTERNS = ["*", "fs.*", "net.*", "db.query", "http.2xx@host-00003/*", "*@host-00005/app"]


def changes(rng):
    """Endless orders that the server should accept. Names of effects and patterns never come again."""
    for n in itertools.count():
        name, pattern = f"extra{n}", f"cache.hit@host-{n}*"
        yield "/add", name, rng.choice(KINDS)
        yield "/map", pattern, name
        for _ in range(8):
            effect = rng.choice([name, *KINDS])
            yield "/map", rng.choice(PATTERNS), effect
            yield f"/effect/{effect}/gain", rng.random()
            yield f"/effect/{effect}/pan", rng.random()
            yield f"/effect/{effect}/mute", int(rng.random() < 0.2)
        yield "/master/gain", rng.uniform(0.5, 1)
        yield "/unmap", pattern
        for each in PATTERNS:
            yield "/map", each, rng.choice(KINDS)
        yield "/remove", name
        if n % 3 == 2:
            yield "/preset/load", rng.choice(PRESETS)


def main(bindir, fleet_sim, seconds="1200"):
    seconds = float(seconds)
    with Rig(bindir, fleet_sim) as rig:
        server = rig.serve().process
        rig.controller.order("/subscribe", rig.controller.port)
        simulator = rig.simulate([rig.server.port], hosts=8, rate=2000, interval=5, seconds=seconds)
        start, peaks, refusals, n_changes, n_reports = time.monotonic(), [0, 0, 0], [], 0, 0
        print(" second   resident MiB      received     dropped        late   xruns")
        for n_changes, order in enumerate(changes(random.Random(1)), 1):
            refusals += rig.controller.order(*order)
            rig.controller.heard.clear()
            elapsed, resident = time.monotonic() - start, memory_mib(server, "VmRSS")
            third = min(int(3 * elapsed / seconds), 2)
            peaks[third] = max(peaks[third], resident)
            if elapsed >= (n_reports + 1) * seconds / 10:
                n_reports += 1
                counts = "{received:14,}{dropped:12,}{late:12,}{xruns:8,}".format(**rig.counters())
                print(f"{elapsed:7.0f}{resident:15.2f}{counts}", flush=True)
            if not simulator.running:
                break
            time.sleep(max(start + n_changes / CHANGES_PER_S - time.monotonic(), 0))
        share = processor_s(server) / (time.monotonic() - start)
        counters = rig.settle(simulator)
        status = server.stop()

    print(", ".join(f"{name} {count:,}" for name, count in counters.items()))
    print(f"{n_changes:,} changes, {share:.0%} of a core, peak MiB by thirds:", *(f"{peak:.2f}" for peak in peaks))
    targets = {
        "sent = received = played + dropped": is_balanced(counters),
        "flat memory": peaks[2] <= peaks[1] + GROWTH_MAX_MIB,
        f"every change accepted {refusals[:3] or ''}": not refusals,
        "a clean exit": status == 0,
    }
    for target, is_met in targets.items():
        print("met:   " if is_met else "MISSED:", target)
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if 3 <= len(sys.argv) <= 4 else __doc__)
