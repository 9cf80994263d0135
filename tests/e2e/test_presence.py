"""A source that falls silent is heard to, and one that leaves in good order is not. The cases run side by side."""

import csv
import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import network, wire
from harness.audio import RATE, onsets, read_wav, spectrum_db
from harness.processes import run
from harness.server import Server

LOST, BACK = "earshot.source.lost", "earshot.source.back"
# Registers a type, forks a child that is a sender of its own, and never calls earshot_close().
LIBRARY_USER = """if True:
    import ctypes, os, sys, time
    library = ctypes.CDLL(sys.argv[1])
    assert library.earshot_open(None, b"library") == 0
    child = os.fork()
    library.earshot_emit(library.earshot_register(b"work"), ctypes.c_float(1))
    time.sleep(1.2)
    if child:
        os.wait()
"""


def presence_rows(recording):
    """The rows that the server raised itself."""
    rows = csv.DictReader(run("earshot", "export", recording).stdout.splitlines())
    return [row for row in rows if row["type"] in (LOST, BACK)]


def wait_for_surprise(server, type, source):
    def find():
        rows = json.loads(server.ctl("what", "--json").stdout)
        return [row for row in rows if (row["type"], row["source"]) == (type, source)]

    return server.process.wait_until(find, f"naming {type} of {source}")[0]


def test_only_a_death_is_announced(serve, spawn, prefix):
    Path("quiet.ini").write_text(f"[map]\n* = none\n{LOST} = bell\n{BACK} = whistle\n")
    server = serve("-o", "out.wav", "--record", "take", "--preset", "./quiet.ini")
    stalled = Server(spawn, network.free_port(), ("-o", "stalled.wav", "--record", "stalled"))
    Path("app.log").touch()
    Path("in.csv").write_text("time,type,quality,source\n0,a,1,replayed\n60,a,1,replayed\n")

    def probe(source, *flags):
        return spawn("earshot-test", "--rate", 20, "--seconds", 60, "--source", source, *flags)

    def preloaded(source, *argv):
        library = prefix / "lib/earshot/libearshot-preload.so"
        return spawn(*argv, env={**os.environ, "LD_PRELOAD": str(library), "EARSHOT_SOURCE": source})

    probe("steady", "--server", stalled.address)
    probe("shared")
    spawn("earshot-log", "--source", "idle", "app.log")
    victim = probe("victim")
    endings = [
        (probe("shared"), signal.SIGKILL),
        (probe("interrupted"), signal.SIGINT),
        (spawn("earshot-proc", "--source", "proc", "--pid", os.getpid()), signal.SIGTERM),
        (spawn("earshot", "replay", "in.csv"), signal.SIGHUP),
        (spawn(prefix / "libexec/earshot/healthy"), signal.SIGINT),
        (preloaded("Ctrl-C", "sleep", 60), signal.SIGINT),
    ]
    finishing = [
        preloaded("pipeline", "sh", "-c", "(sleep 1.2; exec true) & EARSHOT_SOURCE=yes yes | sleep 1.2; wait"),
        spawn(sys.executable, "-c", LIBRARY_USER, prefix / "lib/libearshot.so"),
        spawn("earshot-send", "--source", "once", "work"),
    ]
    server.send(wire.plain((0, 0.5)), *(wire.encode(wire.Batch(sequence=n, source="script")) for n in range(3)))
    # Two and a half seconds of events: all have now been heard for long enough to be missed.
    stalled.settle(received=50)
    assert [process.wait() for process in finishing] == [0, 0, 0]
    stalled.process.popen.send_signal(signal.SIGSTOP)
    for process, number in endings:
        assert process.running, process.stderr
        process.stop(number)

    victim.stop(signal.SIGKILL)
    row = wait_for_surprise(server, LOST, "victim")
    assert row["effect"] == "bell"
    assert 3.4 < float(row["note"].removeprefix("silent for ").split()[0]) < 5
    stalled.process.popen.send_signal(signal.SIGCONT)
    probe("victim")
    wait_for_surprise(server, BACK, "victim")
    stalled.settle(received=stalled.stats()["received"] + 10)
    server.settle()
    assert server.process.stop() == 0 and stalled.process.stop() == 0

    assert [(row["type"], row["source"]) for row in presence_rows("take")] == [(LOST, "victim"), (BACK, "victim")]
    assert not presence_rows("stalled")
    # Nothing else is mapped, so the first sound is the loss.
    sound = read_wav("out.wav")[0][:, 0]
    lost_s = float(presence_rows("take")[0]["time"])
    assert onsets(sound)[0] / RATE == pytest.approx(lost_s, abs=0.5) and np.abs(sound).max() > 0.03
    run("earshot", "report", "take", "-o", "report.html")
    assert "with no goodbye" in Path("report.html").read_text()


@pytest.mark.parametrize("preset", ["default", "calm", "gearbox", "web", "classic"])
def test_a_loss_a_return_and_an_error_sound_apart(preset):
    events = [(LOST, 1), (BACK, 0.5), ("log.error", 0.8)]
    rows = "".join(f"{2 * index},{type},{quality}\n" for index, (type, quality) in enumerate(events))
    Path("in.csv").write_text("time,type,quality\n" + rows)
    run("earshot", "render", "in.csv", "-o", "out.wav", "--preset", preset)
    sound = read_wav("out.wav")[0].mean(axis=1)
    parts = [sound[2 * index * RATE :][: RATE // 4] for index in range(len(events))]
    semitones = sorted(12 * np.log2(hz[db.argmax()]) for hz, db in map(spectrum_db, parts))
    assert min(np.diff(semitones)) > 2.5
    assert min(np.abs(part).max() for part in parts) > 0.03


def test_a_preloaded_program_sees_and_dies_of_the_default(sink, spawn, prefix):
    script = """if True:
        import signal, time
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.raise_signal(signal.SIGHUP)
        signal.signal(signal.SIGTERM, lambda *_: print("caught"))
        signal.raise_signal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        print("ready", flush=True)
        time.sleep(60)
    """
    library = prefix / "lib/earshot/libearshot-preload.so"
    program = spawn(sys.executable, "-c", script, env={**os.environ, "LD_PRELOAD": str(library)})
    program.wait_for("caught\nready")
    assert program.stop(signal.SIGTERM) == -signal.SIGTERM
    sink.wait_for_goodbye()
