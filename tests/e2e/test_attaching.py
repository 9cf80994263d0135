"""Which probes earshot run attaches, to a command or a live process, and what earshot doctor says of them."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness.leftovers import started_by_this_test
from harness.network import free_port
from harness.processes import run

DD = ("dd", "if=/dev/zero", "of=zeros", "bs=512", "count=1000", "status=none")
BUSY = ("sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done")
REFUSES = "#!/bin/sh\necho 'refused: ask nicely' >&2; exit 1\n"


@pytest.fixture
def copy(prefix):
    """The bin directory of an installation that the test may break."""
    return Path(shutil.copytree(prefix / "bin", "copy/bin")).resolve()


@pytest.fixture
def unshare():
    if run("unshare", "--pid", "--fork", "--mount-proc", "--net", "true", status=None).returncode:
        pytest.skip("needs the privilege to make namespaces")
    return "unshare"


def listening(stderr):
    (line,) = (line for line in stderr.splitlines() if line.startswith("earshot: listening to"))
    return set(re.findall(r"(\w+) \(", line.partition(" with ")[2]))


def test_refused_probes_leave_their_types_to_the_rest(copy, sink):
    for name in ("cpu", "trace"):
        (copy / f"earshot-{name}").write_text(REFUSES)
        (copy / f"earshot-{name}").chmod(0o755)
    done = run(copy / "earshot", "run", "--probes", "default,trace", "sh", "-c", f"{BUSY[2]}; exec {' '.join(DD)}")
    assert done.stderr.splitlines()[1:3] == ["refused: ask nicely"] * 2 and listening(done.stderr) == {"proc"}
    assert sink.counts()["fs.write"] in range(1000, 1003) and sink.counts()["cpu.busy"]


def test_samples_stand_for_busy_time(may_sample, sink):
    done = run("earshot", "run", *BUSY)
    assert listening(done.stderr) == {"proc", "cpu"}, done.stderr
    assert any(type.startswith("cpu.") for type in sink.counts()) and "cpu.busy" not in sink.counts()


@pytest.mark.parametrize("probes", ["proc,preload", "proc,trace,preload"])
def test_call_that_several_probes_see_counts_once(sink, probes, request):
    if "trace" in probes:
        request.getfixturevalue("may_trace")
    # net.connect is one that proc cannot see.
    script = f"exec 3<>/dev/udp/127.0.0.1/{sink.port}; exec {' '.join(DD)}"
    # Without $SHELL, bash would connect to the name service too.
    done = run("earshot", "run", "--probes", probes, "bash", "-c", script, env={**os.environ, "SHELL": "/bin/sh"})
    assert listening(done.stderr) == set(probes.split(",")), done.stderr
    assert sink.counts()["fs.write"] in range(1000, 1010) and sink.counts()["mem.alloc"]
    assert sink.counts()["net.connect"] == 1


def test_static_program_is_left_to_proc(sink):
    Path("static.c").write_text('#include <unistd.h>\nint main(void) { return write(1, "x", 1) != 1; }\n')
    run("cc", "-static", "-o", "static", "static.c")
    done = run("earshot", "run", "--probes", "proc,preload", "./static")
    assert "statically linked" in done.stderr and listening(done.stderr) == {"proc"}
    assert sink.counts()["fs.write"]


def test_no_probe_leaves_what_the_command_sends(sink):
    run("earshot", "run", "--probes", "none", "earshot-send", "job.done")
    assert sink.counts() == {"job.done": 1}


def test_live_process_is_heard_until_it_ends(sink, spawn):
    target = spawn("sh", "-c", f"read go; {' '.join(DD)}; read go", stdin=subprocess.PIPE, bufsize=0)
    process = spawn("earshot", "run", "--pid", target.pid)
    process.wait_for(f"listening to sh (process {target.pid})")
    target.popen.stdin.write(b"\n\n")
    assert process.wait() == 0 and target.wait() == 0
    assert sink.counts()["fs.write"] in range(1000, 1003)
    assert not started_by_this_test()


def test_process_in_other_namespaces_is_heard_and_left_running(sink, spawn, unshare):
    loop = "echo ready; while :; do echo >/mnt/x; done"
    script = f"mount -t tmpfs none /mnt && cp /bin/sh /mnt/boxed && echo $$ && exec /mnt/boxed -c '{loop}'"
    box = spawn(unshare, "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", script)
    box.wait_for("1\nready")
    (pid,) = (pid for pid, argv in started_by_this_test().items() if argv[:1] == ["/mnt/boxed"])
    process = spawn("earshot", "run", "--pid", pid)
    process.wait_until(lambda: sink.counts()["fs.write"] and any(t.startswith("cpu.") for t in sink.counts()), "events")
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 0 and box.running
    assert {batch.source.partition("/")[2] for batch in sink.batches()} == {"boxed"}
    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "flags, status, cause",
    [(["--pid", "2147483647"], 1, "no process"), (["--pid", "1", "--probes", "preload"], 2, "live process")],
)
def test_refuses_before_starting_a_server(flags, status, cause):
    assert cause in run("earshot", "run", "-o", "out.wav", *flags, status=status).stderr
    assert not os.listdir()


def findings(*command):
    done = run(*command, status=None)
    rows = (line.split(None, 2) for line in done.stdout.splitlines())
    found = {subject: (verdict, text) for verdict, subject, text in rows}
    assert done.returncode == any(verdict == "FAULT" for verdict, _ in found.values()) and not done.stderr
    return found


def test_doctor_gives_each_fault_its_remedy(copy, sink):
    (copy / "earshot-cpu").write_text(REFUSES)
    (copy / "earshot-cpu").chmod(0o755)
    (copy / "earshot-net").write_text(REFUSES)
    (copy / "earshot-net").chmod(0o755)
    found = findings(copy / "earshot", "doctor", "--listen", sink.port, "--osc", free_port())
    assert found["events"][0] == "FAULT" and "--listen" in found["events"][1]
    assert found["OSC"][0] == found["proc"][0] == "ok"
    assert found["cpu"] == ("FAULT", "refused: ask nicely") and found["net"] == ("lacks", "refused: ask nicely")
    assert not sink.datagrams() and not started_by_this_test()


def test_doctor_finds_audio_and_a_running_server(copy, audio, serve):
    (copy / "earshot-net").unlink(missing_ok=True)
    server = serve("-o", "out.wav")
    found = findings(copy / "earshot", "doctor", "--listen", server.address, "--osc", server.osc)
    assert re.match(r"(JACK|PipeWire) runs", found["audio"][1])
    assert found["events"][0] == found["OSC"][0] == found["server"][0] == "ok"
    assert "took 0" not in found["otlp"][1]
