"""A performer's hands, from OSC programs that are not ours, judged from the recorded sound."""

import json
import os
import random
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from harness.audio import RATE
from harness.network import Sink
from harness.processes import raise_priority, run

EVENT_RATE, SECONDS = 20000, 2
# Tones with nothing near the top of the spectrum, where a click then has nowhere to hide.
TONES = {
    "whistle": "air = 0\ntrill = 0\nbrightness = 0",
    "flute": "kind = whistle\nair = 0\ntrill = 0\nbrightness = 0\npitch = 330",
    "bagpipes": "brightness = 0",
}
PORTS = ["earshot:out_L", "earshot:out_R", *(f"earshot:{name}_L" for name in TONES)]


def clicks(signal):
    """The frames at which it jumps by over 1% of its peak. A sixth difference is 10 at a unit step."""
    return np.flatnonzero(np.abs(np.diff(signal, 6)) / 10 > 0.01 * np.abs(signal).max())


def assert_smooth(take):
    for port, signal in zip(PORTS, take.T):
        assert np.abs(signal).max() > 0.003, f"{port} never sounded"
        assert not clicks(signal).size, f"{port} clicks at {clicks(signal)[:20] / RATE} s"
        planted = signal + 0.02 * np.abs(signal).max() * (np.arange(len(signal)) >= RATE)
        assert set(clicks(planted)) & set(range(RATE - 6, RATE)), "the detector missed a planted step"


def write_preset(name, text):
    directory = Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{name}.ini").write_text(text)


@pytest.fixture
def tablet():
    """Gets the feedback, and with it the refusals that oscsend does not wait for."""
    with Sink() as sink:
        yield sink


@pytest.fixture
def server(jackd, serve, tablet):
    effects = "".join(f"[effect {name}]\n{keys}\n" for name, keys in TONES.items())
    write_preset("tones", effects + "[map]\n* = whistle\n")
    return serve("--preset", "tones", "--delay", 100, "--osc-reply", tablet.port)


@pytest.fixture
def perform(jackd, server, spawn, tablet):
    """perform(hands) records while events play and hands() runs, and sees that nothing was lost or refused."""

    def record(hands):
        probes = []

        def play():
            flags = ("--rate", EVENT_RATE, "--pattern", "steady", "--seconds", SECONDS)
            probes.append(spawn("earshot-test", *flags, preexec_fn=raise_priority))
            hands()
            assert probes[-1].wait() == 0

        take = jackd.record(PORTS, SECONDS + 1, play, spoiled=lambda: server.stats()["xruns"])
        sent = EVENT_RATE * SECONDS * len(probes)
        stats = server.settle(received=sent)
        assert (stats["played"], stats["dropped"], stats["lost"]) == (sent, 0, 0)
        assert not [datagram for datagram in tablet.datagrams() if datagram.startswith(b"/error")]
        return take

    return record


def kernel_drops(port):
    sockets = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()]
    (drops,) = [int(fields[-1]) for fields in sockets if fields[1].endswith(f":{port:04X}")]
    return drops


def storm():
    """Faders thrown at random, and rules that come and go: a lost /map gets its /unmap refused."""
    chance = random.Random(1)
    faders = ["/master/gain", *(f"/effect/{name}/{key}" for name in TONES for key in ("gain", "pan", "pitch"))]
    for turn in range(SECONDS * 100):
        yield ["/map", "*" if turn % 2 else "test.*", chance.choice(list(TONES))]
        yield ["/map", f"absent.{turn}", "flute"]
        yield from ([chance.choice(faders), chance.random()] for _ in range(7))
        yield ["/unmap", f"absent.{turn}"]


def test_a_thousand_messages_a_second_lose_nothing_and_make_no_click(server, perform):
    if not shutil.which("node") or run("node", "-e", "require('osc')", status=None).returncode:
        pytest.skip("needs node, and npm's osc in NODE_PATH; .ci/run installs it from tests/e2e/node")
    script = list(storm())

    def hands():
        player = Path(__file__).parent / "node/perform.js"
        done = run("node", player, server.osc_port, input=json.dumps(script), preexec_fn=raise_priority)
        report = json.loads(done.stdout)
        assert (report["sent"], report["replies"]) == (1000 * SECONDS, [])

    assert_smooth(perform(hands))
    assert kernel_drops(server.osc_port) == 0
    for address, value in dict(message for message in script if len(message) == 2 and message[0] != "/unmap").items():
        assert float(server.ctl("get", address).stdout.split()[-1]) == pytest.approx(value, abs=1e-3), address
    assert [cog["effect"] for cog in server.stats()["cogs"]] == [script[-10][2]]
    server.ctl("save", "after")
    assert "absent" not in Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets/after.ini").read_text()


def test_switching_while_it_plays_makes_no_click(server, perform):
    # The same name, but another kind and another place.
    write_preset("other", "[effect flute]\nkind = bagpipes\nbrightness = 0\npan = 0.1\n[map]\n* = flute\n")
    moves = [
        ("/effect/whistle/mute", "i", 1),
        ("/effect/whistle/mute", "F"),
        ("/map", "ss", "*", "bagpipes"),
        ("/effect/bagpipes/solo", "h", 1),
        ("/effect/bagpipes/solo", "h", 0),
        ("/map", "ss", "*", "flute"),
        ("/effect/whistle/solo", "f", 1),
        ("/preset/load", "s", "other"),
        ("/preset/load/tones",),
        ("/add", "ss", "guest", "bagpipes"),
        ("/effect/guest/brightness", "d", 0),
        ("/map", "ss", "*", "guest"),
        ("/remove", "s", "guest"),
        ("/master/mute", "T"),
        ("/preset/load", "s", "tones"),
    ]

    def hands():
        start = time.monotonic()
        for number, move in enumerate(moves, 1):
            # Paced, so that each move finds a sound to spoil.
            time.sleep(max(0, start + number * SECONDS / (len(moves) + 1) - time.monotonic()))
            run("oscsend", "127.0.0.1", server.osc_port, *move, preexec_fn=raise_priority)

    assert_smooth(perform(hands))
