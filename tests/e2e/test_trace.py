"""earshot-trace against strace, and against programs that wait."""

import collections
import math
import os
import platform
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness.processes import run
from harness.waiting import wait_until

WAITS = {"sched.wait", "sys.wait", "futex.wait", "idle.wait"}
OWN_PIDS = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")


def quality_of(seconds):
    return (math.log10(seconds) + 6) / 7


def python(code):
    return sys.executable, "-BISc", code


def is_in_call(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


def notes(sink, type):
    return "\n".join(run.note for run in sink.runs(type))


def ticks(sink, type):
    """(seconds, quality) of each."""
    return [
        ((batch.start_ns + offset) / 1e9, quality)
        for batch in sink.batches()
        for run in batch.runs
        for offset, quality in run.ticks
        if run.type == type
    ]


@pytest.fixture(autouse=True)
def built(prefix):
    if not (prefix / "bin/earshot-trace").exists():
        pytest.skip("earshot-trace is not built")


@pytest.fixture
def attach(may_trace, spawn, sink):
    def start(pid, under=()):
        probe = spawn(*under, "earshot-trace", "--ready-fd", 1, "--pid", pid)
        probe.wait_for("\n")
        return probe

    return start


@pytest.fixture
def hear(spawn, attach, sink):
    """hear(*argv) watches a command from its exec, which a shell that bears Earshot's name holds back."""

    def watch(*argv):
        os.symlink("/bin/sh", "earshot-held")
        script = 'echo held; read go; exec "$@"'
        shell = spawn("./earshot-held", "-c", script, "sh", *argv, stdin=subprocess.PIPE)
        shell.wait_for("held")
        probe = attach(shell.pid)
        os.write(shell.popen.stdin.fileno(), b"\n")
        assert probe.wait() == 0 and shell.wait() == 0, shell.stderr
        sink.wait_for_goodbye()
        return probe

    return watch


def test_counts_are_those_of_strace(hear, sink):
    script = """exec </dev/null; tar cf copy.tar -C /usr/include asm-generic; cat absent; sync copy.tar; rm copy.tar
        dd if=/dev/zero of=/dev/null bs=1 count=2000 status=none"""
    command = "env", "-i", "PATH=/usr/bin:/bin", "sh", "-c", script  # what a shell does first depends on $PWD
    run("strace", "-fc", "-o", "table", "-U", "name,calls,errors", *command)
    rows = re.findall(r"^(\w+) +(\d+) *(\d*)$", Path("table").read_text(), re.M)
    done = collections.Counter({name: int(calls) - int(errors or 0) for name, calls, errors in rows})
    failed = {name: int(errors or 0) for name, _, errors in rows}
    assert not hear(*command).stderr
    counts = sink.counts()
    assert counts["fs.read"] == done["read"] + done["pread64"] > 2000
    assert counts["fs.write"] == done["write"] > 2000
    assert counts["fs.open"] == done["openat"] + done["creat"] > 50
    assert counts["fs.sync"] == done["fsync"] == 1
    assert counts["proc.spawn"] == done["vfork"] + done["clone"] == 5
    assert counts["sys.error"] == failed["total"]
    # strace also sees the first exec.
    assert sum(n for type, n in counts.items() if type not in WAITS) == done["total"] + failed["total"] - 1
    assert re.match(rf"fsync {re.escape(os.getcwd())}/copy.tar, [\d.]+ .?s, sync\[\d+\]$", notes(sink, "fs.sync"))
    assert [(unit, detail[-9:]) for unit, detail in sink.labels("fs.sync")] == [("duration", "/copy.tar")]


def test_a_flood_from_several_processes_is_counted_exactly(hear, sink):
    hear("sh", "-c", "for i in 1 2 3; do dd if=/dev/zero of=/dev/null bs=1 count=100000 status=none & done; wait")
    assert sink.counts()["fs.write"] == 300000
    assert "write /dev/null, " in notes(sink, "fs.write")


def test_sockets_threads_and_answers_that_are_not_failures(spawn, attach, sink):
    program = spawn(*python("""
import contextlib, os, signal, socket, threading, time
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
peer = server.accept()[0]
peer.setblocking(False)
signal.signal(signal.SIGALRM, lambda *_: None)
lock = threading.Lock()
lock.acquire()
print("port", server.getsockname()[1], flush=True)
os.read(0, 1)
thread = threading.Thread(target=lambda: [os.write(client.fileno(), b"x") for _ in range(40)])
thread.start()
thread.join()
for _ in range(70):
    with contextlib.suppress(BlockingIOError):
        os.read(peer.fileno(), 1)
lock.acquire(timeout=0.05)
for _ in range(2):
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    time.sleep(0.03)
with contextlib.suppress(OSError):
    os.open("/absent/file", os.O_RDONLY)
os._exit(0)
"""), stdin=subprocess.PIPE)
    program.wait_for("\n")
    probe = attach(program.pid)
    os.write(program.popen.stdin.fileno(), b"\n")
    assert probe.wait() == 0
    counts = sink.counts()
    assert [counts[type] for type in ("net.tx", "net.rx", "fs.write", "proc.spawn", "sys.error")] == [40, 70, 0, 0, 1]
    assert f"write 127.0.0.1:{program.stdout.split()[1]}, " in notes(sink, "net.tx")
    assert notes(sink, "sys.error").startswith("openat /absent/file: No such file or directory, ")
    assert sink.labels("sys.error") == {("duration", "openat: No such file or directory"): 1}
    assert {unit for type in counts for unit, _ in sink.labels(type)} == {"duration"}
    assert max(run.peak for run in sink.runs("lock.wait")) > quality_of(0.045)


def test_sparse_calls_keep_their_times(hear, sink):
    hear(*python("""
import os, time
fd, times = os.open("times", os.O_CREAT | os.O_WRONLY), []
for i in range(30):
    time.sleep(0.001 * (i % 7))
    before = time.monotonic()
    os.fdatasync(fd)
    times += before, time.monotonic()
os.write(fd, " ".join(map(str, times)).encode())
"""))
    times = [float(word) for word in Path("times").read_text().split()]
    heard = [time for time, _ in ticks(sink, "fs.sync")]
    assert len(heard) == 30
    errors = [max(before - time, time - after) for time, before, after in zip(heard, times[::2], times[1::2])]
    assert statistics.quantiles(errors)[2] < 0.0002


def test_a_program_that_already_hangs_is_heard_while_it_does(spawn, attach, sink):
    program = spawn(*python("""
import os, threading, time
lock = threading.Lock()
lock.acquire()
threading.Thread(target=lock.acquire, daemon=True).start()
threading.Thread(target=time.sleep, args=[100], daemon=True).start()
print("stuck", flush=True)
os.read(0, 1)
"""), stdin=subprocess.PIPE)
    program.wait_for("stuck")
    wait_until(lambda: all(map(is_in_call, os.listdir(f"/proc/{program.pid}/task"))))
    probe = attach(program.pid)
    wait_until(lambda: min(len(ticks(sink, type)) for type in WAITS - {"sched.wait"}) >= 3, "three beats")
    assert not sink.counts()["fs.read"]
    times, qualities = zip(*ticks(sink, "sys.wait")[:3])
    assert qualities == pytest.approx([quality_of(seconds) for seconds in (0.1, 0.2, 0.3)], abs=0.002)
    assert times[2] - times[0] == pytest.approx(0.2, abs=0.02)
    assert re.match(rf"read pipe, over 100 ms, python3\[{program.pid}\]", notes(sink, "sys.wait"))
    assert ("duration", "pipe") in sink.labels("sys.wait")
    os.write(program.popen.stdin.fileno(), b"\n")
    assert probe.wait() == 0
    assert sink.runs("fs.read")[0].peak >= quality_of(0.29)


def test_a_call_that_is_restarted_has_not_failed(spawn, attach, sink):
    sleeper = spawn("sleep", 100)
    wait_until(lambda: is_in_call(sleeper.pid))
    probe = attach(sleeper.pid)
    sleeper.popen.send_signal(signal.SIGSTOP)
    wait_until(lambda: sink.counts()["sys.sleep"], "the interruption")
    sleeper.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: "clock_nanosleep, 100 ms" in notes(sink, "idle.wait"), "the sleep to go on")
    assert probe.stop() == 0 and not sink.counts()["sys.error"]


def test_time_without_a_cpu_is_what_the_scheduler_says(hear, sink):
    hear("taskset", "-c", min(os.sched_getaffinity(0)), *python("""
import os, time
child = os.fork()
while time.process_time() < 0.15: pass
if child: os.wait()
with open("waits", "a") as waits: print(open("/proc/self/schedstat").read().split()[1], file=waits)
os._exit(0)
"""))
    waited_ms = sum(map(int, Path("waits").read_text().split())) / 1e6
    assert waited_ms > 100 and sink.counts()["sched.wait"] == pytest.approx(waited_ms, rel=0.2)


@pytest.mark.parametrize("flags", ["--pid 1", ""])
def test_in_a_pid_namespace_it_hears_that_and_not_earshot(may_trace, spawn, sink, flags):
    spawn("sh", "-c", "while :; do sync .; sleep 0.02; done")
    run(*OWN_PIDS, "sh", "-c", f"""mkfifo ready; earshot-trace --ready-fd 1 {flags} >ready & read go <ready
        earshot-test --seconds 0.05
        unshare --pid --fork dd if=/dev/zero of=/dev/null bs=1 count=777 status=none
        kill $!; wait $!""")
    counts = sink.counts()
    assert counts["test.tick"] and counts["fs.write"] == 777
    assert not counts["net.tx"] and not counts["fs.sync"] and "earshot" not in notes(sink, "sys.poll")
    assert re.search(r"dd\[\d\]$", notes(sink, "fs.write"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="is written for x86")
def test_32_bit_calls_are_not_taken_for_others(hear, sink):
    # Number 20 is getpid there, and writev here.
    source = 'int main(void) { int n = 20; __asm__ volatile("int $0x80" : "+a"(n)); return 0; }'
    run("cc", "-xc", "-o", "old", "-", input=source)
    if run("./old", status=None).returncode:
        pytest.skip("this kernel runs no 32-bit calls")
    assert "32-bit" in hear("./old").stderr
    assert sink.counts()["fs.open"] and not sink.counts()["fs.write"]


def test_without_privilege_it_names_the_remedy(prefix):
    nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        copy = shutil.copy(prefix / "bin/earshot-trace", directory)
        done = run("setpriv", "--inh-caps=-all", copy, "--ready-fd", 1, "--pid", os.getpid(), status=1, **nobody)
    assert not done.stdout and done.stderr.count("\n") == 1 and "setcap cap_bpf,cap_perfmon" in done.stderr


def test_a_missing_process_is_named():
    assert "no process 2147483647" in run("earshot-trace", "--pid", 2**31 - 1, status=1).stderr


def test_each_sync_and_connect_has_its_own_file_or_peer(hear, sink):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        hear(*python(f"""
import os, socket
for name in "aab" * 5:
    os.fsync(os.open(name, os.O_CREAT | os.O_WRONLY))
for _ in range(3):
    socket.socket().connect(("127.0.0.1", {port}))
"""))
    assert {detail[-2:]: n for (_, detail), n in sink.labels("fs.sync").items()} == {"/a": 10, "/b": 5}
    assert sink.labels("net.connect") == {("duration", f"127.0.0.1:{port}"): 3}
