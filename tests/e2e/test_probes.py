"""earshot-test, earshot-send, and through them the main() that all probes share."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import wire
from harness.network import Sink
from harness.processes import run

PROBES = ["earshot-test", "earshot-send"]


def tick_times_ns(batches):
    return np.array([b.start_ns + offset for b in batches for r in b.runs for offset, _ in r.ticks])


def events(sink):
    return [(r.type, round(quality, 4)) for r in sink.runs() for _, quality in r.ticks]


@pytest.mark.parametrize("rate", [10, 440, 20_000])
def test_steady_events_are_evenly_spaced(sink, rate):
    run("earshot-test", "--rate", rate, "--seconds", 0.3, "--type", "a.b", "--quality", 0.25)
    batches = sink.batches()
    assert events(sink) == [("a.b", 0.25)] * round(rate * 0.3)
    assert np.abs(np.diff(tick_times_ns(batches)) - 1e9 / rate).max() <= 1
    assert [batch.sequence for batch in batches] == list(range(len(batches)))
    assert max(batch.span_ns for batch in batches) == 5_000_000
    assert {batch.source for batch in batches} == {f"{socket.gethostname()}/earshot-test"}
    assert batches[-1].goodbye


def test_events_past_the_budget_are_counted(sink):
    run("earshot-test", "--rate", 1_000_000, "--seconds", 0.2)
    assert sink.counts() == {"test.tick": 200_000}
    assert all(len(r.ticks) <= 1 for r in sink.runs() if r.count > 400)


def test_poisson_gaps_vary_as_much_as_their_mean(sink):
    run("earshot-test", "--pattern", "poisson", "--rate", 10_000, "--seconds", 0.3)
    gaps = np.diff(tick_times_ns(sink.batches()))
    assert (gaps.mean(), gaps.std()) == pytest.approx((1e5, 1e5), rel=0.2)


def test_a_sweep_speeds_up_to_its_rate(sink):
    run("earshot-test", "--pattern", "sweep", "--seconds", 0.4)
    gaps = np.diff(tick_times_ns(sink.batches()))
    assert (np.diff(gaps) < 0).all()
    assert gaps[-1] == pytest.approx(50_000, rel=0.01)


def test_a_burst_takes_a_quarter_of_its_second(sink):
    run("earshot-test", "--pattern", "burst", "--rate", 100, "--seconds", 0.4)
    assert list(np.diff(tick_times_ns(sink.batches()))) == [2_500_000] * 99


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_with_a_goodbye(sink, spawn, number):
    probe = spawn("env", "--default-signal", "earshot-test")
    probe.wait_until(sink.runs, "sending")
    assert probe.stop(number) == 0
    assert sink.batches()[-1].goodbye


def test_it_starts_before_the_server_and_outlives_a_restart(port, spawn):
    probe = spawn("earshot-test", "--rate", 1000)
    for _ in range(2):
        run("earshot-test", "--seconds", 0.05)  # while this runs, nobody listens to either
        with Sink(port) as server:
            probe.wait_until(server.runs, "being heard")
    assert probe.stop() == 0
    (line,) = probe.stderr.splitlines()
    assert re.search(rf"nobody listens at \S+:{port}: ", line)


@pytest.mark.parametrize("argv", [["earshot-send", "a"], ["earshot-send"], ["earshot-log"]])
def test_it_says_once_that_nobody_listens(port, argv):
    (line,) = run(*argv, input="ERROR\n" * 3).stderr.splitlines()
    assert re.search(rf"nobody listens at \S+:{port}: ", line)
    with Sink(port):
        assert run(*argv, input="ERROR\n").stderr == ""


def test_it_says_when_the_server_has_gone_and_carries_on(port, spawn):
    probe = spawn("earshot-send", stdin=subprocess.PIPE)
    with Sink(port) as server:
        probe.wait_until(server.batches, "a heartbeat")
        first = server.batches()[-1].sequence
    probe.wait_for("nobody listens")
    with Sink(port) as server:
        os.write(probe.popen.stdin.fileno(), b"a\n")
        probe.wait_until(server.runs, "being heard")
        assert server.counts() == {"a": 1} and server.batches()[0].sequence > first


def test_options_beat_the_environment(sink):
    with Sink() as other:
        run("earshot-send", "--server", other.port, "--source", "é" * 200, "a")
        assert {batch.source for batch in other.batches()} == {"é" * 127}
    assert not sink.datagrams()


def test_it_sends_over_ipv6():
    try:
        server = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        server.bind(("::1", 0))
    except OSError:
        pytest.skip("this host has no IPv6 loopback")
    with server:
        run("earshot-send", "--server", f"[::1]:{server.getsockname()[1]}", "a")
        assert wire.decode(server.recv(65536, socket.MSG_DONTWAIT)).runs[0].type == "a"


def test_batches_can_go_to_standard_output(sink):
    output = run("earshot-test", "--server", "-", "--rate", 1000, "--seconds", 0.1).stdout
    batches = wire.decode_stream(output.encode(errors="surrogateescape"))
    assert len(tick_times_ns(batches)) == 100
    assert batches[-1].goodbye and not sink.datagrams()


def test_it_ends_quietly_when_its_reader_does(spawn):
    probe = spawn("earshot-test", "--server", "-", stdout=subprocess.PIPE)
    probe.popen.stdout.close()
    assert (probe.wait(), probe.stderr) == (0, "")


def test_a_full_disk_is_reported():
    with open("/dev/full", "wb") as full:
        assert "No space left" in run("earshot-test", "--server", "-", stdout=full, status=1).stderr


@pytest.mark.parametrize(
    "command, cause",
    [
        ("earshot-test --rate 0", "--rate"),
        ("earshot-test --quality 2", "--quality"),
        ("earshot-test --pattern waltz", "steady, poisson, sweep or burst"),
        ("earshot-test --server 127.0.0.1:70000", "65535"),
        ("earshot-test extra", "extra"),
        ("earshot-send a loud", '"loud"'),
        ("earshot-send a 1 detail extra", "extra"),
        ("earshot-test --unit feet", '"feet"'),
        ("env EARSHOT_SERVER=udp://x earshot-send a", "EARSHOT_SERVER"),
    ],
)
def test_wrong_usage_names_its_cause(sink, command, cause):
    assert cause in run(*command.split(), status=2).stderr
    assert not sink.datagrams()


@pytest.mark.parametrize("probe", PROBES)
def test_the_manual_has_every_option(prefix, probe):
    manual = (prefix / f"share/man/man1/{probe}.1").read_text()
    assert set(re.findall(r"--(\w+)", run(probe, "--help").stdout)) == set(re.findall(r"Fl -(\w+)", manual))
    assert re.search(r"\d+\.\d+", run(probe, "--version").stdout)


def test_send_takes_an_event_from_its_operands(sink):
    run("earshot-send", "a")
    run("earshot-send", "b", "0.9")
    assert events(sink) == [("a", 0.5), ("b", 0.9)]


def test_values_and_details_reach_the_wire(sink):
    run("earshot-send", "a", "10ms", "GET /users/7")
    run("earshot-send", input="b 4KiB two words\nc 35%\nd 0.25\n")
    run("earshot-test", "--type", "e", "--unit", "size", "--detail", "disk", "--seconds", 0.01)
    assert events(sink) == [("a", 0.5714), ("b", 0.5), ("c", 0.35), ("d", 0.25), ("e", 0.5)]
    assert [(r.unit, r.detail) for r in sink.runs()] == [
        ("duration", "GET /users/{id}"),
        ("size", "two words"),
        ("share", ""),
        ("", ""),
        ("size", "disk"),
    ]


@pytest.mark.parametrize(
    "text", ["a 0.25\nb\n", "\ufeffType;Quality\r\na;0,25\r\n;\r\nb;", "# log\ra\t.25\r\rb"], ids=repr
)
def test_send_reads_lines_as_people_save_them(sink, text):
    run("earshot-send", input=text)
    assert events(sink) == [("a", 0.25), ("b", 0.5)]


def test_send_reports_bad_lines_and_sends_the_rest(sink):
    errors = run("earshot-send", input=f"a\r\nb \x1b[2J\r\n{'c' * 70_000}\r\nd\r\n", status=1).stderr
    assert re.findall(r"line (\d+)", errors) == ["2", "3"]
    assert "64 KiB" in errors and "\x1b" not in errors
    assert sink.counts() == {"a": 1, "d": 1}


def test_send_counts_a_flood_exactly(sink):
    run("earshot-send", input="a 0.1\n" * 100_000 + "a 1\n" + "a 0.1\n" * 100_000)
    assert sink.counts() == {"a": 200_001}
    assert max(r.peak for r in sink.runs()) == 1


def test_send_does_not_wait_for_the_end_of_its_input(sink, spawn):
    probe = spawn("earshot-send", stdin=subprocess.PIPE)
    os.write(probe.popen.stdin.fileno(), b"a\n")
    probe.wait_until(sink.runs, "sending")
    n_sent = len(sink.datagrams())
    probe.wait_until(lambda: len(sink.datagrams()) > n_sent, "a heartbeat")
    assert sink.counts() == {"a": 1}


def test_replay_too_says_that_nothing_listens(port):
    Path("in.csv").write_text("time,type,quality\n0,a,1\n")
    assert "nothing listens at" in run("earshot", "replay", "in.csv").stderr
    with Sink(port):
        assert "nothing listens at" not in run("earshot", "replay", "in.csv").stderr
