#!/usr/bin/python3
"""A server under 160,000 events a second and constant changes over OSC: is its memory flat, and do its counts add up?

Usage: soak.py BINDIR FLEET_SIM [SECONDS]

Eight hosts of ten types each send 2,000 ticks a second, in batches of 5 ms, straight to a server on a dummy jackd.
Meanwhile four web pages listen and are replaced in turn, and a service sends earshot-otlp up to 2,000 spans a second.
The default is 1,200 seconds. Memory is flat if its peak in the last third is within 1 MiB of that in the middle one.
A short run misses that, as the server's last hour fills for a minute and earshot-otlp's 524,288 spans for about six.
"""

import collections
import contextlib
import itertools
import random
import sys
import time

sys.dont_write_bytecode = True
from rig import SETTLE_S, Rig, is_balanced, memory_mib, processor_s  # noqa: E402

from harness import otlp, pacing, web  # noqa: E402

GROWTH_MAX_MIB, CHANGES_PER_S = 1, 50
N_PAGES, VISIT_S = 4, 5
TRACES_PER_REQUEST, REQUESTS_PER_S = 100, 10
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


def listen(link, path, tally, key):
    """One of a page's sockets. It leaves and comes back, so that what a visit leaks adds up."""

    def visit(stopping):
        while not stopping.is_set():
            until = time.monotonic() + random.uniform(0.5, 1.5) * VISIT_S
            with contextlib.closing(link.socket(path)) as socket:
                while not stopping.is_set() and time.monotonic() < until:
                    socket.recv()
                    tally[key] += 1
        tally[key, "lasted"] = 1

    return pacing.meanwhile(visit)


def export_traces(probe, tally):
    """Each trace is a request and the call that it makes."""

    def export(stopping):
        rng = random.Random(2)
        while not stopping.wait(1 / REQUESTS_PER_S):
            spans = []
            for trace in (rng.randbytes(16) for _ in range(TRACES_PER_REQUEST)):
                spans.append(otlp.span(trace=trace, id=2, parent=1, kind=otlp.CLIENT, duration_ns=5 * 10**6))
                spans.append(otlp.span(trace=trace, duration_ns=rng.randrange(10**7, 10**8)))
            is_accepted = probe.post(otlp.export(spans)).status == 200
            tally["requests" if is_accepted else "refused"] += TRACES_PER_REQUEST
        tally["otlp", "lasted"] = 1

    return pacing.meanwhile(export)


def wait_for_traced(server, n_requests):
    """The counts of the service's types, once all its requests are among them or no more will come."""
    deadline = time.monotonic() + SETTLE_S
    while True:
        time.sleep(1)
        counts = collections.Counter()
        for cog in server.stats()["cogs"]:
            if not cog["source"].startswith("host-"):
                counts[cog["type"]] += cog["count"]
        if counts["http.2xx"] >= n_requests or time.monotonic() > deadline:
            return counts


def main(bindir, fleet_sim, seconds="1200"):
    seconds = float(seconds)
    with Rig(bindir, fleet_sim) as rig:
        server = rig.serve("--web", 0).process
        link, tally = web.wait_for_links(server)[0], collections.Counter()
        probe = otlp.Probe(rig.spawn, "--server", rig.server.address, "--delay", 1)
        sockets = list(itertools.product(("/sound", "/updates"), range(N_PAGES)))
        others = rig.enter_context(contextlib.ExitStack())
        others.enter_context(export_traces(probe, tally))
        for key in sockets:
            others.enter_context(listen(link, key[0], tally, key))
        rig.controller.order("/subscribe", rig.controller.port)
        simulator = rig.simulate([rig.server.port], hosts=8, rate=2000, interval=5, seconds=seconds)
        start, peaks, refusals, n_changes, n_reports = time.monotonic(), [0, 0, 0], [], 0, 0
        probe_peaks = [0, 0, 0]
        print(" second   resident MiB      received     dropped        late   xruns")
        for n_changes, order in enumerate(changes(random.Random(1)), 1):
            refusals += rig.controller.order(*order)
            rig.controller.heard.clear()
            elapsed, resident = time.monotonic() - start, memory_mib(server, "VmRSS")
            third = min(int(3 * elapsed / seconds), 2)
            peaks[third] = max(peaks[third], resident)
            probe_peaks[third] = max(probe_peaks[third], memory_mib(probe.process, "VmRSS"))
            if elapsed >= (n_reports + 1) * seconds / 10:
                n_reports += 1
                counts = "{received:14,}{dropped:12,}{late:12,}{xruns:8,}".format(**rig.counters())
                print(f"{elapsed:7.0f}{resident:15.2f}{counts}", flush=True)
            if not simulator.running:
                break
            time.sleep(max(start + n_changes / CHANGES_PER_S - time.monotonic(), 0))
        share = processor_s(server) / (time.monotonic() - start)
        others.close()
        probe.stop()
        # The probe makes several events of a span, so its share is known only from the cogs.
        traced = wait_for_traced(rig.server, tally["requests"])
        counters = rig.settle(simulator, n_others=traced.total())
        status = server.stop()

    print(", ".join(f"{name} {count:,}" for name, count in counters.items()))
    print(f"{n_changes:,} changes, {share:.0%} of a core, peak MiB by thirds:", *(f"{peak:.2f}" for peak in peaks))
    heard_s = min(tally["/sound", n] for n in range(N_PAGES)) * web.PACKET_FRAMES / web.RATE
    print(f"each page heard {heard_s:.0f} s or more; {tally['requests']:,} traces became {traced.total():,} events;",
          "earshot-otlp's peak MiB:", *(f"{peak:.2f}" for peak in probe_peaks))
    targets = {
        "sent = received = played + dropped": is_balanced(counters),
        "flat memory": peaks[2] <= peaks[1] + GROWTH_MAX_MIB,
        "flat memory in earshot-otlp": probe_peaks[2] <= probe_peaks[1] + GROWTH_MAX_MIB,
        "every page served to the end": all(tally[key] and tally[key, "lasted"] for key in sockets),
        "every page heard nine tenths": heard_s >= 0.9 * seconds,
        "every trace accepted and counted": (
            tally["otlp", "lasted"] and not tally["refused"] and traced["http.2xx"] == tally["requests"] > 0
        ),
        f"every change accepted {refusals[:3] or ''}": not refusals,
        "a clean exit": status == 0,
    }
    for target, is_met in targets.items():
        print("met:   " if is_met else "MISSED:", target)
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if 3 <= len(sys.argv) <= 4 else __doc__)
