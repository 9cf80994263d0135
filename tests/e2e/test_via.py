"""earshot run --via: through ssh, which hands its words to a shell, and through env, which like docker does not."""

import os
import pty
import random
import select
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness.leftovers import started_by_this_test
from harness.processes import run
from harness.sshd import ssh_command
from harness.waiting import wait_until

WAITS = ("sh", "-c", "echo ready; sleep 60; true")


@pytest.fixture
def ssh(prefix, tmp_path):
    return ssh_command(tmp_path, f"{prefix}/bin:/usr/bin:/bin")


@pytest.fixture(params=["ssh", "env"])
def via(request):
    return request.getfixturevalue("ssh") if request.param == "ssh" else "env"


def through(via, *rest):
    return ("earshot", "run", "--via", via, *rest)


def wait_for_all_to_end():
    wait_until(lambda: not started_by_this_test(), "the far side to end")


def test_arguments_streams_and_status_arrive_intact(via, sink):
    words = ["two words", "", "$HOME", "*", "it's", '"', "a\nb", "\\", ";", "--pid", "\udcff", "x" * 100_000]
    data = random.Random(1).randbytes(1_000_000)
    script = "printf '%s|' \"$@\"; cat; echo oops >&2; exit 42"
    done = run(*through(via, "--", "sh", "-c", script, "sh", *words), input=data, status=42)
    assert os.fsencode(done.stdout) == os.fsencode("|".join(words) + "|") + data
    assert "\noops\n" in done.stderr and sink.counts()["fs.write"]
    wait_for_all_to_end()


def test_rhythm_survives_while_nobody_reads_the_output(ssh, sink, spawn):
    script = "yes & earshot-test --rate 440 --seconds 0.5; wait"
    process = spawn(*through(ssh, "sh", "-c", script), stdout=subprocess.PIPE)
    process.wait_until(lambda: sink.counts()["test.tick"] == 220, "every tick")
    times = [
        batch.start_ns + offset
        for batch in sink.batches()
        for its in batch.runs
        if its.type == "test.tick"
        for offset, _ in its.ticks
    ]
    assert len(times) == 220 and np.allclose(np.diff(times), 1e9 / 440, atol=1000)
    process.popen.stdout.close()
    assert process.wait() == 0


def test_ctrl_c_reaches_the_far_command(via, sink, spawn):
    process = spawn(*through(via, *WAITS))
    process.wait_until(lambda: ["sleep", "60"] in started_by_this_test().values(), "sleep")
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert "sh was ended by signal 2" in process.stderr
    wait_for_all_to_end()


def test_live_process_is_heard_without_a_socket_and_left_running(ssh, sink, spawn):
    target = spawn("sh", "-c", "while :; do echo; sleep 0.01; done")
    process = spawn(*through(ssh, "--pid", target.pid))
    process.wait_until(lambda: sink.counts()["fs.write"] > 3, "its writes")
    far = [pid for pid, argv in started_by_this_test().items() if {"--far-end", "--ready-fd"} & set(argv)]
    sockets = run("ss", "-tuanp").stdout
    assert len(far) >= 3 and not [pid for pid in far if f"pid={pid}," in sockets]
    assert process.stop(signal.SIGINT) == 0
    assert target.running and "left sh" in process.stderr


@pytest.mark.parametrize("victim", ["ssh", "earshot"])
def test_dropped_link_leaves_nothing_running(ssh, sink, spawn, victim):
    process = spawn(*through(ssh, *WAITS))
    process.wait_for("ready")
    (carrier,) = (pid for pid, argv in started_by_this_test().items() if argv[:1] == ["ssh"])
    os.kill(carrier if victim == "ssh" else process.pid, signal.SIGKILL)
    if victim == "ssh":
        assert process.wait() == 1 and "the link was dropped" in process.stderr
    wait_for_all_to_end()


def test_banner_is_skipped(sink):
    done = run(*through("printf '\\nWelcome \\033[1m\\nto db1'; env", "echo", "hello"))
    assert done.stdout == "hello\n"
    assert 'login banner or other text on the link (20 bytes): "Welcome \\x1b[1m"' in done.stderr


def test_junk_in_mid_stream_ends_the_run(sink, spawn):
    os.mkfifo("junk")
    process = spawn(*through("cat junk & env", *WAITS))
    process.wait_for("ready")
    Path("junk").write_text("You have new mail.\n")
    assert process.wait() == 1 and 'junk came on the link ("You have new mail.' in process.stderr
    wait_for_all_to_end()


def test_missing_far_earshot(tmp_path):
    done = run(*through(ssh_command(tmp_path, "/nowhere"), "-o", "out.wav", "true"), status=1)
    assert "earshot was not found there" in done.stderr and not Path("out.wav").exists()


@pytest.mark.parametrize(
    "carrier, rest, status, cause",
    [
        ("yes --", ["true"], 1, "64 KiB of junk"),
        ("false", ["true"], 1, "exited with status 1 before earshot answered"),
        ("env </dev/null", ["true"], 1, "must pass on its input"),
        ("env", ["no-such-command"], 127, "command not found"),
        ("env", ["--pid", "2147483647"], 1, "there is no process 2147483647"),
    ],
)
def test_failures_name_their_cause(sink, carrier, rest, status, cause):
    assert cause in run(*through(carrier, *rest), status=status).stderr
    wait_for_all_to_end()


def test_password_prompt_and_job_control_at_a_terminal(sink, spawn):
    ours, theirs = pty.openpty()
    shell = ("setsid", "--ctty", "--wait", "bash", "--norc", "--noediting", "-i")
    spawn(*shell, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=False)

    def type_and_expect(keys, text):
        screen = bytearray()
        os.write(ours, keys.encode())
        while text.encode() not in screen:
            assert select.select([ours], [], [], 20)[0], screen
            screen.extend(os.read(ours, 4096))

    type_and_expect("earshot run --via 'echo Pass\"\"word >&2; read x </dev/tty; env' sed -u s/in/out/\n", "Password")
    type_and_expect("secret\n", "listening")
    type_and_expect("in1\n", "out1")
    type_and_expect("\x1a", "Stopped")
    type_and_expect("fg\nin2\n", "out2")
    type_and_expect("\x03", "the events went")
    type_and_expect("echo status $?; exit\n", "status 130")
    os.close(ours)
    os.close(theirs)
