"""Earshot among other JACK clients: its ports, its routes, and a server that changes under it."""

import itertools
import re
import signal
import socket
import time
from pathlib import Path

import numpy as np
import pytest
from harness import network, wire
from harness.audio import RATE, onsets, read_wav, spectrum_db
from harness.pacing import meanwhile, ticking
from harness.processes import run
from harness.server import Server
from harness.waiting import wait_until

PATIENT = ("--delay", 100)
DAW = ["daw:in_1", "daw:in_2"]
NOWHERE = [[], []]


def pair(effect, client="earshot"):
    return [f"{client}:{effect}_{side}" for side in "LR"]


def peers(audio, effect):
    ports = audio.ports()
    return [sorted(ports[port]) if port in ports else None for port in pair(effect)]


def expect_peers(audio, effect, expected):
    wait_until(lambda: peers(audio, effect) == expected, f"{effect} to be connected to {expected}")


def each(ports):
    return [[port] for port in ports]


def events(*types, senders=itertools.count(100)):
    """One of each, from a new sender, so that they sound by their arrival alone."""
    return wire.Batch([wire.Run(type, 1, ticks=[(0, 0.5)]) for type in types], sender=next(senders))


def open_daw(audio):
    """A client with two inputs, which connects nothing."""
    daw = audio.spawn("ecasound", "-q", "-G:jack,daw,notransport", "-f:f32,2", "-i", "jack", "-o", "null")
    daw.wait_until(lambda: DAW[1] in audio.ports(), "having ports")
    return daw


def expect_tone(audio, server, rate):
    """An engine that ran at another rate than the server's would be out of tune."""

    def is_in_tune():
        hz, db = spectrum_db(audio.record(["earshot:out_L"], 1)[:, 0] + 1e-9, rate)
        return abs(hz[np.where(hz < 660, db, -np.inf).argmax()] - 440) <= 1

    with ticking(server.port, "test.tick", [10**9 // 440]):
        server.settle(played=server.stats()["played"] + 50)
        wait_until(is_in_tune, "a tone of 440 Hz", timeout=10)


def labels(audio):
    """Maps each of Earshot's ports to its metadata."""
    found = {}
    for port in pair("out") + pair("geiger") + pair("whistle"):
        listing = audio.run("jack_property", "--port", "--list", port).stdout
        found[port] = dict(re.findall(r"key: \S+/(\S+) value: (.*?)(?: type: .*)?$", listing, re.MULTILINE))
    return found


def test_ports_are_labelled_in_stereo_pairs(audio, serve):
    serve()
    found = labels(audio)
    assert [port["pretty-name"] for port in found.values()] == [
        f"{name} {side}" for name in ("Master", "Geiger", "Whistle") for side in "LR"
    ]
    assert [port["port-group"] for port in found.values()] == ["out"] * 2 + ["geiger"] * 2 + ["whistle"] * 2
    assert [int(port["order"]) for port in found.values()] == [1, 2, 3, 4, 5, 6]


def test_ports_come_and_go_with_effects(audio, serve):
    server = serve()
    server.ctl("add", "alarm", "bell")
    server.ctl("route", "alarm", *audio.speakers)
    expect_peers(audio, "alarm", each(audio.speakers))
    assert len(audio.latencies("earshot")) == 1
    for name in ("alarm", "chime"):  # the name and the slot at once, then the slot
        server.ctl("remove", "alarm")
        server.ctl("add", name, "wood")
        expect_peers(audio, name, NOWHERE)
    expect_peers(audio, "alarm", [None, None])
    server.ctl("remove", "chime")
    expect_peers(audio, "chime", [None, None])


@pytest.mark.parametrize("reused", [False, True])
def test_a_removed_effect_fades_before_its_ports_go(jackd, serve, reused):
    server = serve(*PATIENT)

    def strike_and_remove():
        played = server.stats()["played"]
        server.send(events("ding"))
        server.settle(played=played + 1)
        time.sleep(0.2)  # of the bell, in the recording
        messages = [b"/remove\0,s\0\0gong\0\0\0\0"] + [b"/add\0\0\0\0,ss\0gong\0\0\0\0bell\0\0\0\0"] * reused
        network.send(server.osc_port, *messages)

    def prepare():
        server.ctl("add", "gong", "bell", status=None)
        server.ctl("map", "ding", "gong")
        return 0

    stem, master = jackd.record(["earshot:gong_L", "earshot:out_L"], 1, strike_and_remove, prepare).T
    assert np.abs(master).max() > 0.01
    assert np.abs(stem - master).max() < 1e-6
    assert np.abs(np.trim_zeros(stem)[-48:]).max() < np.abs(stem).max() / 100


def test_an_effect_that_jack_has_no_room_for_is_refused(jackd, serve):
    jackd.stop()
    jackd.start(port_max=32)
    server = serve()
    for n in range(8):
        done = server.ctl("add", f"e{n}", "wood", status=None)
        if done.returncode:
            break
    assert "--port-max" in done.stderr
    assert peers(jackd, f"e{n}") == [None, None]
    server.ctl("remove", "e0")
    server.ctl("add", f"e{n}", "wood")
    assert peers(jackd, f"e{n}") == NOWHERE


def test_a_route_waits_for_its_port_each_time(audio, serve):
    server = serve()
    server.ctl("route", "bell", *DAW)
    server.ctl("route", "wood", DAW[0])
    for _ in range(2):
        daw = open_daw(audio)
        expect_peers(audio, "bell", each(DAW))
        expect_peers(audio, "wood", each([DAW[0]] * 2))
        daw.stop()
        expect_peers(audio, "bell", NOWHERE)


def test_only_its_own_connections_are_taken_away(audio, serve):
    left, right = audio.speakers
    server = serve()
    audio.run("jack_connect", "earshot:bell_L", left)
    server.ctl("route", "bell", left, right)
    expect_peers(audio, "bell", [[left], [right]])
    server.ctl("route", "bell", right, left)
    expect_peers(audio, "bell", [[left, right], [left]])
    server.ctl("unroute", "bell")
    expect_peers(audio, "bell", [[left], []])


def test_a_route_that_pipewire_is_slow_to_show_is_still_taken_away(pipewire, serve):
    """On a busy machine, about one round in thirty hears of the old connection's end before the new one shows."""
    left, right = pipewire.speakers
    server = serve()
    for _ in range(50):
        for route in ((left, right), (right, left)):
            server.ctl("route", "bell", *route)
            expect_peers(pipewire, "bell", each(route))
        server.ctl("unroute", "bell")
        expect_peers(pipewire, "bell", NOWHERE)


def test_a_preset_makes_routes_and_takes_none_away(audio, serve, monkeypatch, tmp_path):
    left, right = audio.speakers
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    presets = Path("earshot/presets")
    presets.mkdir(parents=True)
    (presets / "first.ini").write_text(f"[effect gong]\nkind = bell\nroute-left = {left}\n")
    (presets / "second.ini").write_text(f"[effect bell]\nroute-right = {right}\n")
    server = serve("--preset", "first")
    expect_peers(audio, "gong", [[left], []])
    server.ctl("load", "second")
    expect_peers(audio, "bell", [[], [right]])
    assert peers(audio, "gong") == [[left], []]
    server.ctl("unroute", "gong")
    expect_peers(audio, "gong", NOWHERE)


def test_a_bad_route_is_refused_and_changes_nothing(jackd, serve):
    server = serve()
    server.ctl("route", "bell", *jackd.speakers)
    for port, reason in [
        ("playback_1", "CLIENT:PORT"),
        ("daw:", "CLIENT:PORT"),
        ("daw:" + "x" * 316, "limit"),
        ("daw:in\n[map]", "control"),
        ("daw:\"a\" 'b' ;c", "preset"),
        ("system:capture_1", "not an audio input"),
    ]:
        assert reason in server.ctl("route", "bell", DAW[0], port, status=1).stderr
    assert "gong" in server.ctl("route", "gong", *DAW, status=1).stderr
    assert peers(jackd, "bell") == each(jackd.speakers)


@pytest.mark.parametrize(
    "audio, number",
    [("jackd", signal.SIGTERM), ("jackd", signal.SIGKILL), ("pipewire", signal.SIGKILL)],
    indirect=["audio"],
)
def test_it_outlives_the_audio_server(audio, serve, number):
    server = serve(*PATIENT, "--map", "ding=bell")
    server.ctl("route", "bell", *audio.speakers)
    audio.process.stop(number)
    server.process.wait_for("has stopped")
    server.send(wire.Batch([wire.Run("ding", 500)], sender=7))
    assert server.settle(received=500)["dropped"] == 500
    server.ctl("add", "gong", "bell")

    audio.start(rate=44100)
    server.process.wait_for("44100 Hz")
    expect_peers(audio, "out", each(audio.speakers))
    expect_peers(audio, "bell", each(audio.speakers))
    assert peers(audio, "gong") == NOWHERE
    assert server.stats()["played"] == 0
    expect_tone(audio, server, 44100)
    assert server.process.stop() == 0


def test_a_server_with_a_control_socket_ends_without_jack(jackd, spawn):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        flags = ("--listen", 0, "--osc", 0, "--control-fd", theirs.fileno())
        process = spawn("earshot", "serve", *flags, pass_fds=[theirs.fileno()])
        process.wait_for("playing")
        jackd.stop()
        process.wait_for("has stopped")
    assert process.wait(5) == 0


def test_the_sample_rate_may_change_under_it(pipewire, serve):
    server = serve(*PATIENT)
    (before,) = pipewire.latencies("earshot")
    pipewire.set_rate(96000)
    wait_until(lambda: pipewire.latencies("earshot") != {before}, "another latency")
    expect_tone(pipewire, server, 96000)
    assert peers(pipewire, "out") == each(pipewire.speakers)


def striking(*servers, types=("tick",)):
    """Meanwhile, sends each the same events, five times a second."""

    def strike(stopping):
        while not stopping.wait(0.2):
            for server in servers:
                server.send(events(*types))

    return meanwhile(strike)


def test_after_upsets_it_lines_up_with_a_fresh_instance_by_their_latencies(audio, serve, spawn):
    server = serve(*PATIENT, "--name", "old", "--map", "*=geiger")
    assert audio.latencies("old") == {(101 * 48 + 1024 + 64,) * 2}
    with striking(server):
        audio.run("jack_freewheel", "y")
        audio.run("jack_freewheel", "n")
        audio.set_period(512)
        wait_until(lambda: audio.latencies("old") == {(101 * 48 + 512 + 64,) * 2}, "the new period's latency")
        audio.process.popen.send_signal(signal.SIGSTOP)
        time.sleep(0.06)  # an xrun, too short to pass for an outage
        audio.process.popen.send_signal(signal.SIGCONT)
    fresh = Server(spawn, network.free_port(), ("--delay", 130, "--name", "new", "--map", "*=geiger"))
    ((old_latency, _),), ((new_latency, _),) = audio.latencies("old"), audio.latencies("new")

    def is_lined_up():
        old, new = (onsets(side) for side in audio.record(["old:out_L", "new:out_L"], 1).T)
        errors = [np.abs(old - old_latency - (onset - new_latency)).min() for onset in new if len(old)]
        return len(errors) >= 3 and np.median(errors) < 0.003 * RATE

    with striking(server, fresh):
        wait_until(is_lined_up, "the instances to line up", timeout=15)


def test_instances_cannot_share_a_name(jackd, serve):
    serve("--name", "desk")
    assert "desk" in run("earshot", "serve", "--listen", 0, "--osc", 0, "--name", "desk", status=1).stderr


def test_ecasound_records_stems_that_add_up_to_the_master(audio, serve):
    effects = ("geiger", "whistle", "wood")
    server = serve(*PATIENT, *(f"--map={effect}={effect}" for effect in effects))
    tracks = []
    for name in ("out", "room", *effects):
        tracks += [f"-a:{name}", "-i", ",".join(["jack_multi", *pair(name)]), "-o", f"{name}.wav"]
    with striking(server, types=effects):
        server.settle(played=1)
        audio.run("ecasound", "-q", "-G:jack,daw,notransport", "-f:f32_le,2,48000", "-t:1", *tracks)
    master, *stems = (read_wav(f"{name}.wav")[0] for name in ("out", "room", *effects))
    assert all(np.abs(stem).max() > 0.001 for stem in stems)
    assert np.abs(sum(stems) - master)[RATE // 4 :].max() < 1e-6
