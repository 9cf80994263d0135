"""Earshot under a session manager, a desktop and systemd."""

import configparser
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import network
from harness.nsm import Manager
from harness.processes import run
from harness.soundfile import write_sound


@pytest.fixture
def manager(monkeypatch):
    manager = Manager()
    monkeypatch.setenv("NSM_URL", manager.url)
    with manager.socket:
        yield manager


def ports_in(answer):
    assert answer[:2] == ("/reply", "/nsm/client/open"), answer
    return re.findall(r"127\.0\.0\.1:(\d+)", answer[2])


def test_session_is_announced_opened_saved_and_restored(jackd, spawn, manager, tmp_path):
    write_sound("knock.wav", np.sin(np.arange(2000) / 9), 48000)
    Path("first.ini").write_text("[effect knock]\nkind = sample\nfile = knock.wav\n")
    flags = ("--listen", network.free_port(), "--osc", network.free_port(), "--preset", "first.ini", "--delay", 40)
    first = spawn("earshot", "serve", *flags)
    client, announced = manager.receive()
    assert announced == ("/nsm/server/announce", "Earshot", ":message:", "earshot", 1, 1, first.pid)
    assert all(port.startswith("system:") for port in jackd.ports())
    ports = ports_in(manager.open(client, tmp_path / "song/Earshot.nA", "Earshot.nA"))
    assert jackd.ports()["Earshot.nA:out_L"] == []
    run("earshot", "ctl", "--osc", ports[1], "pan", "knock", "0.25")
    run("earshot", "ctl", "--osc", ports[1], "bind", "cc 7", "/effect/knock/pan")
    assert manager.ask(client, "/nsm/client/save")[:2] == ("/reply", "/nsm/client/save")
    assert "delay = 40" in Path("song/Earshot.nA/options.ini").read_text()

    # An archived copy has its samples. It starts without arguments, and here finds its ports taken.
    shutil.copytree("song", "copy")
    Path("knock.wav").unlink()
    second = spawn("earshot")
    other = manager.receive()[0]
    moved = ports_in(manager.open(other, tmp_path / "copy/Earshot.nA", "Earshot.nB"))
    assert len({*ports, *moved}) == 4
    assert {"Earshot.nA:knock_L", "Earshot.nB:knock_L"} <= jackd.ports().keys()
    assert "0.25" in run("earshot", "ctl", "--osc", moved[1], "get", "/effect/knock/pan").stdout
    assert run("earshot", "ctl", "--osc", moved[1], "bindings").stdout == "cc 7 channel 1 = /effect/knock/pan\n"
    assert manager.ask(other, "/nsm/client/save")[0] == "/reply"
    assert "file = samples/knock/knock.wav" in Path("copy/Earshot.nA/session.ini").read_text()

    shutil.rmtree("song")
    Path("song").touch()
    assert manager.ask(client, "/nsm/client/save")[:3] == ("/error", "/nsm/client/save", -1)
    assert (first.stop(), second.stop()) == (0, 0)

    spawn("earshot")
    assert ports_in(manager.open(manager.receive()[0], tmp_path / "copy/Earshot.nA", "Earshot.nB")) == ports


@pytest.mark.parametrize(
    "file, text, code, cause",
    [
        ("client/session.ini", "[master]\ndb = loud\n", -9, "session.ini:2: db must be"),
        ("client/options.ini", "[serve]\noutput = x.wav\n", -9, 'options.ini:2: unknown option "output"'),
        ("client", "", -10, "Not a directory"),
    ],
)
def test_broken_session_is_refused_and_left_alone(spawn, manager, tmp_path, file, text, code, cause):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(text)
    process = spawn("earshot", "serve", "--listen", 0, "--osc", 0)
    answer = manager.open(manager.receive()[0], tmp_path / "client", "Earshot.nA")
    assert answer[:3] == ("/error", "/nsm/client/open", code) and cause in answer[3]
    assert process.wait() == 1 and Path(file).read_text() == text


def test_without_a_willing_manager_it_runs_on_its_own(jackd, spawn, manager):
    command = ("earshot", "serve", "--listen", 0, "--osc", 0)
    refused = spawn(*command)
    manager.send(manager.receive()[0], "/error", "/nsm/server/announce", -2, "too new")
    refused.wait_for('JACK client "earshot"')
    assert "it refuses: too new" in refused.stderr
    manager.socket.close()
    spawn(*command).wait_for('JACK client "earshot-01"')


def test_desktop_entry_and_unit_start_the_installed_server(prefix):
    files = configparser.ConfigParser(interpolation=None)
    paths = [prefix / "share/applications/earshot.desktop", prefix / "share/systemd/user/earshot.service"]
    assert len(files.read(paths)) == 2
    for command in files["Desktop Entry"]["Exec"], files["Service"]["ExecStart"]:
        program, *arguments = shlex.split(command.replace("$EARSHOT_OPTIONS", ""))
        assert Path(program).samefile(prefix / "bin" / files["Desktop Entry"]["X-NSM-Exec"])
        assert run(program, *arguments, "--help").stdout.startswith("Usage: earshot serve")


def test_the_unit_starts_again_only_if_that_can_help(prefix, sink, monkeypatch):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(prefix / "share/systemd/user/earshot.service")
    monkeypatch.setenv("JACK_DEFAULT_SERVER", "absent")
    Path("take").write_text("yesterday's")
    Path("bad.ini").write_text("[effect a]\nkind = nothing\n")

    def restarts(options, cause):
        command = unit["Service"]["ExecStart"].replace("$EARSHOT_OPTIONS", f"--listen 0 --osc 0 {options}")
        done = run(*shlex.split(command), status=None)
        assert done.returncode and cause in done.stderr
        return str(done.returncode) not in unit["Service"]["RestartPreventExitStatus"].split()

    assert not restarts("--record take -o out.wav", "it exists")
    assert not restarts("--record missing/take -o out.wav", "missing/take")
    assert not restarts("--preset ./bad.ini", "bad.ini")
    assert restarts(f"--listen {sink.port} -o out.wav", str(sink.port))
    assert restarts("--record new", "JACK") and not Path("new").exists()
    assert Path("take").read_text() == "yesterday's"
