"""earshot run: the command cannot tell that it is being heard, and nothing is left behind."""

import os
import pty
import re
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness.audio import read_wav
from harness.leftovers import started_by_this_test
from harness.processes import run
from harness.waiting import wait_until

RUN = ("earshot", "run", "--")
TO_FILE = ("earshot", "run", "--osc", "0", "-o", "out.wav")
NO_STACKS = ("--probes", "proc")

# Real-time signals queue, so one that came twice would be printed twice.
PRINTS_SIGNALS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print("ready", flush=True)
while (number := signal.sigwait(signal.valid_signals())) != signal.SIGRTMAX:
    print(int(number), flush=True)
"""


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def test_input_output_and_status_pass_through(sink):
    done = run(*RUN, "sh", "-c", "cat; echo oops >&2; exit 42", input=b"a\0\xff\n", status=42)
    assert os.fsencode(done.stdout) == b"a\0\xff\n"
    before, _, after = done.stderr.partition("\noops\n")
    assert before.splitlines()[-1].startswith("earshot: listening to sh with proc")
    epilogue = after.splitlines()
    assert re.match(r"earshot: sh exited with status 42 after \d", epilogue[0])


def test_options_after_the_command_are_its_own(sink):
    assert run("earshot", "run", "echo", "-o", "--help").stdout == "-o --help\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE])
def test_death_by_signal_passes_through(sink, number):
    run(*RUN, "sh", "-c", f"ulimit -c 0; kill -{int(number)} $$", status=-number)


@pytest.mark.parametrize(
    "command, status, cause",
    [("no-such-command", 127, "command not found"), ("./plain", 126, "Permission denied")],
)
def test_command_that_cannot_run(sink, command, status, cause):
    Path("plain").touch()
    assert run(*RUN, command, status=status).stderr.splitlines()[-1] == f'earshot: cannot run "{command}": {cause}'


@pytest.mark.parametrize("command", ["no-such-command", "./no-such-command", ""])
def test_mistyped_command_spares_an_earlier_recording(command):
    Path("out.wav").write_text("precious")
    run(*TO_FILE, command, status=127)
    assert Path("out.wav").read_bytes() == b"precious"


def test_empty_entry_in_path_is_the_current_directory(sink, monkeypatch):
    Path("only-here").write_text("echo found\n")
    Path("only-here").chmod(0o755)
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":")
    assert run(*RUN, "only-here").stdout == "found\n"


@pytest.mark.parametrize(
    "command", [("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"), ("ls", "/proc/self/fd")], ids=["signals", "fds"]
)
def test_command_inherits_what_run_did(command):
    def unusual_start():
        for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.dup2(1, 7)
        os.close(0)

    options = {"preexec_fn": unusual_start, "close_fds": False}
    assert run(*TO_FILE, *command, **options).stdout == run(*command, **options).stdout


def test_closing_a_pipe_is_seen_at_its_other_end(sink, spawn):
    process = spawn(*RUN, "sh", "-c", "exec sleep 60 >&-", stdout=subprocess.PIPE)
    assert select.select([process.popen.stdout], [], [], 30)[0]
    assert process.popen.stdout.read() == b"" and process.running


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(sink, spawn, send):
    process = spawn(*RUN, sys.executable, "-c", PRINTS_SIGNALS)
    process.wait_for("ready")
    numbers = [signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGTERM, signal.SIGWINCH, signal.SIGRTMIN]
    for number in numbers:
        send(process.pid, number)
        process.wait_for(f"\n{int(number)}\n")
    assert process.stop(signal.SIGRTMAX) == 0
    assert process.stdout.split()[1:] == [str(int(number)) for number in numbers]


def test_job_control_at_a_terminal(spawn):
    ours, theirs = pty.openpty()
    shell = ("setsid", "--ctty", "--wait", "bash", "--norc", "--noediting", "-i")
    spawn(*shell, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=False)

    def type_and_expect(keys, text):
        screen = bytearray()

        def shown():
            if select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 4096))
            return text.encode() in screen

        os.write(ours, keys.encode())
        wait_until(shown, text)

    def states():
        return {state(pid) for pid, argv in started_by_this_test().items() if argv[:1] == ["sed"]}

    type_and_expect(" ".join(TO_FILE) + " sed s/in/out/\nin1\n", "out1")
    type_and_expect("\x1a", "Stopped")
    assert states() == {"T"}
    type_and_expect("fg\nin2\n", "out2")
    type_and_expect("\x03", "wrote out.wav")
    type_and_expect("echo status $?; exit\n", "status 130")
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    "send, number",
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGHUP), (os.kill, signal.SIGKILL)],
)
def test_nothing_is_left_behind(spawn, send, number):
    process = spawn(*TO_FILE, "sh", "-c", "echo ready; exec sleep 60")
    process.wait_for("ready")
    assert any("serve" in argv for argv in started_by_this_test().values())
    send(process.pid, number)
    assert process.wait() == -number
    if number == signal.SIGKILL:
        wait_until(lambda: not started_by_this_test(), "the others to notice")
    assert not started_by_this_test()
    assert read_wav("out.wav")[1] == 48000


def test_hears_the_whole_of_a_short_command(sink):
    run(*RUN, "dd", "if=/dev/zero", "of=zeros", "bs=512", "count=1000", "status=none")
    assert sink.counts()["fs.write"] in range(1000, 1003)
    assert {batch.source.partition("/")[2] for batch in sink.batches()} == {"dd"}


def test_writes_the_sound_and_sums_up():
    twice = "earshot-send job.done; earshot-send job.done"
    done = run(*TO_FILE, *NO_STACKS, "--map", "job.*=bagpipes", "sh", "-c", twice)
    assert re.search(r"\b2 +job\.done +bagpipes", done.stderr)
    assert done.stderr.endswith("earshot: wrote out.wav\n")
    assert np.abs(read_wav("out.wav")[0]).max() > 0.01


def test_rules_reach_the_sound():
    run(*TO_FILE, "--map", "*=none", "earshot-send", "job.done")
    assert not read_wav("out.wav")[0].any()


def test_sums_up_only_what_a_given_server_heard_meanwhile(serve):
    server = serve("-o", "server.wav")
    run("earshot-send", input="job.done\njob.done\njob.old\n")
    server.settle(received=3)
    given = ("--server", server.address, "--osc", server.osc)
    done = run("earshot", "run", *given, *NO_STACKS, "earshot-send", "job.done")
    assert re.search(r"\b1 +job\.done", done.stderr) and "job.old" not in done.stderr
    assert server.process.running


def test_closing_table_merges_sources_and_stays_short():
    twice = "for s in a b; do yes job.done | head -n 5000 | earshot-send --source $s; done"
    lines = run(*TO_FILE, *NO_STACKS, "sh", "-c", f"{twice}; seq -f job.%g 30 | earshot-send").stderr
    assert re.search(r"\b10000 +job\.done", lines) and re.search(r"and \d+ more", lines)
    assert len(lines.splitlines()) < 20


def test_status_survives_the_death_of_the_server(spawn):
    process = spawn(*TO_FILE, "sh", "-c", "echo ready; cat; exit 7", stdin=subprocess.PIPE)
    process.wait_for("ready")
    (server,) = (pid for pid, argv in started_by_this_test().items() if "serve" in argv)
    os.kill(server, signal.SIGKILL)
    process.popen.stdin.close()
    assert process.wait() == 7
    assert "WAV file is incomplete" in process.stderr and "wrote" not in process.stderr


def test_says_when_nothing_listens(port):
    assert f"nothing listens at 127.0.0.1:{port} ($EARSHOT_SERVER)" in run(*RUN, "true").stderr


@pytest.mark.parametrize(
    "flags, status, cause",
    [
        (["--map", "a=kazoo", "-o", "x.wav"], 2, "geiger"),
        (["--preset", "two\nlines"], 1, "two\\x0alines"),
        (["--preset", "/dev/stdin", "-o", "x.wav"], 2, "--preset needs a file of its own"),
        (["-o", "/dev/stdout"], 2, "-o needs a file of its own"),
        (["--preset", "absent", "-o", "x.wav"], 1, "absent"),
        (["--osc", "0", "-o", "absent/x.wav"], 1, "absent/x.wav"),
        (["--map", "kazoo"], 2, "PATTERN=EFFECT"),
        (["--server", "1:2:x/"], 2, "--server"),
        (["--probes", "proc,kazoo"], 2, '"kazoo"'),
        (["--pid", "1"], 2, "not both"),
        (["--via", " "], 2, "--via needs a command"),
        (["--server", "9", "-o", "x.wav"], 2, "--server"),
    ],
)
def test_refuses_before_running_anything(flags, status, cause):
    (message,) = run("earshot", "run", *flags, "touch", "ran", status=status).stderr.splitlines()
    assert cause in message
    assert not os.listdir()


def test_moved_installation_uses_its_own_programs(prefix, sink):
    moved = Path(shutil.copytree(prefix, "moved", symlinks=True)).resolve()
    for program, arguments in (("bin/earshot-proc", ["run", "true"]), ("libexec/earshot/pipeline", ["demo"])):
        (moved / program).write_text("#!/bin/sh\necho I have moved >&2\n")
        assert "I have moved" in run(moved / "bin/earshot", *arguments).stderr


def test_a_probe_joins_at_the_address_that_it_prints(spawn):
    session = spawn("earshot", "run", "-o", "out.wav", "--osc", 0, "--probes", "none", "cat", stdin=subprocess.PIPE)
    session.wait_for("listening to")
    address = re.search(r"--server (\S+)", session.stderr)[1]
    assert run("earshot-send", "--server", address, "from.beside").stderr == ""
    session.popen.stdin.close()
    assert session.wait() == 0 and "from.beside" in session.stderr
