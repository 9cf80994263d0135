"""earshot-cpu against programs with a known split of CPU time, real Node, and perf."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.processes import run
from harness.waiting import wait_until

IS_ROOT = os.getuid() == 0
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if IS_ROOT else {}
USER = NOBODY if PARANOID <= 2 else {}
SOURCE = Path(__file__).parent / "programs/hot_spots.c"
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", Path.home() / ".rustup")  # before the tests change HOME

pytestmark = pytest.mark.usefixtures("may_sample")


@pytest.fixture(scope="module")
def built(prefix):
    """A directory of programs that any user can reach."""
    if not (prefix / "bin/earshot-cpu").exists():
        pytest.skip("built without libdw")
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        shutil.copy(prefix / "bin/earshot-cpu", directory)
        script = f"""cc -O1 -pthread -fPIE -c -o hot.o {SOURCE}
            cc -pthread -pie -o pie hot.o; cc -pthread -no-pie -o fixed hot.o
            cc -O1 -shared -fPIC -DPLUGIN -o plugin.so {SOURCE}
            strip -o stripped pie
            objcopy --only-keep-debug pie linked.debug; objcopy --add-gnu-debuglink=linked.debug stripped linked"""
        run("sh", "-ec", script, cwd=directory)
        yield Path(directory)


@pytest.fixture
def attach(spawn, built, sink):
    """attach(script) starts a shell that prints "held" and waits for a line, and then a probe. Returns both."""

    def start(script, *flags, user=USER):
        shell = spawn("sh", "-c", script, stdin=subprocess.PIPE, cwd=built, **user)
        shell.wait_for("held")
        probe = spawn(built / "earshot-cpu", "--pid", shell.pid, "--ready-fd", 1, *flags, **user)
        probe.wait_for("\n")
        return shell, probe

    return start


def finish(shell, probe):
    """Releases the shell, and returns the milliseconds of CPU time that the kernel charges it."""
    shell.popen.stdin.close()
    assert probe.wait() == 0 and not probe.stderr
    _, status, usage = os.wait4(shell.pid, 0)
    assert status == 0, shell.stderr
    return 1000 * (usage.ru_utime + usage.ru_stime)


def test_shares_are_the_known_split_and_carry_no_rhythm(attach, sink):
    finish(*attach("exec ./pie major split split"))
    counts = sink.counts()
    assert set(counts) == {"cpu.major", "cpu.minor", "cpu.sample"}
    assert counts["cpu.minor"] / counts.total() == pytest.approx(300 / 1400, abs=0.06)
    assert counts["cpu.major"] / counts.total() == pytest.approx(1100 / 1400, abs=0.12)
    last = sink.runs("cpu.major")[-1]
    assert last.mean == pytest.approx(0.75, abs=0.12) and re.fullmatch(r"major in pie, \d+%", last.note)
    assert not any(run.ticks for run in sink.runs())
    assert {run.unit for run in sink.runs()} == {"share"}
    assert sink.batches()[0].source.endswith("/pie") and sink.batches()[-1].goodbye


def test_shares_agree_with_perf_record(attach, sink, tmp_path):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    data = tmp_path / "perf.data"
    finish(*attach(f"exec perf record -qN -e cpu-clock:u -F 997 -o {data} ./pie split split", "--rate", 997, user={}))
    report = run("perf", "report", "-i", data, "--stdio", "--sort", "symbol").stdout
    theirs = {name: float(share) for share, name in re.findall(r"([\d.]+)%\s+\[\.\] (m..or)\b", report)}
    ours = sink.counts()
    assert ours["cpu.minor"] / (ours["cpu.minor"] + ours["cpu.major"]) == pytest.approx(
        theirs["minor"] / sum(theirs.values()), abs=0.04
    )


PHASES = ["cpu.format_numbers", "cpu.parse_numbers", "cpu.smooth_numbers"]
BUILDS = {
    "c": ("cc -O2 -g -fomit-frame-pointer", "c", PHASES, r"format_numbers in phases\.c:15, calling \w+"),
    "static": ("cc -O2 -static", "c", [*PHASES[:2], "cpu.main"], r"format_numbers in static, calling \w+"),
    "cxx": ("c++ -O2 -g", "cpp", ["cpu.app::count_words"], r"count_words in phases\.cpp:13, calling std::"),
    "rust": ("rustc -O", "rs", ["cpu.phases::order_words"], r"order_words in rust, calling "),
    "go": ("go build -ldflags=-s", "go", ["cpu.main.hashBlocks"], r"in phases\.go:18, calling crypto/.*sha256"),
}


@pytest.mark.parametrize("name", BUILDS)
def test_time_in_libraries_is_charged_to_the_programs_own_function(attach, built, sink, tmp_path, name):
    compiler, suffix, types, note = BUILDS[name]
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"needs {compiler.split()[0]}")
    homes = [f"GOCACHE={tmp_path}", f"RUSTUP_HOME={RUSTUP_HOME}"]
    run("env", *homes, *compiler.split(), "-o", built / name, SOURCE.with_name(f"phases.{suffix}"))
    finish(*attach(f"exec ./{name}", "--rate", 997))
    counts = sink.counts()
    assert list(dict.fromkeys(run.type for run in sink.runs() if run.type != "cpu.sample")) == types
    assert counts["cpu.sample"] < 0.4 * counts.total()
    assert any(re.search(note, run.note) for run in sink.runs(types[0]))


def test_callers_shares_agree_with_perfs_dwarf_unwinding(attach, built, sink, tmp_path):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    data = tmp_path / "perf.data"
    run("cc", "-O2", "-fomit-frame-pointer", "-o", built / "phases", SOURCE.with_name("phases.c"))
    record = f"perf record -qN -e cpu-clock:u -F 499 --call-graph dwarf -o {data}"
    finish(*attach(f"exec {record} ./phases 2", "--rate", 997, user={}))
    report = run("perf", "report", "-i", data, "--stdio", "--no-inline", "-g", "none", "--sort", "symbol").stdout
    theirs = {name: float(share) for share, name in re.findall(r"([\d.]+)% .* \[\.\] (\w+_numbers|main)\b", report)}
    ours = sink.counts()
    total = ours["cpu.format_numbers"] + ours["cpu.parse_numbers"] + ours["cpu.main"]
    for name in ["format_numbers", "parse_numbers"]:
        assert ours[f"cpu.{name}"] / total == pytest.approx(theirs[name] / theirs["main"], abs=0.05)


def test_old_and_new_threads_children_and_plugins_are_followed(attach, sink):
    finish(*attach("./pie threads plugin; ./fixed minor; ./stripped major; ./linked major"))
    counts = sink.counts()
    assert 600 < counts["cpu.in_thread"] < 1000
    in_turn = ["cpu.in_thread", "cpu.in_plugin", "cpu.minor", "cpu.stripped", "cpu.major"]
    assert list(dict.fromkeys(run.type for run in sink.runs() if re.match(r"cpu\.(?!sample)", run.type))) == in_turn
    assert "no symbols" in sink.runs("cpu.stripped")[0].note


def test_time_in_the_kernel_and_in_brief_children_is_counted(attach, sink):
    script = "for i in $(seq 100); do /bin/true; done; dd if=/dev/zero of=/dev/null bs=1M count=5000 status=none"
    charged_ms = finish(*attach(f"echo held; read go; {script}"))
    assert sink.counts()["cpu.sample"] == pytest.approx(charged_ms, rel=0.3)


NODE = """
function early() { let x = 0; for (let i = 0; i < 1e6; i++) x = (x * 31 + i) | 0; return x }
function late() { let x = 0; for (let i = 0; i < 1e6; i++) x = (x * 37 + i) | 0; return x }
const used = () => process.cpuUsage().user;
console.log("held");
require("fs").readFileSync(0);
for (const spin of [early, late]) for (const end = used() + 300000; used() < end;) spin();
"""


def test_node_is_named_from_its_growing_map_in_other_namespaces(attach, sink):
    apart = "unshare --pid --fork --mount-proc"
    if not shutil.which("node"):
        pytest.skip("needs node")
    if run(*apart.split(), "true", status=None).returncode:
        pytest.skip("needs the privilege to make namespaces")
    inside = 'mount -t tmpfs none /tmp && cd /tmp && node --perf-basic-prof --no-turbo-inlining -e "$0"'
    finish(*attach(f"{apart} sh -c '{inside}' '{NODE}'", user={}))
    assert sink.counts()["cpu.early"] > 100 and sink.counts()["cpu.late"] > 100


def test_perf_map_is_followed_when_rewritten_and_distrusted_when_odd(attach, sink):
    shell, probe = attach("exec ./stripped" + " major" * 150)
    path = Path(f"/tmp/perf-{shell.pid}.map")

    def hear(name):
        before = sink.counts()[name]
        wait_until(lambda: sink.counts()[name] > before + 100, name)

    try:
        os.mkfifo(path)
        shell.popen.stdin.close()
        hear("cpu.stripped")
        path.unlink()
        for label, name in [(b"first", "cpu.first"), (b"a\x1b longer \xff*one", "cpu.a_longer_one")]:
            path.write_bytes(b"\0\xff" * 50000 + b"\n0 7fffffffffff " + label + b"\n")
            hear(name)
    finally:
        path.unlink(missing_ok=True)
    assert probe.stop() == 0


def test_refusals_name_the_cause_in_one_line(spawn, built):
    program = built / "earshot-cpu"
    assert "--pid" in run(program, status=2).stderr
    assert "no process" in run(program, "--pid", 2**31 - 1, status=1).stderr
    if IS_ROOT:
        refused = run(program, "--pid", spawn("sleep", 30).pid, "--ready-fd", 1, status=1, **NOBODY)
        assert not refused.stdout and len(refused.stderr.splitlines()) == 1 and "sudo" in refused.stderr


@pytest.mark.parametrize("name, cpus", [("possible", "0-127"), ("online", "0"), ("online", "")])
def test_it_samples_the_cpus_that_are_online(spawn, built, sink, name, cpus):
    """As in a virtual machine with room to grow, and in containers that renumber or hide the list."""
    if run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("needs the privilege to make namespaces")
    Path("cpus").write_text(cpus + "\n")
    last_cpu = max(os.sched_getaffinity(0))
    shell = spawn("taskset", "-c", last_cpu, "./pie", "minor", stdin=subprocess.PIPE, cwd=built, **USER)
    shell.wait_for("held")
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if USER else []
    script = f'mount --bind cpus /sys/devices/system/cpu/{name} && exec "$@"'
    argv = [*user, built / "earshot-cpu", "--pid", shell.pid, "--ready-fd", 1]
    probe = spawn("unshare", "--mount", "sh", "-c", script, "sh", *argv)
    probe.wait_for("\n")
    assert not probe.stderr
    assert Path(f"/proc/{probe.pid}/maps").read_text().count("[perf_event]") <= os.cpu_count()
    finish(shell, probe)
    assert sink.counts()["cpu.minor"] > 0
