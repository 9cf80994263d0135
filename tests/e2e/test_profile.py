"""Where the time went: the ending of earshot run, what --profile, and diff, on real programs as an ordinary user."""

import json
import os
import re
import shutil
import socketserver
import tempfile
import threading
import time
from pathlib import Path

import pytest
from harness.processes import run

PROGRAMS = Path(__file__).parent / "programs/slow"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 and PARANOID <= 2 else {}
TO_FILE = ("earshot", "run", "--osc", "0", "-o", "/dev/null")
# How to build each, if it needs that, and how to run it.
LANGUAGES = {
    "c": (("cc", "-O2", "-g", "slow.c", "-o", "slow"), ("./slow",)),
    "go": (("go", "build", "-o", "slow", "slow.go"), ("./slow",)),
    "python": ((), ("/usr/bin/python3", "slow.py")),
    "node": ((), ("node", "slow.js")),
    "java": (("javac", "Slow.java"), ("java", "Slow")),
}

pytestmark = pytest.mark.usefixtures("may_sample")


@pytest.fixture(scope="module")
def reachable(prefix):
    """A copy of the installation that any user can run."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(shutil.copytree(prefix, f"{folder}/prefix", symlinks=True))


@pytest.fixture(autouse=True)
def workplace(isolated, reachable, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True)
        Path(folder).chmod(0o777)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setenv("PATH", str(reachable / "bin"), prepend=os.pathsep)
        yield


@pytest.fixture
def peer():
    """A server that answers after peer.delay_s."""

    class Slow(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(1)
            time.sleep(server.delay_s)
            self.request.send(b"!")

    with socketserver.TCPServer(("127.0.0.1", 0), Slow) as server:
        server.delay_s, server.port = 1, server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def command(language, peer, seconds=1):
    build, argv = LANGUAGES[language]
    if not shutil.which((build or argv)[0]):
        pytest.skip(f"needs {(build or argv)[0]}")
    if build:
        run(*build, timeout=120)
    return [*argv, peer.port, seconds]


def seconds_of(pattern, account):
    """The seconds of the lines that match."""
    return sum(float(line[1]) for line in re.finditer(rf"^ +([\d.]+) s +\d+%  {pattern}", account, re.M))


def assert_names_both(account, peer):
    assert seconds_of(r"busy +(\w+: )?\S*checksum", account) > 0.2, account
    assert seconds_of(rf"network .*waiting for 127\.0\.0\.1:{peer.port}$", account) > 0.7, account


def profile_of(*arguments):
    (profile,) = json.loads(run("earshot", "what", "--profile", "--json", *arguments).stdout)["profiles"]
    return profile


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_ending_names_the_slow_function_and_the_peer(language, peer):
    argv = command(language, peer, 2 if language == "java" else 1)
    files = set(Path().iterdir())
    ending = run(*TO_FILE, "--record", "run.ear", "--", *argv, **USER).stderr
    assert_names_both(ending, peer)
    assert "incident" not in ending
    assert set(Path().iterdir()) == files | {Path("run.ear")}
    profile = profile_of("run.ear")
    wall_s = float(re.search(r"exited with status 0 after ([\d.]+) s", ending)[1])
    assert 0.95 * wall_s <= profile["busy"] + profile["waiting"] <= 1.05 * wall_s, ending


def test_a_parent_that_only_waits_is_not_the_answer(peer):
    ending = run(*TO_FILE, "sh", "-c", '"$@"; true', "sh", *command("c", peer), **USER).stderr
    assert_names_both(ending, peer)
    assert seconds_of("child", ending) < 0.2


def test_a_recording_gives_the_same_account_for_any_range(peer):
    run(*TO_FILE, "--record", "run.ear", *command("c", peer))
    assert_names_both(run("earshot", "what", "run.ear", "--profile").stdout, peer)
    assert "--profile" in run("earshot", "what", "run.ear").stdout
    end = profile_of("run.ear")["to"]
    wait = profile_of("run.ear", "--from", end - 0.7, "--to", end - 0.2)["entries"][0]
    assert (wait["state"], wait["function"], wait["peer"]) == ("network", "fetch", f"127.0.0.1:{peer.port}")
    assert wait["seconds"] == pytest.approx(0.5, abs=0.05)


def test_a_file_without_stacks_says_so():
    csv = "time,type,quality\n0,a,0.5\n1,a,0.5\n"
    assert run("earshot", "what", "--profile", "-", input=csv).stdout.startswith("No stacks")
    assert "--profile" not in run("earshot", "what", "-", input=csv).stdout


def test_a_shared_server_tells_of_this_run_alone(serve, spawn, peer):
    server = serve("-o", "/dev/null")
    shared = ("earshot", "run", "--osc", server.osc)
    run(*shared, *command("c", peer, 0.3))
    spawn(*shared, "sleep", 60).wait_for("listening")
    ending = run(*shared, *command("c", peer)).stderr
    assert_names_both(ending, peer)
    assert seconds_of("network", ending) < 1.5 and "sleep" not in ending
    assert profile_sources(server) == {"slow", "sleep"}
    assert seconds_of("network", run("earshot", "what", "--profile", "--osc", server.osc).stdout) > 1.5


def profile_sources(server):
    profiles = json.loads(run("earshot", "what", "--profile", "--json", "--osc", server.osc).stdout)["profiles"]
    return {profile["source"].rpartition("/")[2] for profile in profiles}


def test_a_live_process_gets_an_account(spawn, peer):
    process = spawn(*command("c", peer, 1.5), **USER)
    assert_names_both(run(*TO_FILE, "--pid", process.pid, **USER).stderr, peer)


def test_a_run_through_a_pipe_gets_an_account(peer):
    assert_names_both(run(*TO_FILE, "--via", "env", *command("c", peer), **USER).stderr, peer)


def test_without_stacks_the_ending_counts_events():
    assert re.search(r" 1  deploy\.done", run(*TO_FILE, "--probes", "none", "earshot-send", "deploy.done").stderr)


@pytest.mark.parametrize("way", [(), ("--via", "env")], ids=["here", "via"])
def test_a_log_joins_the_run(way):
    Path("old.log").write_text("ERROR from before\n")
    script = "echo ERROR one >>old.log; echo ERROR two >>./-new.log"
    ending = run(*TO_FILE, *way, "--probes", "none", "--log", "old.log", "--log=-new.log", "sh", "-c", script).stderr
    assert re.search(r" 2  log\.error", ending)
    assert "--log needs" in run(*TO_FILE, "--log", "-", "true", status=2).stderr


def test_diff_names_the_function_and_the_wait_that_grew(peer):
    for name, seconds in (("before.ear", 0.3), ("after.ear", 1.3)):
        peer.delay_s = seconds
        run(*TO_FILE, "--record", name, *command("c", peer, seconds))
    told = run("earshot", "diff", "before.ear", "after.ear").stdout
    assert re.search(r"\+[\d.]+ s  busy +checksum \(slow\.c:\d+\)", told)
    assert re.search(rf"\+[\d.]+ s  network +fetch .*127\.0\.0\.1:{peer.port}", told)
    functions = json.loads(run("earshot", "diff", "--json", "before.ear", "after.ear").stdout)["functions"]
    grown = {entry["function"]: entry["seconds"] for entry in functions}
    assert grown["checksum"] == pytest.approx([0.3, 1.3], abs=0.2)
    assert grown["fetch"] == pytest.approx([0.3, 1.3], abs=0.2)
