"""The cases of fleet.py whose relays run with --totals, over a NATS cluster of three nodes."""

import json
import math
import os
import re
import signal
import time
from typing import Any

from rig import Rig, memory_mib, shares_of_core

from harness import nats, network

CASES = ("rate", "quality", "relay-kill", "node-kill")
MIB_MAX, SHARE_MAX, SICK_MAX_S, LOST_MAX_S = 512, 1, 10, 15
HOSTS_PER_RELAY, TYPES, RATE, BATCH_MS, INTERVAL_S = 10000, 10, 5, 1000, 0.5
SICK_HOST, LOST_HOST, FAULT_AT_S, SECONDS, START_GAP_S = 617, 618, 10, 30, 0.5
SICKNESSES = {"rate": {"sick_rate": 5}, "quality": {"sick_quality": 0.8}}


class Fleet:
    def __init__(self, rig: Rig, n_hosts: int) -> None:
        self.rig, self.n_hosts = rig, n_hosts
        self.cluster = nats.Cluster(rig.spawn)
        self.server = rig.serve("--nats", self.cluster.url)
        self.server.process.wait_for("connected")
        self.ports: list[int] = []
        self.relays: list[Any] = []
        for index in range(math.ceil(n_hosts / HOSTS_PER_RELAY)):
            self.ports.append(network.free_port())
            self.relays.append(self.start_relay(index))

    def start_relay(self, index: int) -> Any:
        relay = self.rig.spawn("earshot-relay", "--listen", f"127.0.0.1:{self.ports[index]}",
                               "--nats", self.cluster.url, "--totals", f"rack-{index}")
        relay.wait_for("listening")
        return relay

    def simulate(self, **settings: float) -> None:
        """One simulator for each relay. The last has the faults.

        They start in turn: a relay's first second costs over three times a later one, and all share these cores.
        """
        self.simulators = []
        for port, first in reversed(list(zip(self.ports, range(0, self.n_hosts, HOSTS_PER_RELAY)))):
            time.sleep(START_GAP_S)
            self.simulators.append(self.rig.simulate(
                [port], hosts=min(HOSTS_PER_RELAY, self.n_hosts - first), first=first, rate=RATE, interval=BATCH_MS,
                seconds=SECONDS, **({} if first else {"sick": SICK_HOST, "sick_at": FAULT_AT_S, **settings})))
        self.simulator = self.simulators[-1]
        self.simulator.wait_for("\n")
        self.fault_s = json.loads(self.simulator.stdout.splitlines()[0])["sick_from_ns"] / 1e9

    def sleep_until_fault(self) -> None:
        time.sleep(max(self.fault_s - time.monotonic(), 0))

    def settle(self) -> dict[str, int]:
        """Ends the run. "missing" is the events that were sent and that the server never counted."""
        for simulator in self.simulators:
            simulator.wait(None)
        behind_s = time.monotonic() - (self.fault_s - FAULT_AT_S + SECONDS + BATCH_MS / 1000)
        if behind_s > 2:
            print(f"    fleet_sim ended {behind_s:.0f} s late, so the machine was too busy for this run to count")
        for relay in self.relays:
            relay.stop(signal.SIGTERM)
        time.sleep(2)
        cogs = self.server.stats()["cogs"]
        counts: dict[str, int] = self.rig.counters()
        counts["sent"] = sum(json.loads(each.stdout.splitlines()[-1])["events"] for each in self.simulators)
        counts["notices"] = sum(cog["count"] for cog in cogs if cog["type"].startswith("earshot.source."))
        counts["missing"] = counts["sent"] + counts["notices"] - counts["received"]
        counts["cogs"] = len(cogs)
        for name in "kernel_drops", "unsent", "resent":
            counts[f"relays' {name}"] = sum(
                int(n) for relay in self.relays for n in re.findall(rf"{name}=(\d+)", relay.stderr))
        print("   ", ", ".join(f"{name} {count:,}" for name, count in counts.items()))
        print("    announced as lost:", [cog["source"] for cog in cogs if cog["type"] == "earshot.source.lost"][:5])
        print(f"    load average {os.getloadavg()[0]:.1f}", flush=True)
        return counts


def time_naming(fleet: Fleet) -> tuple[float, float]:
    """Seconds until "what" has the sick host among its peers, and the lost one as lost."""
    sick_s = lost_s = math.inf
    while math.inf in (sick_s, lost_s) and fleet.simulator.running:
        surprises = json.loads(fleet.server.ctl("what", "--json").stdout)
        elapsed = time.monotonic() - fleet.fault_s
        for surprise in surprises:
            if surprise["source"] == f"host-{SICK_HOST:05}/app" and surprise.get("peers") and sick_s == math.inf:
                sick_s = elapsed
                print("   ", json.dumps(surprise))
            if surprise["source"] == f"host-{LOST_HOST:05}/app" and surprise["type"] == "earshot.source.lost":
                lost_s = min(lost_s, elapsed)
        time.sleep(0.2)
    return sick_s, lost_s


def measure_sickness(fleet: Fleet, kind: str) -> bool:
    roles = {"server": [fleet.server.process], "relays": fleet.relays,
             "nats-server": [node.process for node in fleet.cluster.nodes]}
    fleet.simulate(lost=LOST_HOST, **SICKNESSES[kind])
    roles["fleet_sim"] = fleet.simulators
    time.sleep(3)
    each = iter(shares_of_core([process for processes in roles.values() for process in processes], FAULT_AT_S - 3))
    shares = {role: sum(next(each) for _ in processes) for role, processes in roles.items()}
    del roles["fleet_sim"]
    fleet.sleep_until_fault()
    sick_s, lost_s = time_naming(fleet)
    peaks = {role: sum(map(memory_mib, processes)) for role, processes in roles.items()}
    counts = fleet.settle()
    for role, processes in roles.items():
        print(f"    {role:12}x{len(processes):<3}{peaks[role]:7.1f} MiB{shares[role]:8.1%} of a core")
    print(f"    fleet_sim takes {shares['fleet_sim']:.0%} of a core")
    print(f"    the sick host is named after {sick_s:.1f} s, and the lost one after {lost_s:.1f} s")
    return (not counts["missing"] and counts["received"] == counts["played"] and peaks["server"] < MIB_MAX
            and shares["server"] < SHARE_MAX and sick_s <= SICK_MAX_S and lost_s <= LOST_MAX_S)


def measure_relay_kill(fleet: Fleet) -> bool:
    """Only that relay's events go missing: its open interval, and what came until it was back."""
    fleet.simulate()
    fleet.sleep_until_fault()
    killed_s = time.monotonic()
    fleet.relays[0].stop(signal.SIGKILL)
    time.sleep(1)
    fleet.relays[0] = fleet.start_relay(0)
    away_s = time.monotonic() - killed_s
    missing_s = fleet.settle()["missing"] / (min(fleet.n_hosts, HOSTS_PER_RELAY) * TYPES * RATE)
    print(f"    away for {away_s:.2f} s: {missing_s:.2f} s of one relay's events are missing")
    return 0 < missing_s <= away_s + INTERVAL_S


def measure_node_kill(fleet: Fleet) -> bool:
    """Kills the server's own node, which is the worst case."""
    fleet.simulate()
    fleet.sleep_until_fault()
    next(node for node in fleet.cluster.nodes if node.address in fleet.server.process.stderr).kill()
    counts = fleet.settle()
    print("    the server said:", *(line for line in fleet.server.process.stderr.splitlines() if "NATS" in line),
          sep="\n      ")
    missing_s = counts["missing"] / (fleet.n_hosts * TYPES * RATE)
    print(f"    {missing_s:.2f} s of the fleet's events are missing, in {counts['lost']} batches")
    return not counts["missing"] and not counts["lost"] and not counts["notices"]


def parse(case: str) -> tuple[int, str] | None:
    """Of a case such as 100000:rate."""
    n_hosts, _, kind = case.partition(":")
    return (int(n_hosts), kind) if n_hosts.isdigit() and int(n_hosts) > LOST_HOST and kind in CASES else None


def measure(rig: Rig, n_hosts: int, kind: str) -> bool:
    print(f"{n_hosts:,} hosts behind --totals, {kind}", flush=True)
    fleet = Fleet(rig, n_hosts)
    if kind in SICKNESSES:
        is_met = measure_sickness(fleet, kind)
    else:
        is_met = measure_relay_kill(fleet) if kind == "relay-kill" else measure_node_kill(fleet)
    print("    met" if is_met else "    MISSED", flush=True)
    return is_met
