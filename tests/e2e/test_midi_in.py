"""The midi_in port, played by a JACK client."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import controller, jack_program, wire
from harness.controller import Controller
from harness.processes import raise_priority
from harness.waiting import wait_until

OFF, ON, CC, PROGRAM, BEND = 0x80, 0x90, 0xB0, 0xC0, 0xE0
MARK, MARK_ADDRESS = "note 127 channel 16", "/effect/whistle/pan"
GAIN, PAN, MUTE = "/master/gain", "/effect/wood/pan", "/effect/wood/mute"


class Desk:
    """A MIDI controller and an OSC one, at one server."""

    def __init__(self, audio, spawn, program, server):
        self.server, self.osc = server, Controller(server.osc_port)
        self._start = lambda: spawn(*audio.wrapper, program, stdin=subprocess.PIPE, preexec_fn=raise_priority)
        self._audio, self._mark = audio, 0
        self.bind(MARK, MARK_ADDRESS)
        self.plug()

    def plug(self, is_routed=False):
        self._sender = self._start()
        self._sender.wait_for("ready")
        if not is_routed:
            self.server.ctl("route", "midi_in", "sender:midi")
        # A new connection may miss the first periods.
        wait_until(lambda: self.send((ON + 15, 127, 64)) or self[MARK_ADDRESS] == 0.5, "the first message")
        self.play()

    def unplug(self):
        self._sender.popen.stdin.close()
        self._sender.wait()

    def close(self):
        self.unplug()
        self.osc.close()

    def __getitem__(self, address):
        return self.osc.get(address)[address]

    def order(self, *message):
        assert self.osc.order(*message) == []

    def bind(self, source, address):
        self.order("/midi/bind", source, address)

    def bindings(self):
        found = json.loads(self.server.ctl("bindings", "--json").stdout)
        assert found.pop(MARK) == MARK_ADDRESS
        return found

    def write(self, text):
        os.write(self._sender.popen.stdin.fileno(), text.encode())

    def send(self, *messages):
        self.write("".join(bytes(message).hex(" ") + "\n" for message in messages))

    def play(self, *messages):
        """Returns once they have been obeyed. Bindings take turns, so all have had one between two marks."""
        self.send(*messages)
        for _ in range(2):
            self._mark = self._mark % 60 + 1
            self.send((ON + 15, 127, self._mark))
            wait_until(lambda: self[MARK_ADDRESS] == self._mark / 128, "the mark")

    def turn(self, number, *values):
        self.play(*[(CC, number, value) for value in values])

    def wait_for_preset(self, name):
        wait_until(lambda: self["/preset/name"] == name, f"the preset {name}")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return jack_program.build("midi_sender", tmp_path_factory.mktemp("midi"))


@pytest.fixture
def open_desk(program, spawn, serve):
    with contextlib.ExitStack() as desks:

        def start(audio, *flags):
            desk = Desk(audio, spawn, program, serve(*flags))
            return desks.enter_context(contextlib.closing(desk))

        yield start


@pytest.fixture
def desk(jackd, open_desk):
    return open_desk(jackd)


def write_preset(name, text):
    folder = Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.ini").write_text(text)


def test_a_learnt_knob_takes_over_softly(audio, open_desk):
    desk = open_desk(audio)
    desk.order(GAIN, 0.5)
    desk.server.ctl("learn", "/Master/db")
    desk.play((0xF8,), (OFF, 60, 0), (ON, 60, 0), (CC, 123, 0), (CC + 2, 7, 10), (CC + 2, 7, 40), (CC, 7, 64))
    assert desk.bindings() == {"cc 7 channel 3": GAIN}
    assert desk[GAIN] == pytest.approx(0.5, abs=1e-4)

    desk.play((CC + 2, 7, 70), (CC + 2, 7, 16))
    assert desk[GAIN] == pytest.approx(0.125, abs=1e-4)
    desk.play((CC + 2, 7, 127))
    assert desk["/master/db"] == 6

    desk.order(GAIN, 0.25)
    desk.play((CC + 2, 7, 64))
    assert desk[GAIN] == pytest.approx(0.25, abs=1e-4)
    desk.play((CC + 2, 7, 0))
    assert desk[GAIN] == 0


def test_a_tablet_learns_and_forgets_by_touch(desk):
    def learn(address, *messages):
        for message in ("/midi/learn", 1.0), ("/midi/learn", 0.0), (GAIN, 0.5), (address, 0.0):
            desk.order(*message)
        assert desk["/midi/status"] == f"move a MIDI control for {address}"
        desk.play(*messages)

    learn(MUTE, (ON + 9, 36, 100), (OFF + 9, 36, 0))
    learn(PAN, (CC, 10, 0))
    learn(PAN, (PROGRAM, 3), (BEND, 0, 0))
    learn("/master/root", (CC, 1, 0))
    learn("/master/scale", (ON, 40, 1))
    learn("/master/mute", (CC, 64, 127), (CC, 64, 0))
    assert desk.bindings() == {
        "note 36 channel 10": MUTE,
        "bend channel 1": PAN,
        "cc 1 channel 1": "/master/root",
        "note 40 channel 1": "/master/scale",
        "cc 64 channel 1": "/master/mute",
    }
    assert (desk[MUTE], desk["/master/mute"]) == (0, 0)
    desk.play((ON + 9, 36, 1), (BEND, 0, 0x20), (CC, 1, 127), (ON, 40, 1), (ON, 40, 1), (CC, 64, 127))
    assert [desk[at] for at in (MUTE, PAN, "/master/root", "/master/scale", "/master/mute")] == [1, 0.25, 11, 2, 1]

    desk.order("/midi/forget", 1.0)
    desk.order(PAN, 0.25)
    desk.server.ctl("forget", "/master/root")
    desk.server.ctl("forget", "cc 64")
    desk.server.ctl("learn", GAIN)
    desk.order("/midi/cancel")
    desk.play((ON + 9, 36, 1), (BEND, 0, 0), (CC, 1, 0), (CC, 64, 0))
    assert [desk[at] for at in (MUTE, PAN, "/master/root", "/master/mute")] == [0, 0.25, 11, 1]
    assert len(desk.bindings()) == 2
    desk.server.ctl("forget", "all")
    assert desk.server.ctl("bindings").stdout == ""

    for message, cause in [
        (("/midi/learn", "/master/meter"), "cannot be set"),
        (("/midi/learn", "/effect/*/gain"), "pattern"),
        (("/midi/learn", "/effect/nothing/gain"), "no control"),
        (("/midi/learn", "/preset/load/nothing"), "unknown preset"),
        (("/midi/learn", "/preset/exact/nothing"), "unknown preset"),
        (("/midi/bind", "cc 120", GAIN), "0 to 119"),
        (("/midi/forget", GAIN), "not bound"),
        (("/midi/forget", "cc 7"), "cc 7 channel 1 is not bound"),
    ]:
        assert cause in desk.osc.order(*message)[0]


def test_knobs_outlast_program_changes_and_a_restart_of_jack(jackd, desk):
    write_preset("05-left", "[effect wood]\npan = 0.25\n")
    write_preset("right", "[effect wood]\npan = 1\n[midi]\ncc 11 = /master/gain\n")
    desk.bind("cc 10", PAN)
    desk.server.ctl("learn", "/preset/load/right")
    desk.play((CC, 0, 0), (CC, 32, 0), (PROGRAM, 9))
    desk.turn(10, 0, 127, 64)
    assert desk[PAN] == 0.5

    desk.send((PROGRAM + 4, 5))
    desk.wait_for_preset("05-left")
    desk.turn(10, 60)
    assert desk[PAN] == 0.25
    desk.turn(10, 16)
    assert desk[PAN] == 0.125
    desk.send((PROGRAM, 9))
    desk.wait_for_preset("right")
    desk.send((PROGRAM, 6))
    desk.server.process.wait_for("no preset has a name like 6-night")

    desk.turn(10, 127)
    desk.unplug()
    jackd.stop()
    jackd.start()
    desk.server.process.wait_for("JACK is back:")
    desk.plug(is_routed=True)
    desk.turn(10, 32)
    assert desk[PAN] == 0.25

    expected = {"cc 10 channel 1": PAN, "program 9 channel 1": "/preset/load/right", "cc 11 channel 1": GAIN}
    desk.order("/preset/save", "all")
    desk.order("/midi/forget", "all")
    desk.order("/preset/load", "all")
    assert desk.bindings() == expected


def test_a_program_change_behind_a_time_tagged_load_still_waits_for_its_bar(desk):
    write_preset("tagged", "")
    write_preset("2", "")
    # A bar of 48 s.
    for message in ("/time/tempo", 0.0), ("/time/beats", 1.0), ("/time/on-bar", 1.0):
        desk.order(*message)
    desk.osc.send(controller.bundle(controller.message("/preset/load", "tagged"), ahead_s=0.3))
    desk.send((PROGRAM, 2))
    desk.wait_for_preset("tagged")
    desk.play()
    assert desk["/preset/name"] == "tagged"


def test_a_flood_holds_up_neither_osc_nor_events(audio, open_desk):
    desk = open_desk(audio)
    for number in range(2):
        write_preset(number, "")
    for number, address in enumerate([PAN, MUTE, GAIN, "/master/root", "/master/scale", "/cog/1/pitch"], 20):
        desk.bind(f"cc {number}", address)
    desk.write("flood\n")
    wait_until(lambda: desk["/preset/name"] in ("0", "1"), "a program change")
    for _ in range(100):
        desk.order("/effect/geiger/pan", 0.75)
    desk.server.send(wire.encode(wire.Batch([wire.Run("hit", 5)])))
    assert desk.server.settle(received=5)["played"] == 5

    desk.write("calm\n")
    desk.bind("cc 30", "/preset/load/default")
    wait_until(lambda: desk.send((CC, 30, 127)) or desk["/preset/name"] == "default", "the last word")
