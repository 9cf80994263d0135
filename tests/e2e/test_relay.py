"""earshot-relay between real probes and a real server, or a sink that stands for one."""

import collections
import csv
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import nats, network, wire
from harness.processes import run
from harness.waiting import wait_until


class Relay:
    def __init__(self, spawn, *flags, listen="127.0.0.1:0"):
        self.process = spawn("earshot-relay", "--listen", listen, *flags)
        self.process.wait_for("listening on")
        self.port = int(re.search(r"listening on .*:(\d+)", self.process.stderr)[1])
        self.address = f"127.0.0.1:{self.port}"

    def send(self, *datagrams):
        network.send(self.port, *datagrams)

    def _reports(self):
        return re.findall(r"datagrams: .*\n", self.process.stderr)

    def _latest(self):
        return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", self._reports()[-1])}

    def counts(self):
        before = len(self._reports())
        self.process.popen.send_signal(signal.SIGUSR1)
        self.process.wait_until(lambda: len(self._reports()) > before, "its counts")
        return self._latest()

    def stop(self, number=signal.SIGTERM):
        assert self.process.stop(number) == 0
        return self._latest()


@pytest.fixture
def relay(spawn):
    return lambda *flags, **options: Relay(spawn, *flags, **options)


def batch(sequence, count=1, **fields):
    return wire.Batch([wire.Run("fs.read", count)], sequence=sequence, start_ns=sequence * 5_000_000, **fields)


def test_probes_of_one_source_become_one_sender(relay, sink, spawn):
    near = relay("--server", sink.address, "--interval", 100)
    flags = ("--server", near.address, "--source", "web1/app", "--rate", 1000, "--seconds", 0.5)
    probes = [spawn("earshot-test", *flags, "--quality", quality) for quality in (0.25, 0.75)]
    near.send(wire.Batch(source="web1/app"))
    assert [probe.wait() for probe in probes] == [0, 0]
    counts = near.stop()
    runs = sink.runs()
    assert sink.counts() == {"test.tick": 1000} and counts["received"] == counts["forwarded"] == 1000
    assert sum(run.count * run.mean for run in runs) == pytest.approx(500)
    assert max(run.peak for run in runs) == 0.75
    batches = sink.batches()
    assert {batch.source for batch in batches} == {"web1/app"} and batches[-1].goodbye
    assert counts["sent"] == len(batches) and len(runs) < counts["taken"]
    assert len({batch.sender for batch in batches}) == sum(batch.goodbye for batch in batches)


def test_chain_counts_exactly_and_the_server_sees_the_loss(relay, serve):
    server = serve("-o", "out.wav")
    rack = relay("--server", server.address, "--interval", 50)
    host = relay("--server", rack.address, "--interval", 20)
    host.send(*(batch(n, 1000) for n in (0, 2, 1, 1, 5, 6)), wire.plain((1, 0.5), (1, 0.5)), b"bad")
    counts = host.stop(signal.SIGINT)
    assert (counts["taken"], counts["duplicates"], counts["invalid"], counts["lost"]) == (8, 1, 1, 2)
    assert rack.stop()["lost"] == 2
    stats = server.settle(received=5002, lost=2)
    assert (stats["received"], stats["lost"], stats["duplicates"], stats["invalid"]) == (5002, 2, 0, 0)


def test_plain_source_is_the_senders_address_and_others_are_refused(relay, sink):
    near = relay("--server", sink.address, "--allow", "127.0.0.2", "--allow", "10.0.0.0/8")
    near.send(wire.plain((0, 1.0)))
    with network.udp_socket() as allowed:
        allowed.bind(("127.0.0.2", 0))
        allowed.sendto(wire.plain((1, 0.25), (1, 0.75)), ("127.0.0.1", near.port))
    assert near.stop()["refused"] == 1
    assert {batch.source for batch in sink.batches()} == {"127.0.0.2"}
    assert sink.runs() == [wire.Run("fs.io", 2, 0.5, 0.75)]


def test_starts_before_the_server_and_outlives_it(relay, port):
    near = relay("--server", f"127.0.0.1:{port}", "--interval", 10)
    for life in (1, 2):
        near.send(batch(2 * life, 1000))
        wait_until(lambda: near.counts()["forwarded"] >= 1000 * life, "forwarding to nobody")
        with network.Sink(port) as server:
            near.send(batch(2 * life + 1, 7))
            assert wait_until(server.counts, "the events") == {"fs.read": 7}
    assert near.stop()["unsent"] == 0


def test_killed_and_restarted(relay, serve, spawn):
    server = serve("-o", "out.wav")
    flags = ("--server", server.address, "--interval", 50)
    first = relay(*flags)
    probe = spawn("earshot-test", "--server", first.address, "--rate", 1000)
    server.process.wait_until(lambda: server.stats()["received"] >= 100, "events")
    assert first.process.stop(signal.SIGKILL) == -signal.SIGKILL
    before = server.settle()["received"]
    second = relay(*flags, listen=first.address)
    wait_until(lambda: second.counts()["forwarded"] >= 200, "events again")
    assert probe.stop() == 0
    counts = second.stop()
    stats = server.settle(received=before + counts["received"])
    assert (stats["lost"], stats["duplicates"], stats["invalid"]) == (counts["lost"], 0, 0)


def test_only_deaths_behind_a_relay_or_of_one_are_announced(relay, serve, spawn):
    server = serve("-o", "out.wav", "--record", "take")
    kept, stopped, killed = (relay("--server", server.address) for _ in range(3))
    behind = {"dies": kept, "leaves": kept, "stays": kept, "relay stops": stopped, "relay dies": killed}
    probes = {
        source: spawn("earshot-test", "--server", near.address, "--source", source, "--rate", 100)
        for source, near in behind.items()
    }

    def heard_for_long():
        counts = collections.Counter()
        for row in rows():
            counts[row["source"]] += int(row["count"] or 1)
        return all(counts[source] >= 260 for source in behind)

    def rows():
        return list(csv.DictReader(run("earshot", "export", "take", status=None).stdout.splitlines()))

    def lost():
        return sorted(row["source"] for row in rows() if row["type"] == "earshot.source.lost")

    kept.send(batch(0, source="one-off"), wire.plain((0, 0.5)))
    wait_until(heard_for_long, "every source to last")
    assert probes["leaves"].stop() == 0
    stopped.stop()
    killed.process.stop(signal.SIGKILL)
    probes["dies"].stop(signal.SIGKILL)
    wait_until(lambda: {"dies", "relay dies"} <= set(lost()), "both losses")
    assert server.process.stop() == 0
    assert lost() == ["dies", "relay dies"]


def test_kernel_drops_are_counted_and_show_as_loss(relay, sink):
    near = relay("--server", sink.address, "--interval", 10)
    near.process.popen.send_signal(signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{near.process.pid}/stat").read_text(), "it to stop")
    # More than the 16 MiB that the socket can be granted.
    near.send(*(wire.encode(batch(n)) + bytes(60000) for n in range(400)))
    near.process.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: (counts := near.counts())["taken"] + counts["kernel_drops"] == 400, "all to be counted")
    near.send(batch(400))
    counts = near.stop()
    assert counts["lost"] == counts["kernel_drops"] == 401 - sink.counts()["fs.read"] > 0


def test_sleeps_while_it_has_no_sources(relay, sink):
    near = relay("--server", sink.address, "--interval", 10)
    near.send(batch(0, goodbye=True))
    sink.wait_for_goodbye()

    def wakings():
        return re.search(r"^voluntary_ctxt_switches:.*", Path(f"/proc/{near.process.pid}/status").read_text(), re.M)[0]

    def stays_asleep():
        before = wakings()
        time.sleep(0.2)
        return wakings() == before

    wait_until(stays_asleep, "twenty intervals without waking")


def test_publishes_to_nats_and_reconnects(relay, spawn, monkeypatch):
    node = nats.Node(spawn, 'authorization { token: "hush-hush" }')
    monkeypatch.setenv("NATS_TOKEN", "hush-hush")
    near = relay("--nats", node.url, "--interval", 10)
    near.send(batch(0, 1000, source="web1/app"))
    wait_until(lambda: near.counts()["unsent"], "a batch with nowhere to go")
    node.start()
    near.process.wait_for("connected to NATS")
    with nats.Client(node, "earshot.>", auth_token="hush-hush") as client:
        near.send(batch(1, 7, source="web1/app"))
        near.stop()
        heard = wait_until(lambda: (all := client.batches()) and all[-1][1].goodbye and all, "the goodbye")
    assert {subject for subject, _ in heard} == {"earshot.web1.app"}
    assert [run.count for _, batch in heard for run in batch.runs] == [7]
    assert "hush" not in near.process.stderr


@pytest.mark.parametrize(
    "listen, server",
    [("{}", "localhost:{}"), ("127.0.0.1:{}", "0.0.0.0:{}"), ("0.0.0.0:{}", "127.0.0.9:{}"), ("127.0.0.9:{}",) * 2],
)
def test_refuses_to_forward_to_itself(port, listen, server):
    refused = run("earshot-relay", "--listen", listen.format(port), "--server", server.format(port), status=2)
    assert "is where this relay listens" in refused.stderr


@pytest.mark.parametrize("length", [2, 3])
def test_a_ring_is_reported_once_and_its_events_count_once(relay, port, length):
    ring = [relay("--server", f"127.0.0.2:{port}", "--interval", 10)]
    for listen in ["127.0.0.1:0"] * (length - 2) + [f"127.0.0.2:{port}"]:
        ring.append(relay("--server", ring[-1].address, "--interval", 10, listen=listen))
    entry = ring[0]
    for n in range(2):
        entry.send(batch(n, 5, goodbye=n == 1))
        wait_until(lambda n=n: entry.counts()["looped"] > n, "a summary that came back")
    wait_until(lambda: all(each.counts()["sources"] == 0 for each in ring), "an end to the source")
    assert [each.stop()["received"] for each in ring] == [10] * length
    assert entry.process.stderr.count(f"relays form a ring: what this one forwards to 127.0.0.2:{port} comes back") == 1


def test_totals_reach_the_server_whole_and_name_no_host(relay, serve):
    server = serve("-o", "out.wav")
    racks = [relay("--server", server.address, "--totals", f"rack-{n}") for n in range(2)]
    for n in range(40):
        racks[n % 2].send(batch(0, 1000, source=f"web-{n}/app", sender=n + 1))
    assert [rack.stop()["forwarded"] for rack in racks] == [20_000] * 2
    wait_until(lambda: server.stats()["received"] == 40_000, "the totals")
    assert {cog["source"] for cog in server.stats()["cogs"]} == {"rack-0/earshot-totals", "rack-1/earshot-totals"}


def test_totals_that_go_round_a_ring_count_once(relay, port):
    entry = relay("--server", f"127.0.0.2:{port}", "--interval", 10, "--totals", "a")
    other = relay("--server", entry.address, "--interval", 10, "--totals", "b", listen=f"127.0.0.2:{port}")
    entry.send(batch(0, 5, goodbye=True))
    wait_until(lambda: other.counts()["forwarded"] and entry.counts()["looped"], "totals that came back")
    assert [each.stop()["received"] for each in (other, entry)] == [5, 5]


def test_same_port_on_another_address_is_not_itself(relay, sink):
    relay("--server", sink.address, listen=f"127.0.0.2:{sink.port}").stop()


@pytest.mark.parametrize(
    "flags, words",
    [
        ((), "--server or --nats"),
        (("--server", "localhost", "--nats", "localhost"), "not both"),
        (("--server", "localhost", "--interval", "9"), "--interval"),
        (("--server", "localhost", "--interval", "1001"), "--interval"),
        (("--server", "localhost", "--allow", "10.0.0.0/33"), "--allow"),
        (("--server", "localhost", "--totals", ""), "--totals takes a name"),
        (("--server", "nats://me:hush@localhost"), "a URL goes with --nats"),
        (("--nats", "nats://me:hush@localhost"), "--nats"),
    ],
)
def test_wrong_usage(flags, words, port):
    flags = [flag.replace("localhost", f"localhost:{port}") for flag in flags]
    message = run("earshot-relay", "--listen", 0, *flags, status=2).stderr
    assert words in message and "hush" not in message


def test_unit_runs_the_installed_relay(prefix):
    unit = prefix / "lib/systemd/system/earshot-relay.service"
    assert f'\nExecStart="{prefix}/bin/earshot-relay" $EARSHOT_RELAY_OPTIONS\n' in unit.read_text()
    if shutil.which("systemd-analyze"):
        assert unit.name not in run("systemd-analyze", "verify", "--man=no", unit).stderr
