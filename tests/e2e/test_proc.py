"""earshot-proc against known workloads, and against what the kernel tells the parent through wait4()."""

import contextlib
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import wire
from harness.processes import run
from harness.waiting import wait_until

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}

SPIN = "import time\nwhile time.process_time() < 0.3: pass"


def dd(count, size=4096):
    return f"dd if=/dev/zero of=/dev/null bs={size} count={count} status=none"


def python(code):
    return f"{sys.executable} -Sc '{code}'"


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def forks_on_the_host():
    return int(Path("/proc/stat").read_text().partition("processes ")[2].split()[0])


def mean_quality(runs):
    return sum(run.count * run.mean for run in runs) / sum(run.count for run in runs)


@pytest.fixture
def program(prefix):
    """A copy that any user can reach."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield shutil.copy(prefix / "bin/earshot-proc", directory)


@pytest.fixture
def attach(spawn, program, sink):
    """attach(*flags) starts the probe without privileges, and returns once it is watching."""

    def start(*flags):
        probe = spawn(program, "--ready-fd", 1, *flags, **NOBODY)
        probe.wait_for("\n")
        return probe

    return start


@pytest.fixture
def held(spawn):
    """held(script) starts a shell that stops at its first "read go", until release()."""

    def start(script, user=NOBODY):
        script = script.replace("read go", "echo held; read go", 1)
        shell = spawn("sh", "-c", script, stdin=subprocess.PIPE, **user)
        shell.wait_for("held")
        return shell

    return start


def release(shell):
    os.write(shell.popen.stdin.fileno(), b"\n")


@pytest.fixture
def hear(held, attach):
    """hear(script) watches a shell as "earshot run" does, and returns its resource usage."""

    def watch(script):
        shell = held(f"read go; {script}")
        probe = attach("--pid", shell.pid, "--since-start")
        release(shell)
        assert probe.wait() == 0 and not probe.stderr
        _, status, usage = os.wait4(shell.pid, 0)
        assert status == 0, shell.stderr
        return usage

    return watch


def test_reads_and_writes_are_counted_with_their_size(hear, sink):
    hear(f"exec {dd(50000)}")
    assert sink.counts()["fs.write"] == 50000 + len(["echo held"])
    assert 50000 <= sink.counts()["fs.read"] < 50050
    assert mean_quality(sink.runs("fs.write")) == pytest.approx(math.log2(4096) / 24, abs=0.01)
    assert "dd[" in sink.runs("fs.write")[-1].note
    assert [set(sink.labels(type)) for type in ("fs.write", "cpu.busy")] == [{("size", "")}, {("share", "")}]
    assert sink.batches()[0].source.endswith("/sh") and sink.batches()[-1].goodbye


@pytest.mark.parametrize(
    "script, n_children, n_writes",
    [
        (f"for i in $(seq 200); do {dd(10)}; done", 201, 2001),
        (f"for i in 1 2 3 4; do ({dd(100000)}; sleep 0.06; {dd(7)}; :) & done; wait", 16, 400028),
    ],
    ids=["brief", "nested"],
)
def test_children_count_once(hear, sink, script, n_children, n_writes):
    before = forks_on_the_host()
    usage = hear(script)
    counts = sink.counts()
    assert counts["fs.write"] == n_writes + len(["echo held"])
    assert counts["mem.fault"] == pytest.approx(usage.ru_minflt + usage.ru_majflt, abs=5)
    assert counts["cpu.busy"] == pytest.approx(1000 * (usage.ru_utime + usage.ru_stime), abs=25)
    # Brief processes elsewhere on the machine can be taken for ours.
    assert 0.95 * n_children <= counts["proc.spawn"] <= forks_on_the_host() - before


def test_switches_of_all_threads_are_counted(hear, sink):
    usage = hear(
        python(
            "import threading, time\n"
            "def nap():\n for _ in range(200): time.sleep(0.001)\n time.sleep(0.3)\n"
            "for _ in range(4): threading.Thread(target=nap).start()"
        )
    )
    assert usage.ru_nvcsw > 700
    assert sink.counts()["sched.switch"] == pytest.approx(usage.ru_nvcsw + usage.ru_nivcsw, rel=0.1)


def test_rivals_for_one_core_wait(hear, sink):
    spin = f"taskset -c {min(os.sched_getaffinity(0))} {python(SPIN)}"
    hear(f"{spin} & {spin} & {spin}; wait")
    assert sink.counts()["sched.wait"] > 900


def test_waiting_for_the_disk_is_heard(held, attach, sink):
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as file:
        if run("stat", "-fc%T", file.name).stdout.strip() in ("tmpfs", "ramfs"):
            pytest.skip("/var/tmp is not on a disk")
        os.chmod(file.name, 0o666)
        writer = f"dd if=/dev/zero of={file.name} bs=4096 count=200 oflag=dsync status=none"
        shell = held(f"read go; while {writer}; do :; done")
        probe = attach("--pid", shell.pid)
        release(shell)
        probe.wait_until(lambda: any("dd[" in run.note for run in sink.runs("io.wait")), "io.wait")
        os.killpg(shell.pid, signal.SIGTERM)


def test_starting_children_is_not_waiting_for_the_disk(hear, sink):
    hear("for i in $(seq 1500); do /bin/true; done")
    assert sum("sh[" in run.note for run in sink.runs("io.wait")) <= 1


@pytest.fixture
def small_quota():
    """The file that takes a pid into a new control group with a tenth of a core."""
    for root, name, quota in [("cpu/", "cpu.cfs_quota_us", "10000"), ("", "cpu.max", "10000 100000")]:
        group = Path(f"/sys/fs/cgroup/{root}earshot-test-{os.getpid()}")
        with contextlib.suppress(OSError):
            group.mkdir()
            if (group / name).exists():
                break
            group.rmdir()
    else:
        pytest.skip("cannot make a control group")
    (group / name).write_text(quota)
    yield group
    for pid in (group / "cgroup.procs").read_text().split():
        os.kill(int(pid), signal.SIGKILL)
    wait_until(lambda: not (group / "cgroup.procs").read_text(), "an empty group")
    group.rmdir()


def test_cpu_quota_is_heard(small_quota, held, attach, sink):
    shell = held("read go; while :; do :; done")
    (small_quota / "cgroup.procs").write_text(str(shell.pid))
    probe = attach("--pid", shell.pid)
    release(shell)
    probe.wait_until(lambda: sink.counts()["cpu.throttled"] > 300, "cpu.throttled")
    heard_ms = sink.counts()["cpu.throttled"]
    stat = dict(line.split() for line in (small_quota / "cpu.stat").read_text().splitlines())
    all_ms = int(stat.get("throttled_time", 0)) / 1e6 + int(stat.get("throttled_usec", 0)) / 1e3
    assert heard_ms <= all_ms
    assert small_quota.name in sink.runs("cpu.throttled")[0].note


@pytest.mark.parametrize("flags, n_writes", [([], 30), (["--since-start"], 531)])
def test_the_past_counts_only_when_asked_for(held, attach, sink, flags, n_writes):
    shell = held(f"{dd(500)}; read go; {dd(30)}; :")
    probe = attach("--pid", shell.pid, *flags)
    release(shell)
    assert probe.wait() == 0
    assert sink.counts()["fs.write"] == n_writes


def test_orphan_stays_in_the_tree(held, attach, sink):
    shell = held(f"read go; (sh -c '{dd(777)}; sleep 60; :' &); read end")
    probe = attach("--pid", shell.pid)
    release(shell)
    probe.wait_until(lambda: sink.counts()["fs.write"] == 777, "the orphan's writes")


def test_idle_tree_is_silent_beside_a_busy_stranger(held, attach, sink):
    shell = held("read go")
    wait_until(lambda: state_of(shell.pid) == "S")
    probe = attach("--pid", shell.pid)
    run("sh", "-c", f"for i in $(seq 100); do {dd(1000)}; done", **NOBODY)
    assert probe.stop(signal.SIGINT) == 0
    assert sink.batches()[-1].goodbye and not sink.counts()


def test_host_hears_any_process(held, attach, sink):
    shell = held(f"read go; {dd(20000)}; read end")
    probe = attach()
    release(shell)
    probe.wait_until(lambda: sink.counts()["fs.write"] >= 20000, "the writes")
    assert {"cpu.busy", "fs.read", "mem.fault", "proc.spawn", "sched.switch"} <= set(sink.counts())


def run_in_private_network(script):
    """192.0.2.2 is an address across a veth pair, which nobody answers."""
    private = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec"]
    network = """
        mount -t sysfs none /sys
        [ ! -e /proc/sys/net/ipv6 ] || echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
        ip link add near type veth peer name far
        ip address add 192.0.2.1/24 dev near
        ip link set near up
        ip link set far up
        ip neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev near
        mkfifo ready
    """
    if run(*private, network + "rm ready", status=None).returncode:
        pytest.skip("cannot make a network namespace")
    return run(*private, network + script)


def saved_runs(type):
    batches = wire.decode_stream(Path("batches").read_bytes())
    return [run for batch in batches for run in batch.runs if run.type == type]


def test_host_counts_packets():
    sender = python(
        "import socket\ns = socket.socket(type=socket.SOCK_DGRAM)\n"
        'for _ in range(100): s.sendto(bytes(982), ("192.0.2.2", 9))'
    )
    run_in_private_network(
        f"earshot-proc --server - --ready-fd 3 3>ready >batches & read go <ready; {sender}; kill $!; wait $!"
    )
    for type in ("net.tx", "net.rx"):
        assert sum(run.count for run in saved_runs(type)) == 100
        assert mean_quality(saved_runs(type)) == pytest.approx(math.log2(1024) / 24)


def test_host_does_not_count_what_the_probe_sends():
    """The far end of the pair is on this host too, so there they do count as received."""
    tap = python(
        "import socket\ns = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)\n"
        's.bind(("far", 0x800))\nprint(flush=True)\n'
        'with open("tapped", "wb") as file: file.writelines(s.recv(2000) for _ in range(10))'
    )
    run_in_private_network(
        f"{tap} >ready & tap=$!; read go <ready; earshot-proc --server 192.0.2.2 & wait $tap; kill $!; wait $!"
    )
    tapped = Path("tapped").read_bytes()
    assert b"net.rx" in tapped and b"net.tx" not in tapped


def test_switches_are_counted_on_a_kernel_without_schedstat():
    naps = python("import time\nfor _ in range(200): time.sleep(0.001)")
    run_in_private_network(
        f"""
        mkfifo gate
        (read go <gate; exec {naps}) &
        napper=$!
        mount --bind /dev/null /proc/$napper/task/$napper/schedstat
        earshot-proc --pid $napper --server - --ready-fd 3 3>ready >batches &
        read go <ready; echo >gate; wait $!
        """
    )
    assert sum(run.count for run in saved_runs("sched.switch")) > 150
    assert not saved_runs("sched.wait")


@pytest.mark.skipif(not NOBODY, reason="needs a second user")
def test_another_users_process_is_heard_without_its_reads(held, attach, sink):
    shell = held(f"read go; {dd(100000)}; :", user={})
    wait_until(lambda: state_of(shell.pid) == "S")
    probe = attach("--pid", shell.pid)
    release(shell)
    assert probe.wait() == 0
    assert "no permission to count the reads and writes" in probe.stderr
    assert sink.counts()["mem.fault"] and not sink.counts()["fs.write"]


@pytest.mark.parametrize(
    "flags, status, cause",
    [
        (["--pid", 2**31 - 1], 1, "there is no process 2147483647"),
        (["--pid", "make"], 2, '"make"'),
        (["--pid", 0], 2, "--pid"),
        (["--since-start"], 2, "--since-start needs --pid"),
        (["--ready-fd", 99], 2, "descriptor 99 is not open"),
    ],
)
def test_wrong_use_names_its_cause(flags, status, cause):
    assert cause in run("earshot-proc", *flags, status=status).stderr
