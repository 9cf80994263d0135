"""Where the sound goes when nobody says: a server that is found, JACK, PipeWire, a private jackd, a file."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness.audio import read_wav
from harness.jack import Jackd
from harness.leftovers import started_by_this_test
from harness.processes import run
from harness.waiting import wait_until


@pytest.fixture(autouse=True)
def stand_in_jackd(isolated, tmp_path_factory, monkeypatch):
    """Keeps every test off a real card. stand_in_jackd(script) sets what "jackd -d alsa" does; at first, fail."""
    real = shutil.which("jackd")
    path = tmp_path_factory.mktemp("bin") / "jackd"

    def write(script):
        path.write_text(f'#!/bin/sh\nreal={real}\ncase "$*" in *"-d alsa"*) {script};; esac\nexec $real "$@"\n')
        path.chmod(0o755)

    write("exit 1")
    monkeypatch.setenv("PATH", str(path.parent), prepend=os.pathsep)
    return write


@pytest.fixture
def netns(spawn, monkeypatch):
    """A prefix that runs a command on a network of this test's own, where the default ports are free."""
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
    if run("unshare", *as_root, "--net", "true", status=None).returncode:
        pytest.skip("network namespaces are not allowed here")
    monkeypatch.delenv("EARSHOT_SERVER")
    script = "PATH=$PATH:/usr/sbin:/sbin ip link set lo up && echo up && exec env -i $(command -v cat)"
    holder = spawn("unshare", *as_root, "--net", "sh", "-c", script, stdin=subprocess.PIPE)
    holder.wait_for("up")
    return ("nsenter", "--target", holder.pid, "--net", *(["--user", "--preserve-credentials"] if as_root else []))


def test_serve_says_what_to_do_without_audio(port):
    (message,) = run("earshot", "serve", "--listen", port, "--osc", 0, status=1).stderr.splitlines()
    assert "JACK" in message and "PipeWire" in message and "earshot run" in message


def test_serve_finds_pipewire(pipewire, serve):
    serve()
    assert "earshot:out_L" in run("pw-jack", "jack_lsp").stdout


def test_serve_prefers_jack_to_pipewire(pipewire, jackd, serve):
    serve()
    assert "earshot:out_L" in jackd.ports()


def test_run_plays_through_pipewire_and_keeps_its_library_from_the_command(pipewire, netns):
    done = run(*netns, "earshot", "run", "sh", "-c", 'echo "$LD_LIBRARY_PATH"; pw-jack jack_lsp')
    assert "earshot:out_L" in done.stdout and "pipewire" not in done.stdout.splitlines()[0]
    assert not os.listdir()


@pytest.fixture
def stock_desktop(pipewire, netns, stand_in_jackd, tmp_path):
    """A prefix that hides PipeWire's JACK library from a command. A jackd on a card leaves the file "card-taken"."""
    stand_in_jackd(f"touch {tmp_path}/card-taken; exit 1")
    script = """for d in /usr/lib*/pipewire-0.3/jack /usr/lib/*/pipewire-0.3/jack; do
        [ ! -d $d ] || mount -t tmpfs none $d; done; exec "$@" """
    return (*netns, "unshare", "--mount", "sh", "-ec", script, "sh")


def test_pipewire_without_its_jack_library_keeps_its_card(stock_desktop):
    done = run(*stock_desktop, "earshot", "run", "earshot-send", "job.done")
    assert os.listdir() == ["earshot.wav"]
    assert "install the package pipewire-jack" in done.stderr and "no sound device" not in done.stderr
    assert "install the package pipewire-jack" in run(*stock_desktop, "earshot", "doctor", status=1).stdout


@pytest.mark.parametrize("name, tries_card", [("pulseaudio", True), ("pipewire-pulse", False)])
def test_pipewire_beside_pulseaudio_has_no_card(stock_desktop, spawn, name, tries_card):
    pulse = Path(os.environ["XDG_RUNTIME_DIR"], "pulse")
    pulse.mkdir()
    script = f"printf {name} >/proc/$$/comm; echo $$ >{pulse}/pid; echo ready; read line"
    spawn("sh", "-c", script, stdin=subprocess.PIPE).wait_for("ready")
    done = run(*stock_desktop, "earshot", "run", "true")
    assert Path("card-taken").exists() == tries_card
    assert ("pipewire-jack" in done.stderr) != tries_card


def test_run_plays_through_jack_on_the_default_ports(jackd, netns):
    done = run(*netns, "earshot", "run", "sh", "-c", "echo $EARSHOT_SERVER; earshot ctl stats && jack_lsp -c out_L")
    assert done.stdout.splitlines()[0].endswith("7440") and "system:playback_1" in done.stdout
    assert not os.listdir()


def test_run_finds_a_running_server(netns, spawn):
    server = spawn(*netns, "earshot", "serve", "-o", "server.wav")
    server.wait_for("7441")
    assert "job.done" in run(*netns, "earshot", "run", "earshot-send", "job.done").stderr
    server.wait_for("job.done")
    assert os.listdir() == ["server.wav"]


def test_run_takes_other_ports_if_it_must(jackd, netns, spawn):
    spawn(*netns, "earshot", "serve", "-o", "server.wav").wait_for("7441")
    done = run(*netns, "earshot", "run", "--map", "*=whistle", "sh", "-c", "echo $EARSHOT_SERVER; earshot-send a.b")
    assert not done.stdout.endswith(":7440\n") and "a.b" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_run_starts_a_private_jackd_and_ends_it(stand_in_jackd, netns, spawn, monkeypatch, number):
    monkeypatch.setenv("JACK_DEFAULT_SERVER", Jackd.name)
    stand_in_jackd('exec $real --no-realtime -n "$3" --port-max 128 -d dummy')
    process = spawn(*netns, "earshot", "run", "sh", "-c", "jack_lsp -c out_L; echo ready; exec sleep 60")
    process.wait_for("ready")
    assert "system:playback_1" in process.stdout
    (jackd,) = (pid for pid, argv in started_by_this_test().items() if "dummy" in argv)
    os.killpg(process.pid, number)
    assert process.wait() == -number
    if number == signal.SIGKILL:
        wait_until(lambda: not started_by_this_test(), "the others to notice")
    # Until it is reaped, a jackd that did not end cleanly keeps its name from the next one.
    wait_until(lambda: not Path(f"/proc/{jackd}").exists(), "jackd to be reaped")
    assert not started_by_this_test() and not os.listdir()


def test_with_no_device_each_run_writes_a_new_file(netns, spawn):
    Path("earshot.wav").write_text("precious")
    first = spawn(*netns, "earshot", "run", "cat", stdin=subprocess.PIPE)
    first.wait_for(str(Path("earshot-2.wav").resolve()))
    second = run(*netns, "earshot", "run", "earshot-send", "job.done")
    assert f"wrote {Path('earshot-3.wav').resolve()}" in second.stderr
    assert np.abs(read_wav("earshot-3.wav")[0]).max() > 0.01
    assert Path("earshot.wav").read_text() == "precious"


def test_command_that_cannot_run_leaves_no_file(netns):
    run(*netns, "earshot", "run", "/", status=126)
    assert not os.listdir()
