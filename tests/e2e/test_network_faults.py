"""Real probes on another host, behind loss, delay, jitter, duplication and reordering."""

import collections
import os
import re

import numpy as np
import pytest
from harness import wire
from harness.audio import RATE, onsets
from harness.namespaces import PORT, BadNetwork
from harness.waiting import wait_until

# Drops every copy of each datagram whose sequence number ends in binary 011. Its low byte is 20 bytes into UDP.
FIREWALL = f"""
table ip faults {{
    chain input {{
        type filter hook input priority 0
        udp dport {PORT} @th,160,8 & 7 == 3 counter drop
    }}
}}
"""


@pytest.fixture
def network(spawn, monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"]))
    return BadNetwork(spawn)


def passes_firewall(batch):
    return batch.sequence % 8 != 3


def true_counts(batches):
    """What a server should have counted, once these have reached it."""
    distinct = {(batch.sender, batch.sequence): batch for batch in batches}
    numbers, cogs = collections.defaultdict(list), collections.Counter()
    for batch in distinct.values():
        numbers[batch.sender].append(batch.sequence)
        for run in batch.runs:
            cogs[run.type] += run.count
    lost = sum(max(each) - min(each) + 1 - len(each) for each in numbers.values())
    return {"received": cogs.total(), "lost": lost, "duplicates": len(batches) - len(distinct), "cogs": cogs}


def n_overtaken(batches):
    highest, seen, n = collections.Counter(), set(), 0
    for batch in batches:
        n += batch.sequence < highest[batch.sender] and (batch.sender, batch.sequence) not in seen
        seen.add((batch.sender, batch.sequence))
        highest[batch.sender] = max(highest[batch.sender], batch.sequence)
    return n


def test_duplicates_play_once_and_only_loss_is_lost(jackd, network):
    """The wire is bad from each probe's first datagram to its goodbye."""
    network.near.run("nft", "-f", "-", input=FIREWALL)
    network.spoil(delay="60+50", dup=20, loss=5)
    server, captured = network.serve("--delay", 150), network.capture()
    probes = [network.probe("earshot-test", "--type", f"t{n}", "--rate", 400, "--seconds", 1) for n in range(4)]
    probes += [network.probe("earshot-send", f"once{n}") for n in range(8)]
    assert [probe.wait() for probe in probes] == [0] * len(probes)

    def counts():
        stats = server.settle()
        (n_dropped,) = re.findall(r"packets (\d+)", network.near.run("nft", "list", "ruleset").stdout)
        cogs = {cog["type"]: cog["count"] for cog in stats["cogs"] if not cog["type"].startswith("earshot.")}
        counted = {"received": sum(cogs.values()), "lost": stats["lost"], "duplicates": stats["duplicates"]}
        assert stats["invalid"] == 0
        return counted | {"cogs": cogs}, int(n_dropped)

    def at_rest():
        before, counted, after = captured(), counts(), captured()
        return before == after and counts() == counted and captured() == after and (after, *counted)

    def agrees(batches, counted, n_dropped):
        passed = list(filter(passes_firewall, batches))
        print("counted", counted, "of", true_counts(passed))
        return counted == true_counts(passed) and n_dropped == len(batches) - len(passed)

    batches, counted, _ = server.process.wait_until(
        lambda: (now := at_rest()) and agrees(*now) and now, "counting what the capture and the firewall did"
    )
    assert counted["lost"] > 50 and counted["duplicates"] > 50 and n_overtaken(batches) > 50


def test_rhythm_holds_while_jitter_is_within_the_delay(jackd, network):
    rate = 25
    server, captured = network.serve("--delay", 150), network.capture()
    network.probe("earshot-test", "--rate", rate, "--seconds", 120)
    server.settle(played=5)
    network.spoil(delay="60+60", dup=30)
    server.settle(duplicates=3)

    clicks = jackd.record(["earshot:out_L"], 2, spoiled=server.missed)[:, 0]
    gaps = np.diff(onsets(clicks)[1:])  # The recording may begin in the middle of a click.
    assert len(gaps) >= 2 * rate - 3 and np.abs(gaps - RATE // rate).max() <= 1, gaps
    server.process.wait_until(lambda: n_overtaken(captured()) >= 5, "reordering")

    late = server.stats()["late"]
    network.spoil(delay="180+180")
    server.settle(late=late + 3)


def test_a_probe_fills_1232_bytes_off_loopback_and_no_more(network, tmp_path):
    types = [f"type.{'x' * (n % 50)}.{n}" for n in range(1000)]
    (tmp_path / "events").write_text("\n".join(types))
    captured = network.capture()
    with open(tmp_path / "events") as events:
        probe = network.probe("earshot-send", stdin=events)
    assert probe.wait() == 0
    wait_until(lambda: len(captured()) >= 5, "some datagrams")
    assert 1232 - 110 < max(len(wire.encode(batch)) for batch in captured()) <= 1232
