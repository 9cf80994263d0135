"""Earshot under a real session manager: nsmd or ray-daemon, whichever are on PATH. Debian 12 has neither, so this
runs only when it is named:

    EARSHOT_PREFIX=DIR python3 -m pytest tests/e2e/real_nsm.py
"""

import re
import shutil

import pytest
from harness import controller, network
from harness.processes import run
from harness.waiting import PATIENCE_S, wait_until

MANAGERS = [name for name in ("nsmd", "ray-daemon") if shutil.which(name)]
PATCHERS = {"nsmd": "jackpatch", "ray-daemon": "ray-jackpatch"}
assert MANAGERS, "neither nsmd nor ray-daemon is on PATH"


class Manager:
    def __init__(self, spawn, program, root):
        self.port = network.free_port()
        self.process = spawn(program, "--session-root", root, "--osc-port", self.port)
        self.process.wait_for(str(self.port))

    def order(self, verb, *arguments):
        address = f"/nsm/server/{verb}"
        with network.udp_socket() as socket:
            socket.settimeout(PATIENCE_S)
            socket.sendto(controller.message(address, *arguments), ("127.0.0.1", self.port))
            values = []
            while address not in values:
                answer, values = controller.decode(socket.recv(65536))
        assert answer == "/reply", values


def clients(audio):
    return sorted(port.partition(":")[0] for port in audio.ports() if port.endswith(":out_L"))


def ctl(folder, *arguments):
    port = re.search(r"^osc = (\d+)", (folder / "options.ini").read_text(), re.M)[1]
    return run("earshot", "ctl", "--osc", port, *arguments).stdout


@pytest.mark.parametrize("program", MANAGERS)
def test_a_session_is_opened_saved_closed_and_opened_again(audio, spawn, tmp_path, program):
    root = tmp_path / "sessions"
    root.mkdir()
    manager = Manager(spawn, program, root)
    manager.order("new", "song")
    for n in (1, 2):
        manager.order("add", "earshot")
        wait_until(lambda: len(list(root.glob("song/*/options.ini"))) == n, "the client to open")
    first, second = sorted(path.parent for path in root.glob("song/*/options.ini"))
    names = clients(audio)
    assert len(names) == 2 and not any(audio.ports()[port] for port in audio.speakers)

    ctl(first, "pan", "bell", "0.25")
    ctl(first, "route", "master", *audio.speakers)
    manager.order("save")
    assert "pan = 0.25" in (first / "session.ini").read_text()
    assert "pan = 0.25" not in (second / "session.ini").read_text()

    ctl(second, "pan", "bell", "0.75")
    manager.order("close")
    wait_until(lambda: not clients(audio), "the clients to end")
    assert "pan = 0.75" in (second / "session.ini").read_text()

    manager.order("open", "song")
    assert clients(audio) == names
    assert "0.25" in ctl(first, "get", "/effect/bell/pan") and "0.75" in ctl(second, "get", "/effect/bell/pan")
    wait_until(lambda: all(audio.ports()[port] for port in audio.speakers), "the master's route")

    # A copy is another session, and Earshot cannot switch, so the manager starts it again.
    manager.order("duplicate", "copy")
    copy = min(path.parent for path in root.glob("copy/*/options.ini"))
    assert "0.25" in ctl(copy, "get", "/effect/bell/pan")
    ctl(copy, "pan", "bell", "0.125")
    manager.order("close")
    wait_until(lambda: not clients(audio), "the clients to end")
    assert "pan = 0.125" in (copy / "session.ini").read_text()
    assert "pan = 0.25" in (first / "session.ini").read_text()


@pytest.mark.parametrize("program", MANAGERS)
def test_the_session_restores_a_connection_that_was_drawn(jackd, spawn, tmp_path, program):
    manager = Manager(spawn, program, tmp_path)
    manager.order("new", "song")
    manager.order("add", PATCHERS[program])
    manager.order("add", "earshot")
    wait_until(lambda: list(tmp_path.glob("song/*/options.ini")), "the client to open")
    own = f"{clients(jackd)[0]}:out_L"
    jackd.run("jack_connect", own, jackd.speakers[1])

    def is_saved():
        manager.order("save")
        return any(own.encode() in path.read_bytes() for path in tmp_path.glob("song/*") if path.is_file())

    wait_until(is_saved, "the connection to be saved")
    manager.order("close")
    wait_until(lambda: not clients(jackd), "the client to end")
    manager.order("open", "song")
    wait_until(lambda: jackd.ports().get(own) == [jackd.speakers[1]], "the connection")
    manager.order("close")
