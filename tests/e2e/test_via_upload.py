"""earshot run --via, to a far end that has no earshot.

The installed programs stand in for the static ones, which tests/ship.sh builds and sends to a bare root.
"""

import os
import random
import shutil
import signal
import stat
from pathlib import Path

import pytest
from harness.leftovers import started_by_this_test
from harness.processes import run
from harness.sshd import ssh_command
from harness.waiting import wait_until

TOOLS = "sh env uname mktemp head wc chmod mkdir rm cat sleep".split()
WAITS = ("sh", "-c", "echo ready; sleep 60; true")


class Far:
    """A PATH with no earshot, a TMPDIR, and a copy of earshot that has programs to send."""

    def __init__(self, prefix, root):
        self.root, self.bin, self.tmp = root, root / "far", root / "far tmp"
        bundle = root / "near/lib/earshot/static" / os.uname().machine
        for folder in self.bin, self.tmp, bundle, root / "near/bin":
            folder.mkdir(parents=True)
        for tool in TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        for name in "earshot", "earshot-proc", "earshot-log":
            (bundle / name).symlink_to(prefix / "bin" / name)
        (root / "near/share").symlink_to(prefix / "share")
        (root / "tmp").symlink_to(self.tmp)
        self.earshot = shutil.copy(prefix / "bin/earshot", root / "near/bin")
        self.env = f"env PATH={self.bin} TMPDIR='{self.tmp}'"

    def ssh(self):
        return f"{ssh_command(self.root, self.bin)} env TMPDIR={self.root}/tmp"

    def replace(self, tool, script):
        (self.bin / tool).unlink()
        (self.bin / tool).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / tool).chmod(0o755)

    def through(self, via, *rest):
        return (self.earshot, "run", "--probes", "proc", "--via", via, *rest)

    def wait_until_clean(self):
        wait_until(lambda: not started_by_this_test() and not os.listdir(self.tmp), "the far side to tidy up")


@pytest.fixture
def far(prefix, tmp_path, sink):
    return Far(prefix, tmp_path)


@pytest.mark.parametrize("way", ["ssh", "env"])
def test_one_connection_carries_probes_streams_and_status(far, sink, way):
    data = random.Random(1).randbytes(300_000)
    via = "echo >>connections; " + (far.ssh() if way == "ssh" else far.env)
    done = run(*far.through(via, "sh", "-c", "cat; exit 42"), input=data, status=42)
    assert os.fsencode(done.stdout) == data and sink.counts()["fs.write"]
    assert "sending the static probes" in done.stderr and "banner" not in done.stderr
    assert Path("connections").read_text() == "\n" and not os.listdir(far.tmp)


@pytest.mark.parametrize("end", ["ctrl-c", "ssh", "earshot"])
def test_files_are_private_and_removed_however_it_ends(far, spawn, end):
    process = spawn(*far.through(far.ssh(), *WAITS))
    process.wait_for("ready")
    (folder,) = far.tmp.iterdir()
    assert {path.name for path in folder.glob("e*")} == {"earshot", "earshot-proc"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())} == {0o700}
    running = started_by_this_test()
    assert [argv for argv in running.values() if argv and argv[0].startswith(f"{folder}/")]
    if end == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        (carrier,) = (pid for pid, argv in running.items() if argv[:1] == ["ssh"])
        os.kill(carrier if end == "ssh" else process.pid, signal.SIGKILL)
    far.wait_until_clean()


def test_ctrl_c_in_mid_transfer_leaves_nothing(far, spawn):
    stalls = f'[ -n "$3" ] || {{ echo stalled >&2; exec cat >/dev/null; }}; exec {shutil.which("head")} "$@"'
    far.replace("head", stalls)
    process = spawn(*far.through(far.env, *WAITS))
    process.wait_for("stalled")
    assert os.listdir(far.tmp) and process.stop(signal.SIGINT) == -signal.SIGINT
    far.wait_until_clean()


def test_the_command_keeps_its_umask(far):
    assert run(*far.through(f"umask 027; {far.env}", "sh", "-c", "umask")).stdout == "0027\n"


@pytest.mark.parametrize("has_shell", [True, False])
def test_an_installed_earshot_is_preferred(far, prefix, has_shell):
    (far.bin / "earshot").symlink_to(prefix / "bin/earshot")
    if not has_shell:
        (far.bin / "sh").unlink()
    done = run(*far.through(far.env, "cat"), input="hello")
    assert done.stdout == "hello" and "sending" not in done.stderr
    assert ("connecting again" not in done.stderr) == has_shell


def test_a_forced_command_still_works(far):
    assert run(*far.through("earshot run --far-end #", "cat"), input="hello").stdout == "hello"


@pytest.mark.parametrize(
    "tool, script, cause",
    [
        ("uname", '[ "$1" = -s ] && echo Linux || echo vax', "no static programs here for its processor, vax"),
        ("uname", "echo Darwin", "need Linux, and that host runs Darwin"),
        ("uname", '[ "$1" = -s ] && echo Linux || echo ../..', "spoke out of turn"),
        ("chmod", "true", "read-only, noexec or full"),
        ("wc", "echo 1", "did not arrive whole"),
        ("mktemp", None, 'nor "mktemp"'),
    ],
)
def test_failures_name_their_cause(far, tool, script, cause):
    if script:
        far.replace(tool, script)
    else:
        (far.bin / tool).unlink()
    assert cause in run(*far.through(far.env, "cat"), status=1).stderr
    far.wait_until_clean()
