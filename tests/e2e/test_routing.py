"""Routes of the master and the MIDI ports, lists of routes and rules, and exact loading."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness.waiting import wait_until

MASTER = ["earshot:out_L", "earshot:out_R"]


def routes(server, name):
    rows = json.loads(server.ctl("routes", "--json").stdout)["routes"]
    return [(row["peer"], row["origin"], row["state"]) for row in rows if row["name"] == name]


def expect_routes(server, name, expected):
    wait_until(lambda: routes(server, name) == expected, f"the routes {expected}")


def peers(audio, *own):
    ports = audio.ports()
    return [peer for port in own for peer in ports[port]]


def restart(audio, server, number=signal.SIGKILL, **options):
    n_returns = server.process.stderr.count("JACK is back:")
    audio.process.stop(number)
    audio.start(**options)
    server.process.wait_until(lambda: server.process.stderr.count("JACK is back:") > n_returns, "rejoining")


def write_preset(name, text):
    path = Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets", f"{name}.ini")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("origin", ["route", "patchbay"])
def test_a_master_that_was_moved_never_returns_to_the_speakers(audio, serve, origin):
    audio.process.stop(signal.SIGKILL)
    audio.start(outputs=8)
    far = [port for port in audio.ports() if port.startswith("system:playback")][6:]
    server = serve()
    expect_routes(server, "master", [(port, "default", "connected") for port in audio.speakers])
    if origin == "route":
        server.ctl("route", "master", *far)
    else:
        for own, old, new in zip(MASTER, audio.speakers, far):
            audio.run("jack_connect", own, new)
            audio.run("jack_disconnect", own, old)

    def expect(state):
        moved = [(port, origin, state) for port in far]
        wait_until(lambda: [row for row in routes(server, "master") if row[2] != "disconnected"] == moved, state)

    expect("connected")
    restart(audio, server, signal.SIGTERM if origin == "patchbay" else signal.SIGKILL)
    expect("waiting")
    assert peers(audio, *MASTER) == []
    restart(audio, server, outputs=8)
    expect("connected")
    assert peers(audio, *MASTER) == far
    server.ctl("unroute", "master")
    wait_until(lambda: set(audio.speakers) <= set(peers(audio, *MASTER)), "the speakers")
    assert (far[0] in peers(audio, *MASTER)) == (origin == "patchbay")


def test_a_recorder_on_the_master_is_no_move(audio, serve):
    server = serve()
    audio.spawn("jack_rec", "-f", "take.wav", "-d", 60, MASTER[0])
    wait_until(lambda: ("jackrec:input1", "patchbay", "connected") in routes(server, "master"), "the recorder")
    restart(audio, server, signal.SIGTERM)
    wait_until(lambda: peers(audio, *MASTER) == list(audio.speakers), "the speakers")


def test_midi_and_the_room_are_routed_saved_and_restored(audio, serve):
    wanted = {"midi_out": "synth:midi_in", "midi_in": "synth:midi_out", "room": audio.speakers[0]}
    own = ("earshot:midi_out", "earshot:midi_in", "earshot:room_R")
    server = serve()
    for name, port in wanted.items():
        assert ("waits" in server.ctl("route", name, port).stderr) == (name != "room")
    restart(audio, server)
    audio.spawn("earshot", "serve", "--name", "synth", "--no-connect", "--listen", 0, "--osc", 0)
    wait_until(lambda: peers(audio, *own) == [*wanted.values()], "connections")
    assert routes(server, "midi_in") == [("synth:midi_out", "route", "connected")]
    assert "not a MIDI input" in server.ctl("route", "midi_out", "synth:midi_out", status=1).stderr
    assert "not a MIDI output" in server.ctl("route", "midi_in", "synth:midi_in", status=1).stderr
    assert "not an audio input" in server.ctl("route", "master", "synth:midi_in", status=1).stderr
    assert "one JACK port" in server.ctl("route", "midi_out", "a:b", "c:d", status=1).stderr
    server.ctl("save", "studio")
    for name in wanted:
        server.ctl("unroute", name)
    wait_until(lambda: not peers(audio, *own), "no connections")
    server.ctl("load", "studio")
    wait_until(lambda: peers(audio, *own) == [*wanted.values()], "connections")


def test_exact_loading_leaves_only_the_presets_routes(audio, serve):
    left, right = audio.speakers
    write_preset("a", f"[master]\nroute-left = {right}\n[effect gong]\nkind = bell\nroute-left = {left}\n"
                      f"[effect wood]\nroute-left = {left}\n[effect bell]\nroute-left = {left}\n[map]\n* = gong\n")
    write_preset("b", f"[effect bell]\nroute-left = {right}\n[map]\nx = wood\n")
    server = serve("--preset", "a")
    server.ctl("load", "b")
    wait_until(lambda: sorted(peers(audio, "earshot:bell_L")) == [left, right], "both routes")
    audio.run("jack_connect", "earshot:geiger_L", left)
    server.ctl("load", "--exact", "b")
    wait_until(lambda: "earshot:gong_L" not in audio.ports(), "the effect to go")
    wait_until(lambda: peers(audio, "earshot:bell_L", "earshot:wood_L") == [right], "one route")
    assert peers(audio, "earshot:geiger_L") == [left]
    assert peers(audio, *MASTER) == [right]
    assert server.ctl("rules").stdout == "PATTERN  EFFECT  KEYS\nx        wood\n"


def test_a_route_says_its_state(jackd, serve):
    server = serve("--no-connect")
    assert server.ctl("routes", "--json").stdout == '{"routes": []}\n'
    server.ctl("route", "bell", jackd.speakers[0], "daw:in")
    jackd.run("jack_disconnect", "earshot:bell_L", jackd.speakers[0])
    assert server.ctl("routes").stdout.splitlines() == [
        "NAME  PORT    PEER               ORIGIN  STATE",
        "bell  bell_L  system:playback_1  route   disconnected",
        "bell  bell_R  daw:in             route   waiting",
    ]
    jackd.process.stop(signal.SIGKILL)
    expect_routes(server, "bell", [(jackd.speakers[0], "route", "no-jack"), ("daw:in", "route", "no-jack")])


def test_the_longest_lists_come_whole(serve):
    patterns = [f"{n}\\\"é{'x' * 400}" for n in range(1023)]
    port = "daw:" + "y" * 300
    effects = "".join(f"[effect e{n}]\nkind = bell\nroute-left = {port}\nroute-right = {port}\n" for n in range(40))
    rules = "".join(f"{pattern} = bell db=-3 variety=yes\n" for pattern in patterns)
    write_preset("long", f"{effects}[map]\n{rules}*.ms = unit=duration\n")
    server = serve("--preset", "long", "-o", "/dev/null")
    assert json.loads(server.ctl("rules", "--json").stdout)["rules"] == [
        *({"pattern": pattern, "effect": "bell", "keys": {"db": -3, "variety": True}} for pattern in patterns),
        {"pattern": "*.ms", "effect": None, "keys": {"unit": "duration"}},
    ]
    listed = json.loads(server.ctl("routes", "--json").stdout)["routes"]
    assert [(row["port"], row["peer"]) for row in listed] == [(f"e{n}_{s}", port) for n in range(40) for s in "LR"]
