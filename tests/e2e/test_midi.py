"""The midi_out port, judged from what a JACK client receives."""

import contextlib
import subprocess

import pytest
from harness import jack_program, wire
from harness.processes import raise_priority, run

ONSET, OFF, ON, CONTROL = 0, 0x80, 0x90, 0xB0
LINK = ("earshot:midi_out", "listener:midi")


class Listener:
    def __init__(self, process):
        self.process = process

    def close(self):
        self.process.popen.stdin.close()
        self.process.wait()

    def heard(self, status=None):
        """A list of (frame, status, number, value)."""
        rows = [tuple(map(int, line.split())) for line in self.process.stdout.split("\n")[:-1]]
        return [row for row in rows if status in (None, row[1])]

    def wait(self, status, n):
        self.process.wait_until(lambda: len(self.heard(status)) >= n, f"hearing {n} of {status:#x}")
        return self.heard(status)

    def sounding(self):
        notes = set()
        for _, status, number, _ in self.heard():
            key = (status & 15, number)
            if status & 0xF0 == ON:
                assert key not in notes, "a note was struck while it sounded"
                notes.add(key)
            elif status & 0xF0 == OFF:
                notes.discard(key)
        return notes

    def wait_for_silence(self):
        self.process.wait_until(lambda: not self.sounding(), "every note ending")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return jack_program.build("midi_listener", tmp_path_factory.mktemp("midi"))


@pytest.fixture
def listen(program, jackd, spawn):
    with contextlib.ExitStack() as listeners:

        def start():
            process = spawn(program, stdin=subprocess.PIPE, preexec_fn=raise_priority)
            process.wait_for("ready")
            return listeners.enter_context(contextlib.closing(Listener(process)))

        yield start


@pytest.fixture
def listener(listen):
    return listen()


def test_notes_land_on_the_frames_of_their_sounds(listener, serve):
    server = serve("--delay", 100, "--map", "hit = geiger note=38 channel=10")
    run("jack_connect", *LINK)
    run("jack_connect", "earshot:out_L", "listener:audio")
    ticks = [(i * 61_234_567, quality) for i, quality in enumerate([0, 0.25, 0.5, 0.75, 1])]
    server.send(wire.encode(wire.Batch([wire.Run("hit", 5, peak=1, ticks=ticks)], span_ns=250_000_000)))

    notes, sounds = listener.wait(ON + 9, 5), listener.wait(ONSET, 5)
    assert [note[2:] for note in notes] == [(38, 1), (38, 33), (38, 64), (38, 96), (38, 127)]
    # A click takes a frame or two to rise from nothing.
    assert all(0 <= sound[0] - note[0] <= 2 for note, sound in zip(notes, sounds)), (notes, sounds)
    listener.wait_for_silence()


def test_a_storm_fits_a_cable_and_quitting_ends_it(listener, serve, spawn):
    server = serve("--delay", 100, "--map", "test.* = none note=60 cc=74", "--map", "loud = none note=72")
    run("jack_connect", *LINK)
    spawn("earshot-test", "--rate", 20000, "--quality", 0.5, "--seconds", 60)
    listener.wait(ON, 50)
    server.send(wire.encode(wire.Batch([wire.Run("loud", 2**63, mean=0, peak=1)])))
    listener.wait(ON, 550)
    assert server.process.stop() == 0

    assert not listener.sounding()
    assert [note[2:] for note in listener.heard(ON)].count((72, 127)) == 1
    values = [control[3] for control in listener.heard(CONTROL) if control[2] == 74]
    assert max(values) >= 124 and values[-1] == 0
    frames = [row[0] for row in listener.heard()]
    assert len(frames) / (frames[-1] - frames[0]) * 48000 < 1042


def test_no_note_hangs_after_unplugging_remapping_or_freewheeling(listener, serve, spawn):
    server = serve("--map", "test.* = none note=60 cc=1")
    run("jack_connect", *LINK)
    spawn("earshot-test", "--rate", 200, "--pattern", "steady", "--seconds", 60)
    listener.wait(ON, 5)
    run("jack_disconnect", *LINK)
    server.ctl("map", "test.*", "none note=61 channel=2")
    server.settle(received=server.stats()["received"] + 50)
    assert listener.sounding() == {(0, 60)}

    run("jack_connect", *LINK)
    listener.process.wait_until(lambda: listener.sounding() == {(1, 61)}, "only the new note sounding")
    listener.process.wait_until(lambda: listener.wait(CONTROL, 1)[-1][3] == 0, "the controller falling")

    run("jack_freewheel", "y")
    listener.wait_for_silence()
    run("jack_freewheel", "n")
    listener.wait(ON + 1, len(listener.heard(ON + 1)) + 5)


def test_a_note_cut_off_by_a_restart_of_jack_is_ended(jackd, listen, serve, spawn):
    server = serve("--map", "test.* = none note=60")
    before = listen()
    run("jack_connect", *LINK)
    spawn("earshot-test", "--rate", 200, "--pattern", "steady", "--seconds", 60)
    before.wait(ON, 5)
    before.close()
    server.ctl("map", "test.*", "none note=61")
    jackd.stop()
    jackd.start(rate=44100)
    server.process.wait_for("JACK is back:")

    after = listen()  # the server makes the connection again
    after.process.wait_until(lambda: (OFF, 60) in [row[1:3] for row in after.heard()], "the old note ending")
    assert {note[2] for note in after.wait(ON, 5)} == {61}
