"""The room, stems that leave the master, and a ring of speakers."""

import itertools
import os
import random
import re
from pathlib import Path

import numpy as np
import pytest
from harness import wire
from harness.audio import RATE, onsets, read_wav
from harness.processes import run
from harness.waiting import wait_until

CLICK = [(0.1, "tick", "")]
WET = "[effect geiger]\nsend = 1\n"
CEILING = 10 ** (-1 / 20)


def render(preset, events, *flags):
    """Returns the master, and the stems by name."""
    Path("mix.ini").write_text(preset)
    rows = "".join(f"{time},{type},0.5,{source}\n" for time, type, source in events)
    Path("in.csv").write_text("time,type,quality,source\n" + rows)
    for stale in Path().glob("stems/*"):
        stale.unlink()
    run("earshot", "render", "in.csv", "-o", "out.wav", "--preset", "./mix.ini", "--stems", "stems", *flags)
    return read_wav("out.wav")[0], {path.stem: read_wav(path)[0] for path in Path("stems").iterdir()}


def db(audio, axis=None):
    return 10 * np.log10(np.sum(audio**2, axis) + 1e-30)


def crackle(seconds=1):
    chance = random.Random(1)
    return [(round(chance.uniform(0, seconds), 6), "tick", "") for _ in range(300 * seconds)]


def test_the_room_is_a_stem_in_the_sum_and_ends_in_silence():
    dry, dry_stems = render("", CLICK, "--to", 2)
    master, stems = render("[room]\ndb = -6\n[effect geiger]\nsend = 0.5\n", CLICK, "--to", 2)
    assert "room" not in dry_stems
    assert np.array_equal(stems["geiger"], dry)
    assert np.abs(master - sum(stems.values())).max() < 1e-7
    assert db(stems["room"]) - db(dry) == pytest.approx(-12, abs=1)
    assert stems["room"][RATE].all() and not master[3 * RATE // 2 :].any()


def test_the_master_fader_comes_after_the_room_and_an_effects_before():
    level = db(render(WET, CLICK)[1]["room"])
    assert db(render(WET + "db = -6\n[master]\ndb = -4\n", CLICK)[1]["room"]) == pytest.approx(level - 10, abs=0.1)
    for silencer in ("mute = yes", "[room]\nmute = yes", "[master]\nmute = yes", "[effect bell]\nsolo = yes"):
        assert not render(WET + silencer, CLICK)[1]["room"].any(), silencer


def test_an_effect_named_room_keeps_its_stem():
    old = "[effect room]\nkind = geiger\n[map]\n* = room\n"
    master, stems = render(old, CLICK)
    assert master.any() and np.array_equal(stems["room"], master) and "_room" not in stems
    _, stems = render(old + "[effect room]\nsend = 1\n", CLICK)
    assert np.array_equal(stems["room"][: len(master)], master) and stems["_room"].any()


@pytest.mark.parametrize("channels", [2, 4])
def test_a_direct_stem_is_not_in_the_master_even_through_the_room(channels):
    def mix(preset):
        return render(WET + preset, CLICK, "--to", 1, "--channels", channels)

    _, usual = mix("")
    master, stems = mix("direct = yes\n")
    assert not master.any() and not stems["room"].any()
    assert np.array_equal(stems["geiger"], usual["geiger"])
    master, stems = mix("direct = yes\n[room]\ndirect = yes\n")
    assert not master.any() and np.array_equal(stems["room"], usual["room"])
    master, _ = mix("[room]\ndirect = yes\n")
    assert np.array_equal(master, mix("send = 0\n")[0])


CLOCKWISE = {4: [3, 1, 2, 4], 8: [7, 5, 3, 1, 2, 4, 6, 8]}


@pytest.mark.parametrize("channels", CLOCKWISE)
def test_pan_goes_round_the_speakers_in_order_at_equal_power(channels):
    for step in range(2 * channels - 1):
        preset = f"[effect geiger]\npan = {step / (2 * channels - 2)}\n"
        ring, stems = render(preset, CLICK, "--channels", channels)
        nearest = {CLOCKWISE[channels][step // 2], CLOCKWISE[channels][(step + 1) // 2]}
        assert ring.shape == (len(stems["geiger"]), channels)
        assert set(np.flatnonzero(db(ring, 0) > db(ring) - 60) + 1) == nearest
        assert db(ring) == pytest.approx(db(stems["geiger"]), abs=0.05)
        assert onsets(ring.sum(1))[0] == pytest.approx(onsets(stems["geiger"].sum(1))[0], abs=1)


@pytest.mark.parametrize("channels", CLOCKWISE)
def test_sources_sit_all_round_the_ring(channels):
    events = [(n / 10, "tick", f"web-{n}/app") for n in range(100)]
    ring, stems = render("[master]\nspread = 1\n", events, "--channels", channels, "--to", 10)
    levels = db(ring.reshape(100, -1, channels), 1)
    assert set(levels.argmax(1)) == set(range(channels))
    assert ((levels[:, -2:] > levels.max(1, keepdims=True) - 20).all(1)).any(), "one between the last two"
    own = db(stems["geiger"].reshape(100, -1), 1)
    assert db(ring.reshape(100, -1), 1) == pytest.approx(own, abs=0.05)


def test_the_room_fills_the_ring_and_the_stems_stay_as_they_are():
    _, stereo = render(WET + "pan = 0\n", crackle())
    ring, stems = render(WET + "pan = 0\n", crackle(), "--channels", 8)
    assert all(np.array_equal(stems[name], stereo[name]) for name in stereo)
    wet = np.delete(ring, 6, axis=1)
    assert db(wet, 0) == pytest.approx([db(stems["room"]) - 9] * 7, abs=1)
    assert np.abs(np.corrcoef(wet.T) - np.eye(7)).max() < 0.2


def test_one_limiter_turns_the_whole_ring_down():
    preset = "[effect geiger]\npan = 0.08\ndb = 24\n[master]\ndb = 12\n"
    ring, stems = render(preset, crackle(), "--channels", 4)
    assert np.abs(stems["geiger"]).max() > 2 and 0.85 < np.abs(ring).max() <= CEILING
    assert np.abs(ring[:, 0] - ring[:, 2] * np.tan(0.24 * np.pi / 2)).max() < 0.002


@pytest.mark.parametrize("command", ["render in.csv -o out.wav", "serve", "demo"])
def test_other_numbers_of_channels_are_refused(command):
    assert "takes 2, 4 or 8" in run("earshot", *command.split(), "--channels", 6, status=2).stderr


def tick(server, senders=itertools.count(100)):
    played = server.stats()["played"]
    runs = [wire.Run("tick", 1, ticks=[(0, 0.5)])]
    server.send(wire.Batch(runs, sender=next(senders), source="127.0.0.1/app"))  # sits at its effect's pan
    server.settle(played=played + 1)


def test_a_server_writes_the_ring_to_a_file(serve):
    server = serve("-o", "live.wav", "--channels", 4, "--preset", "classic")
    server.ctl("pan", "geiger", 1)
    tick(server)
    server.process.stop()
    assert list(read_wav("live.wav")[0].any(0)) == [False, False, False, True]


def test_the_room_and_direct_stems_play_live_and_are_saved(jackd, serve):
    server = serve("--preset", "classic", "--delay", 100)
    server.ctl("effect", "geiger", "send", 0.5)
    server.ctl("room", "decay", 0)
    server.ctl("room", "db", -6)
    ports = ["earshot:out_L", "earshot:geiger_L", "earshot:room_L"]
    master, geiger, room = jackd.record(ports, 1, lambda: tick(server), server.missed).T
    assert db(room) - db(geiger) == pytest.approx(-12, abs=2)
    assert np.abs(master - geiger - room).max() < 1e-6
    server.ctl("effect", "geiger", "direct", "on")
    server.ctl("room", "direct", "on")
    master, geiger, room = jackd.record(ports, 1, lambda: tick(server), server.missed).T
    assert geiger.any() and room.any() and not master.any()
    server.ctl("save", "wet")
    saved = Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets/wet.ini").read_text()
    master, stems = render(saved, CLICK)
    assert not master.any() and len(master) < 0.7 * RATE
    assert db(stems["room"]) - db(stems["geiger"]) == pytest.approx(-12, abs=1)


def expect_peers(audio, expected):
    def found():
        ports = audio.ports()
        return {name: ports.get(f"earshot:{name}") for name in expected}

    wait_until(lambda: found() == expected, f"the connections {expected}")


def test_the_room_is_routed_and_gives_its_name_to_an_effect(audio, serve):
    server = serve()
    left = [audio.speakers[0]]
    server.ctl("route", "room", *audio.speakers)
    expect_peers(audio, {"room_L": left, "_room_L": None})
    server.ctl("add", "room", "bell")
    expect_peers(audio, {"room_L": [], "_room_L": left})
    server.ctl("remove", "room")
    expect_peers(audio, {"room_L": left, "_room_L": None})


def test_the_ring_plays_on_the_first_playback_ports(audio, serve):
    audio.stop()
    audio.start(outputs=6)
    speakers = [port for port in audio.ports() if port.startswith("system:playback")]
    server = serve("--channels", 4, "--preset", "classic", "--delay", 100)
    ring = {f"out_{n + 1}": [speakers[n]] for n in range(4)}
    expect_peers(audio, ring | {"out_5": None, "out_L": [], "out_R": []})
    assert re.search(rf"ring +out_4 +{speakers[3]} +default +connected", server.ctl("routes").stdout)
    server.ctl("pan", "geiger", 0)
    ports = [f"earshot:{name}" for name in (*ring, "out_L")]
    take = audio.record(ports, 1, lambda: tick(server), server.missed)
    assert list(take.any(0)) == [False, False, True, False, True]
    assert np.abs(take[:, 2] - take[:, 4]).max() < 1e-6


def test_too_few_speakers_get_the_stereo_master(jackd, serve):
    server = serve("--channels", 8)
    expect_peers(jackd, {"out_1": [], "out_8": [], "out_L": [jackd.speakers[0]]})
    server.process.wait_until(lambda: "too few for 8 channels" in server.process.stderr, "saying so")
