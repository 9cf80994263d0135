"""Saving, loading and reloading the preset of a running server."""

import contextlib
import fcntl
import functools
import itertools
import os
import signal
import termios
from pathlib import Path

import numpy as np
import pytest
from harness.audio import RATE, read_wav
from harness.controller import Controller, bundle, message
from harness.pacing import ticking
from harness.processes import run
from harness.server import Server
from harness.soundfile import write_sound


@pytest.fixture
def presets():
    folder = Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets")
    folder.mkdir(parents=True)
    return folder


def state(server):
    return [line for line in server.ctl("get").stdout.splitlines() if not line.startswith("/preset/name")]


def hang_up(server, said):
    count = server.process.stderr.count(said)
    server.process.popen.send_signal(signal.SIGHUP)
    server.process.wait_until(lambda: server.process.stderr.count(said) > count, said)


def test_commands_wait_for_a_load_and_feedback_does_not(serve, presets):
    write_sound(presets / "long.wav", np.sin(np.arange(9 * RATE) / 9), RATE)
    (presets / "slow.ini").write_text("".join(f"[effect s{n}]\nkind = sample\nfile = long.wav\n" for n in range(4)))
    server = serve("-o", "live.wav")
    with contextlib.closing(Controller(int(server.osc.rpartition(":")[2]))) as controller:
        controller.order("/subscribe")
        controller.wait_for("/effect/bell/mute")
        first = bundle(message("/effect/b[e]ll/mute", 1), message("/add", "once", "bell"))
        loads = bundle(message("/preset/load", "slow"), message("/effect/s0/pan", 0.25), message("/preset/load", "no"))
        controller.heard.clear()
        (error,) = controller.order(bundle(first, loads, message("/effect/s1/pan", 1)))
        assert error.startswith("/preset/load: ")
        # The load undoes the mute, so only feedback from the time between can show it.
        assert ("/effect/bell/mute", [1]) in controller.heard
        assert controller.get("/effect/s[01]/pan") == {"/effect/s0/pan": 0.25, "/effect/s1/pan": 1}


def test_what_was_saved_gives_the_same_state_and_audio(serve):
    write_sound("knock #1.wav", np.sin(np.arange(2000) / 9), RATE)
    mix = '[effect knock]\nkind = sample\nfile = "knock #1.wav"\n[effect gear]\nkind = none\n'
    mix += "[map]\na = knock pitch=0.1\n"
    Path("mix.ini").write_text(mix + "[cog 2]\npin = b\nmute = yes\n")
    server = serve("-o", "live.wav", "--preset", "mix.ini")
    server.ctl("save", "as read")
    Path("in.csv").write_text("0,a,0.9\n0.01,b,0.5\n0.02,c,0.5\n")
    for n, preset in enumerate(("mix.ini", "as read")):
        run("earshot", "render", "in.csv", "--to", 0.2, "--preset", preset, "-o", f"{n}.wav")
    assert Path("0.wav").read_bytes() == Path("1.wav").read_bytes() and read_wav("0.wav")[0].any()

    server.ctl("gain", "knock", "0.3")
    server.ctl("set", "/effect/bell/pitch", "1")
    before = state(server)
    server.ctl("set", "/preset/save/night", "1")
    server.ctl("load", "as read")
    server.ctl("set", "/preset/load/night", "0")
    assert state(server) != before and "as read" in server.ctl("get", "/preset/name").stdout
    server.ctl("set", "/preset/load/night", "1")
    assert state(server) == before and "night" in server.ctl("get", "/preset/name").stdout


def test_names_reach_no_file_outside_the_presets_folder(serve, presets, tmp_path):
    for name in ("near", "near.ini"):
        Path(name).write_text("[map]\n")
    server = serve("-o", "live.wav")
    for verb, name in itertools.product(("load", "save"), (tmp_path / "near", "../near", "..", "", "a\nb", "a" * 129)):
        assert "a preset's name" in server.ctl(verb, name, status=1).stderr
    assert 'unknown preset "near"' in server.ctl("load", "near", status=1).stderr
    os.mkfifo(presets / "pipe.ini")
    assert "not a regular file" in server.ctl("load", "pipe", status=1).stderr
    (presets / "folder.ini").mkdir()
    assert "Is a directory" in server.ctl("save", "folder", status=1).stderr
    (presets / "link.ini").symlink_to(tmp_path / "near.ini")
    server.ctl("save", "link")
    assert Path("near.ini").read_text() == "[map]\n" and not (presets / "link.ini").is_symlink()
    assert sorted(os.listdir(presets)) == ["folder.ini", "link.ini", "pipe.ini"]


def test_failed_save_leaves_the_old_file(spawn, port, jackd, presets):
    (presets / "night.ini").write_text("[map]\n")
    server = Server(spawn, port, ())
    run("prlimit", "--pid", server.process.pid, "--fsize=500")
    assert "File too large" in server.ctl("save", "night", status=1).stderr
    assert [file.read_text() for file in presets.iterdir()] == ["[map]\n"]


def test_loading_while_playing_keeps_ports_connections_and_events_without_a_click(jackd, serve, presets):
    soft = "kind = whistle\nair = 0\nbrightness = 0\n"
    (presets / "a.ini").write_text(f"[effect one]\n{soft}pan = 0\nroute-left = system:playback_1\n[map]\n* = one\n")
    (presets / "b.ini").write_text(f"[effect two]\n{soft}db = -6\n[map]\n* = two\n")
    (presets / "c.ini").write_text(f"[effect two]\n{soft}db = -20\npitch = 300\n[map]\n* = two\n")
    server = serve("--preset", "a", "--delay", 100)
    run("jack_connect", "earshot:one_R", "system:playback_2")

    def load_all():
        for name in "bcacba":
            server.ctl("load", name)

    def missed():
        stats = server.stats()
        return stats["late"] + stats["xruns"]

    with ticking(server.port, "test.tick", [200_000]):
        server.settle(played=1)
        left = jackd.record(["earshot:out_L"], 2, during=load_all, spoiled=missed)[:, 0]
    server.ctl("load", "b")
    stats = server.settle()
    assert stats["played"] == stats["received"]
    assert [jackd.ports()[f"earshot:one_{side}"] for side in "LR"] == [["system:playback_1"], ["system:playback_2"]]
    # A step of height h has a fourth difference of 3 h, while a low tone has almost none.
    step = np.abs(np.diff(left, 4)).max() / 3 / np.abs(left).max()
    print("largest step", step)
    assert step < 0.01


def test_sighup_reloads_with_the_map_options_and_a_bad_file_changes_nothing(serve):
    Path("mix.ini").write_text("[effect slow]\nkind = bell\n[cog 1]\npin = db\n")
    server = serve("-o", "live.wav", "--preset", "mix.ini", "--map", "db=slow")
    Path("mix.ini").write_text("[effect slow]\nkind = bell\npan = 0.125\n")
    hang_up(server, 'reloaded the preset "mix"')
    before = state(server)
    assert "0.125" in server.ctl("get", "/effect/slow/pan").stdout
    server.ctl("save", "seen")
    assert "db = slow" in Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets/seen.ini").read_text()
    for text, cause in (("[master]\ndb = -9\npan = 1\n", "seen.ini:3: unknown key"),
                        ("[master]\ndb = -9\n", "--map db=slow: ")):
        Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets/seen.ini").write_text(text)
        hang_up(server, cause)
        assert state(server) == before


@pytest.mark.parametrize("wrapper", [(), ("nohup",)])
def test_closing_the_terminal_stops_the_server_unless_under_nohup(spawn, port, wrapper):
    ours, theirs = os.openpty()

    def spawn_on_terminal(*argv, **options):
        return spawn(*wrapper, *argv, preexec_fn=functools.partial(fcntl.ioctl, theirs, termios.TIOCSCTTY, 0))

    server = Server(spawn_on_terminal, port, ("-o", "live.wav"))
    hang_up(server, "reloaded")
    server.ctl("pan", "bell", "0.125")
    os.close(theirs)
    os.close(ours)
    if wrapper:
        for _ in range(2):
            assert "0.125" in server.ctl("get", "/effect/bell/pan").stdout
    else:
        assert server.process.wait() == 0
