"""Grids, bars and time tags, judged from what other JACK clients hear."""

import bisect
import os
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from harness import jack_program
from harness.audio import RATE, onsets, read_wav
from harness.controller import Controller, bundle, message
from harness.processes import raise_priority, run

# The engine has made these frames before a period's transport position or MIDI messages are known.
LOOK_AHEAD = 64
CLICKS = "[effect geiger]\n{}\n[time]\n{}\n[map]\n* = geiger note=60\n"


class Conductor:
    def __init__(self, process):
        self.process = process

    def order(self, line):
        os.write(self.process.popen.stdin.fileno(), f"{line}\n".encode())

    def rows(self, kind):
        lines = self.process.stdout.split("\n")[:-1]
        return [tuple(map(float, line.split()[1:])) for line in lines if line.startswith(kind)]

    def frames(self, kind, after=-1):
        return [frame for frame, in self.rows(kind) if frame > after]

    def now(self):
        return self.process.wait_until(lambda: self.rows("period"), "a period")[-1][0]

    def hear(self, n, kind="sound"):
        now = self.now()
        self.process.wait_until(lambda: len(self.frames(kind, now)) >= n, f"hearing {n} more")
        return self.frames(kind, now)

    def errors(self, frames, step):
        """How many frames each is from the nearest multiple of step quarter notes, if the music was rolling."""
        periods = self.rows("period")
        starts = [period[0] for period in periods]
        errors = []
        for frame in frames:
            index = bisect.bisect(starts, frame) - 1
            start, quarters, per_frame, is_rolling, _ = periods[index]
            before = periods[index - 1]
            is_steady = before[2:4] == (per_frame, 1) and abs(quarters - before[1]) < 0.5
            if is_rolling and (is_steady or frame >= start + LOOK_AHEAD):
                quarters += (frame - start) * per_frame
                errors.append((quarters - round(quarters / step) * step) / per_frame)
        return errors


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return jack_program.build("conductor", tmp_path_factory.mktemp("tempo"))


@pytest.fixture
def perform(program, jackd, serve, spawn):
    conductors = []

    def start(mode, preset, stem="geiger_L"):
        Path("mix.ini").write_text(preset)
        process = spawn(program, mode, stdin=subprocess.PIPE, preexec_fn=raise_priority)
        process.wait_for("ready")
        conductors.append(process)
        server = serve("--preset", "mix.ini", "--delay", 100)
        run("jack_connect", "conductor:clock", "earshot:midi_in")
        run("jack_connect", "earshot:midi_out", "listener:midi")
        run("jack_connect", f"earshot:{stem}", "listener:audio")
        spawn("earshot-test", "--rate", 300, "--pattern", "poisson", "--seconds", 60)
        return server, Conductor(process)

    yield start
    for process in conductors:
        process.popen.stdin.close()
        process.wait()


def assert_on_grid(conductor, after, step, least):
    for kind in ("sound", "note"):
        errors = conductor.errors(conductor.frames(kind, after), step)
        print(kind, len(errors), min(errors), max(errors))
        assert len(errors) >= least and max(map(abs, errors)) <= 1, (kind, errors)


def test_the_grid_follows_a_timebase_master_through_a_new_tempo_and_a_locate(perform, jackd):
    _, conductor = perform("transport", CLICKS.format("grid = 1/32", "sync = transport"))
    # While the transport is stopped, the grid runs on by itself.
    assert set(np.diff(conductor.hear(4)) % 3000) == {0}
    for order in ("start", "locate 5.4321", "tempo 143.7", "locate 37.3125"):
        conductor.order(order)
        conductor.hear(6)
    assert_on_grid(conductor, 0, 1 / 8, 20)
    assert jackd.latencies("earshot") == {(0, 0)}


def test_the_grid_follows_midi_clock_and_song_position(perform):
    _, conductor = perform("midi", CLICKS.format("grid = 1/16t", "sync = midi"))
    for orders in (["tempo 133", "start"], ["tempo 171.3"], ["locate 21.25"]):
        for order in orders:
            conductor.order(order)
        # A tempo shows only in the pulses that come after it.
        settled = conductor.hear(4)[-1]
        conductor.hear(6)
        assert_on_grid(conductor, settled, 1 / 6, 5)


def test_without_a_master_the_grid_is_with_jack_metro(jackd, serve, spawn):
    Path("mix.ini").write_text(CLICKS.format("grid = 1/4", "sync = transport\ntempo = 240"))
    serve("--preset", "mix.ini")
    spawn("earshot-test", "--rate", 300, "--seconds", 60)
    metro = jackd.spawn("jack_metro", "--transport", "--bpm", 240, "--duration", 20, "--attack", 0)
    metro.wait_until(lambda: "metro:240_bpm" in jackd.ports(), "having a port")
    run("jack_transport", input="locate 12345\nplay\nquit\n")
    take = jackd.record(["metro:240_bpm", "earshot:geiger_L"], 1)
    beats, clicks = (np.array(onsets(take[:, i], floor=1e-6)) for i in range(2))
    beats = beats[beats > 2000]
    # The metronome's sine starts from 0, so it shows a frame late.
    assert len(beats) >= 3 and all(beat - 1 in clicks for beat in beats), (beats, clicks)


def tagged(seconds, *messages):
    return b"#bundle\0" + struct.pack(">Q", int((seconds + 2208988800) * 2**32)) + bundle(*messages)[16:]


def save_preset(name, text):
    path = Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets", f"{name}.ini")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


WIND = "[effect wind]\npan = 0.5\nmute = {}\n[map]\n* = wind\n"


def test_time_tags_land_on_their_frames(perform, jackd):
    save_preset("open", WIND.format("no"))
    server, conductor = perform("midi", WIND.format("no"), "wind_L")
    client = Controller(server.osc_port)
    conductor.process.wait_until(lambda: conductor.frames("sound"), "the wind")
    changes = [
        (message("/effect/wind/mute", 1), message("/effect/wind/mute", 0)),
        (message("/master/gain", 0.0), message("/master/db", 0.0)),
        (message("/effect/wind/pan", 1.0), message("/effect/wind/pan", 0.5)),
        (message("/effect/wind/mute", 1), message("/preset/load", "open")),
    ]
    # On a busy machine the server may still be following a slip of JACK's clock, so it gets further takes.
    takes = []
    for _ in range(8):
        start, before, missed = time.time() + 0.2, conductor.now(), server.missed()
        times = [start + 0.3217 * (i + 1) for i in range(len(changes))]
        for at, (close, reopen) in zip(times, changes):
            client.send(tagged(at - 0.27, close))
            client.send(tagged(at, reopen))
        conductor.process.wait_until(lambda: conductor.rows("period")[-1][4] > times[-1] + 0.1, "the last tag")
        if server.missed() != missed:
            continue
        # A callback can wake late but not early, so the earliest shows the time of JACK's frame 0.
        origin = min(row[4] - row[0] / RATE for row in conductor.rows("period") if row[0] >= before)
        errors = np.array(conductor.frames("sound", before)) - (np.array(times) - origin) * RATE
        takes.append(errors)
        if np.ptp(errors) <= 2 and abs(errors[0]) < RATE / 1000:
            break
    else:
        pytest.fail(f"no take was on its frames: {takes}")
    client.close()


def test_a_preset_waits_for_the_transports_bar(perform):
    save_preset("open", WIND.format("no"))
    server, conductor = perform("transport", WIND.format("yes") + "[time]\nsync = transport\non-bar = yes", "wind_L")
    conductor.order("tempo 287")
    conductor.order("start")
    conductor.process.wait_until(lambda: conductor.rows("period")[-1][3], "rolling")
    server.ctl("load", "open")
    conductor.process.wait_until(lambda: conductor.frames("sound"), "the new preset")
    (error,) = conductor.errors(conductor.frames("sound"), 4)
    print(error)
    assert abs(error) <= 1
    client = Controller(server.osc_port)
    state = client.get()
    client.close()
    assert (state["/preset/name"], state["/time/sync"], state["/time/playing"]) == ("open", 1, "287.0 bpm")


def test_render_swings_from_the_start_of_its_file():
    Path("mix.ini").write_text(CLICKS.format("grid = 1/8\nswing = 0.5", "tempo = 100"))
    Path("in.csv").write_text("time,type,quality\n" + "".join(f"{i / 100},a,0.5\n" for i in range(300)))
    run("earshot", "render", "in.csv", "-o", "out.wav", "--preset", "mix.ini", "--from", 1.1, "--to", 4.1)
    heard = onsets(read_wav("out.wav")[0][:, 0], floor=1e-6)
    assert list(heard) == [0, 18000, 28800, 46800, 57600, 75600, 86400, 104400]


def test_a_fade_is_heard_again_in_its_recording(jackd, serve, spawn):
    save_preset("closed", WIND.format("yes"))
    Path("mix.ini").write_text(WIND.format("no"))
    server = serve("--preset", "mix.ini", "--record", "take.ear")
    assert "0.8 s" in server.ctl("time", "fade", "800ms").stdout
    sender = spawn("earshot-test", "--rate", 10000, "--seconds", 1.5)
    server.process.wait_until(lambda: server.stats()["received"] > 2000, "a steady sound")
    server.ctl("load", "closed")
    sender.wait()
    assert server.process.stop() == 0
    run("earshot", "render", "take.ear", "-o", "out.wav")
    audio = read_wav("out.wav")[0][:, 0]
    levels = np.sqrt((audio[: len(audio) // 2400 * 2400].reshape(-1, 2400) ** 2).mean(axis=1))
    # In twentieths of a second. Without the fade there would be one at most.
    assert 4 <= np.sum((levels > 0.1 * levels.max()) & (levels < 0.5 * levels.max())) <= 10, levels
