"""earshot-cpu's waits, with real programs that are kept waiting by the test."""

import fcntl
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.postgres import Postgres
from harness.processes import run
from harness.waiting import wait_until

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 and PARANOID <= 2 else {}
SOURCES = Path(__file__).parent / "programs/waits"

pytestmark = pytest.mark.usefixtures("may_sample")

PYTHON = """import socket, sys
peer = socket.create_connection(("127.0.0.1", sys.argv[1]), timeout=60)
peer.send(b"?"); peer.recv(1)
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(); pool.submit(int)
socket.create_server(("127.0.0.1", 0)).accept()"""
PYTHON_LOCK = """import queue, threading
def work(): queue.Queue().get()
def take_twice(lock): lock.acquire(); lock.acquire()
threading.Thread(target=work).start(); take_twice(threading.Lock())"""
ASYNCIO = """import asyncio, sys
async def main():
    reader, writer = await asyncio.open_connection("127.0.0.1", sys.argv[1])
    writer.write(b"?"); await reader.read(1); await asyncio.sleep(60)
asyncio.run(main())"""
NODE = """const net = require("net"), peer = net.connect(process.argv[1], "127.0.0.1");
peer.write("?"); peer.on("data", () => net.createServer().listen(0, "127.0.0.1")); setInterval(() => {}, 30)"""
# The tool that each needs, how it is built, and how it is run.
CLIENTS = {
    "python": ("/usr/bin/python3", [], ["/usr/bin/python3", "-c", PYTHON]),
    "asyncio": ("/usr/bin/python3", [], ["/usr/bin/python3", "-c", ASYNCIO]),
    "node": ("node", [], ["node", "-e", NODE]),
    "go": ("go", ["go", "build", "-o", "client", SOURCES / "client.go"], ["./client"]),
    "java": ("javac", ["javac", "-d", ".", SOURCES / "Client.java"], ["java", "-XX:-UsePerfData", "Client"]),
}


@pytest.fixture(scope="module")
def built(prefix):
    """A directory of programs that any user can reach."""
    if not (prefix / "bin/earshot-cpu").exists():
        pytest.skip("built without libdw")
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        shutil.copy(prefix / "bin/earshot-cpu", directory)
        run("cc", "-pthread", "-o", "waits", SOURCES / "waits.c", cwd=directory)
        yield Path(directory)


@pytest.fixture
def watch(spawn, built, sink):
    """watch(*argv) runs a program under the probe, from its first instruction. Returns the probe."""

    def start(*argv):
        script = 'echo held; read line; exec "$@"'
        shell = spawn("sh", "-c", script, "sh", *argv, stdin=subprocess.PIPE, cwd=built, **USER)
        shell.wait_for("held")
        probe = spawn(built / "earshot-cpu", "--pid", shell.pid, "--ready-fd", 1, **USER)
        probe.wait_for("\n")
        shell.popen.stdin.close()
        return probe

    return start


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


def hear(sink, type, ending):
    """Waits for 300 ms of such a wait."""

    def heard_ms():
        return sum(run.count for run in sink.runs(type) if run.detail.endswith(ending) and run.unit == "duration")

    try:
        wait_until(lambda: heard_ms() >= 300, f"{type} {ending}")
    finally:
        print({(run.type, run.detail) for run in sink.runs() if run.type.startswith("wait.")})


def hear_no_waits(sink):
    """Waits until a whole second, on the probe's clock, has had none."""

    def quiet_ns():
        batches = sink.batches()
        loud = [batch for batch in batches if any(run.type.startswith("wait.") for run in batch.runs)]
        return batches[-1].start_ns - (loud or batches)[-1 if loud else 0].start_ns if batches else 0

    wait_until(lambda: quiet_ns() >= 1e9, "silence")


def test_a_read_names_its_function_and_peer(watch, sink, listener):
    port = listener.getsockname()[1]
    watch("./waits", "tcp", port)
    hear(sink, "wait.network", f"ask_peer on 127.0.0.1:{port}")


def test_a_local_socket_is_named_by_its_path(watch, sink, built):
    with socket.create_server(str(built / "db.sock"), family=socket.AF_UNIX) as server:
        os.chmod(built / "db.sock", 0o777)
        server.settimeout(30)
        watch("./waits", "unix", built / "db.sock")
        with server.accept()[0]:
            hear(sink, "wait.network", f"ask_peer on {built}/db.sock")


def test_a_file_lock_names_its_file(watch, sink, built):
    with open(built / "held", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        watch("./waits", "flock", file.name)
        hear(sink, "wait.lock", f"lock_file on {file.name}")


@pytest.mark.parametrize(
    ("argv", "type", "detail"),
    [
        (["mutex"], "wait.lock", "take_mutex"),
        (["child"], "wait.child", "run_child on sleep"),
        (["naps", 100000], "wait.sleep", "nap"),
    ],
)
def test_each_kind_of_wait_has_its_type(watch, sink, argv, type, detail):
    watch("./waits", *argv)
    hear(sink, type, detail)


def test_a_zombie_waits_no_more(watch, sink):
    watch("sh", "-c", "sleep 0.6 & exec ./waits pool 1")
    hear(sink, "wait.sleep", "")
    hear_no_waits(sink)


def test_a_python_lock_is_heard_and_a_queue_is_not(watch, sink):
    watch("/usr/bin/python3", "-c", PYTHON_LOCK)
    hear(sink, "wait.lock", "take_twice")
    assert not [run for run in sink.runs("wait.lock") if run.detail in ("work", "wait", "get")]


def test_parked_workers_are_silent_and_so_is_their_wrapper(watch, sink):
    watch("sh", "-c", "./waits pool 200; true")
    hear_no_waits(sink)
    assert {type for type in sink.counts() if type.startswith("wait.")} <= {"wait.child", "wait.lock", "wait.disk"}


@pytest.mark.parametrize("language", CLIENTS)
def test_a_request_is_heard_until_it_is_answered(watch, sink, built, listener, language):
    tool, build, argv = CLIENTS[language]
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    if build:
        run(*build, cwd=built, timeout=120)
    port = listener.getsockname()[1]
    probe = watch(*argv, port)
    with listener.accept()[0] as client:
        hear(sink, "wait.network", f"127.0.0.1:{port}")
        client.send(b"!")
        hear_no_waits(sink)
        assert probe.running and not sink.counts()["wait.sleep"]


def test_postgresql_is_silent_until_a_backend_is_locked_out(watch, spawn, sink, built):
    if os.getuid() == 0 and not USER:
        pytest.skip("needs an ordinary user")
    postgres = Postgres(built)
    watch(*postgres.argv)
    postgres.wait_until_ready()
    postgres.session(spawn, "begin; lock pg_description").wait_for("LOCK TABLE")
    hear_no_waits(sink)
    postgres.session(spawn, "select count(*) from pg_description")
    hear(sink, "wait.lock", "on a table or row lock")


def test_many_brief_waits_add_up_to_the_wall_time(prefix, built, tmp_path):
    ending = run(prefix / "bin/earshot", "run", "-o", tmp_path / "naps.wav", "--", built / "waits", "naps", 8000).stderr
    print(ending)
    wall_s = float(re.search(r"after ([\d.]+) s", ending)[1])
    counted_s = sum(map(float, re.findall(r"([\d.]+) s (?:busy|waiting)\b", ending)))
    assert counted_s == pytest.approx(wall_s, rel=0.05)
