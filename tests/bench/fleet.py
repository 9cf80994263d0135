#!/usr/bin/python3
"""Simulated hosts, through real relays and a real nats-server, into one server on a dummy jackd.

Usage: fleet.py BINDIR FLEET_SIM [HOSTS | rate | quality | HOSTS:CASE]...

A number measures a fleet of that size. "rate" and "quality" time how soon one host in 1,000 that falls sick in that
way is first in "earshot ctl what". HOSTS:CASE runs the relays with --totals: "rate" and "quality" measure each tier
and name a sick host and a lost one; "relay-kill" and "node-kill" count what those cost.
The default is 10 100 1000 10000 rate quality, and each case at 100000.
"""

import json
import math
import sys
import time

sys.dont_write_bytecode = True
import fleet_totals  # noqa: E402
from rig import Rig, is_balanced, memory_mib, processor_s  # noqa: E402

from harness import nats, network  # noqa: E402

MIB_MAX, SHARE_MAX, NOTICE_MAX_S = 256, 0.5, 5
HOSTS_PER_RELAY, WARM_S, MEASURED_S = 1000, 4, 15
SICK_HOST, SICK_AT_S = 617, 10
SICKNESSES = {"rate": {"sick_rate": 5}, "quality": {"sick_quality": 0.8}}


def wire_up(rig, n_hosts):
    """Returns the processes by role, and the relays' ports."""
    node = nats.Node(rig.spawn).start()
    server = rig.serve("--nats", node.url).process
    server.wait_for("connected")
    relays, ports = [], []
    for _ in range(math.ceil(n_hosts / HOSTS_PER_RELAY)):
        ports.append(network.free_port())
        relays.append(rig.spawn("earshot-relay", "--listen", f"127.0.0.1:{ports[-1]}", "--nats", node.url))
        relays[-1].wait_for("connected")
    return {"server": [server], "relays": relays, "nats-server": [node.process]}, ports


def shares_over(roles, seconds):
    def spent():
        return {role: sum(map(processor_s, processes)) for role, processes in roles.items()}

    before, start = spent(), time.monotonic()
    time.sleep(seconds)
    return {role: (after - before[role]) / (time.monotonic() - start) for role, after in spent().items()}


def measure_size(rig, n_hosts):
    roles, ports = wire_up(rig, n_hosts)
    simulator = rig.simulate(ports, hosts=n_hosts, seconds=WARM_S + MEASURED_S + 5)
    time.sleep(WARM_S)
    shares = shares_over(roles, MEASURED_S)

    # While events still come, so that a stall would show in the counts.
    before, start = rig.counters(), time.monotonic()
    stats = rig.server.stats()
    n_cogs = len(stats["cogs"])
    listing_s = time.monotonic() - start
    for _ in range(10):
        rig.controller.order("/top", 0)
    rig.server.ctl("what")
    asked = {name: count - before[name] for name, count in rig.counters().items()}

    counters = rig.settle(simulator)
    peaks = {role: sum(map(memory_mib, processes)) for role, processes in roles.items()}
    is_exact = is_balanced(counters) and not counters["dropped"] and n_cogs == 10 * n_hosts
    is_met = is_exact and peaks["server"] < MIB_MAX and shares["server"] < SHARE_MAX
    print(f"{n_hosts:,} hosts, {n_cogs:,} cogs listed in {listing_s:.2f} s{'' if is_met else '   MISSED'}")
    print("   ", ", ".join(f"{name} {count:,}" for name, count in counters.items()))
    print("    while asked for stats, top and what: received {received:,}, late {late:,}".format(**asked))
    print(f"    the longest delay then: {stats.get('delay_ms')} ms")
    for role, processes in roles.items():
        print(f"    {role:12}x{len(processes):<3}{peaks[role]:7.1f} MiB{shares[role]:8.1%} of a core", flush=True)
    return is_met


def first_in_what(rig):
    surprises = json.loads(rig.server.ctl("what", "--json").stdout)
    return surprises[0]["source"] if surprises else None


def measure_sickness(rig, kind):
    _, ports = wire_up(rig, 1000)
    seconds = SICK_AT_S + 3 * NOTICE_MAX_S
    simulator = rig.simulate(ports, hosts=1000, seconds=seconds, sick=SICK_HOST, sick_at=SICK_AT_S, **SICKNESSES[kind])
    simulator.wait_for("\n")
    sick_from = json.loads(simulator.stdout.splitlines()[0])["sick_from_ns"] / 1e9
    time.sleep(max(sick_from - time.monotonic(), 0))
    while not (is_first := first_in_what(rig) == f"host-{SICK_HOST:05}/app") and simulator.running:
        time.sleep(0.1)
    elapsed = time.monotonic() - sick_from if is_first else math.inf
    is_met = elapsed <= NOTICE_MAX_S
    print(f"one host in 1,000, by {kind}: first in what after {elapsed:.1f} s{'' if is_met else '   MISSED'}",
          flush=True)
    return is_met


def main(bindir, fleet_sim, *cases):
    print(f"targets: exact counts; the server under {MIB_MAX} MiB and {SHARE_MAX:.0%} of a core; {NOTICE_MAX_S} s")
    results = []
    for case in cases or ("10", "100", "1000", "10000", *SICKNESSES, *(f"100000:{c}" for c in fleet_totals.CASES)):
        with Rig(bindir, fleet_sim) as rig:
            if totals := fleet_totals.parse(case):
                results.append(fleet_totals.measure(rig, *totals))
                continue
            results.append(measure_sickness(rig, case) if case in SICKNESSES else measure_size(rig, int(case)))
    return not all(results)


if __name__ == "__main__":
    is_understood = len(sys.argv) >= 3 and all(
        case.isdigit() or case in SICKNESSES or fleet_totals.parse(case) for case in sys.argv[3:])
    sys.exit(main(*sys.argv[1:]) if is_understood else __doc__)
