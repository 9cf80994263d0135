"""What "earshot serve" plays, judged from audio recorded off its ports."""

import numpy as np
import pytest
from harness import wire
from harness.audio import RATE, onsets, spectrum_db
from harness.pacing import ticking
from harness.processes import run
from harness.waiting import wait_until

EFFECTS = ("geiger", "whistle", "bagpipes", "gear", "rain", "wind", "wood", "bell")
MASTER = ["earshot:out_L", "earshot:out_R"]
STEMS = [f"earshot:{effect}_{side}" for effect in EFFECTS for side in "LR"]
# Leaves room for a busy machine to hold up the sender. It adds the same to every event.
PATIENT = ("--delay", 100)


def record(audio, server, ports):
    """One second in which every event was on time."""
    return audio.record(ports, 1, spoiled=server.missed)


@pytest.mark.parametrize(
    "audio, period, span_ms",
    [("jackd", 256, 100), ("jackd", 1024, 5), ("jackd", 4096, 20), ("pipewire", 2048, 20)],
    indirect=["audio"],
)
def test_ticks_keep_their_spacing(audio, serve, period, span_ms):
    gaps = np.array([2003, 2741, 2311, 3089, 2503])  # primes, so that no period or batch divides them
    audio.set_period(period)
    server = serve(*PATIENT)
    with ticking(server.port, "test.tick", [int(gap) * 10**9 // RATE for gap in gaps], span_ms * 10**6):
        server.settle(played=5)
        master, stem = record(audio, server, ["earshot:out_L", "earshot:geiger_L"]).T

    # The recording may begin in the middle of a click.
    heard = np.diff(onsets(master)[1:])
    assert len(heard) >= RATE // gaps.mean() - 3
    sent = np.resize(np.roll(gaps, -np.abs(gaps - heard[0]).argmin()), len(heard))
    assert np.abs(heard - sent).max() <= 1, heard - sent
    assert list(onsets(stem)) == list(onsets(master))


def test_440_even_events_a_second_are_a_tone(audio, serve, spawn):
    server = serve(*PATIENT)
    spawn("earshot-test", "--rate", 440, "--pattern", "steady", "--seconds", 60)
    server.settle(received=100)
    hz, db = spectrum_db(record(audio, server, MASTER)[:, 0])

    def level(around):
        return db[np.abs(hz - around) <= 3].max()

    assert hz[np.where(hz < 660, db, -np.inf).argmax()] == 440
    assert level(440) > -20
    for rate in (200, RATE / 1024):  # of batches and of periods
        for line in (rate, 2 * rate, 440 - rate, 440 + rate):
            assert level(line) < level(440) - 35, f"a line at {line} Hz"


def test_silence_is_exact_before_and_after_events(audio, serve):
    server = serve(*PATIENT, *(f"--map={effect}={effect}" for effect in EFFECTS))
    server.send(wire.Batch())
    assert not audio.record(MASTER + STEMS, 1).any()

    server.send(wire.Batch([wire.Run(effect, 50) for effect in EFFECTS], sender=2))
    assert server.settle(received=50 * len(EFFECTS))["played"] == 50 * len(EFFECTS)
    wait_until(lambda: not audio.record(MASTER + STEMS, 1).any(), "the tails to end", timeout=5)


def test_rules_change_which_stem_sounds(audio, serve):
    server = serve(*PATIENT, "--map", "db.*=bagpipes")

    def sounds_through(effect):
        wait_until(lambda: [cog["effect"] for cog in server.stats()["cogs"]] == [effect], effect)

        def alone():
            # An earlier effect's tail may still ring at the start.
            end = audio.record(STEMS, 1)[-RATE // 4 :]
            sounding = {port for port, signal in zip(STEMS, end.T) if signal.any()}
            return sounding == {f"earshot:{effect}_L", f"earshot:{effect}_R"}

        wait_until(alone, f"{effect} alone to sound", timeout=5)

    with ticking(server.port, "db.query", [10**7]):
        server.ctl("map", "DB.query@host/*", "geiger")
        sounds_through("geiger")
        run("oscsend", "127.0.0.1", server.osc_port, "/map", "ss", "*.query", "whistle")
        sounds_through("whistle")
        for pattern in ("*.query", "DB.query@host/*"):
            run("oscsend", "127.0.0.1", server.osc_port, "/unmap", "s", pattern)
        sounds_through("bagpipes")


def test_it_has_ports_and_connects_to_the_speakers(audio, serve):
    serve()
    ports = audio.ports()
    assert {port: peers for port, peers in ports.items() if port.startswith("earshot:")} == {
        "earshot:out_L": [audio.speakers[0]],
        "earshot:out_R": [audio.speakers[1]],
        "earshot:room_L": [],
        "earshot:room_R": [],
        "earshot:midi_in": [],
        "earshot:midi_out": [],
        **{stem: [] for stem in STEMS},
    }


def test_it_takes_a_name_and_stays_unconnected_if_told(audio, serve):
    server = serve("--name", "desk", "--no-connect")
    assert "desk:out_L" in audio.ports()
    assert not any(audio.ports().values())
    assert server.process.stop() == 0
    assert "desk:out_L" not in audio.ports()
