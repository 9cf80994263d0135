"""earshot demo."""

import os
import re
import signal

import numpy as np
from harness.audio import read_wav
from harness.leftovers import started_by_this_test
from harness.processes import run

TO_FILE = ("earshot", "demo", "--osc", "0", "-o", "demo.wav")


def test_lists_its_scenes_and_refuses_others():
    assert run("earshot", "demo", "--list").stdout.startswith("pipeline ")
    assert re.search('unknown scene "opera".*pipeline', run("earshot", "demo", "opera", status=2).stderr)


def test_narrates_a_workload_into_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = run(*TO_FILE, "--seconds", 2)
    times = [float(line.split()[0]) for line in done.stdout.splitlines()]
    assert len(times) == 8 and times == sorted(times)
    assert "actor.message" in done.stderr and "fs.write" in done.stderr
    sound, rate = read_wav("demo.wav")
    assert len(sound) >= 2 * rate and 0.01 < np.abs(sound).max() < 1
    assert os.listdir() == ["demo.wav"]


def test_each_reported_write_is_a_real_one(sink):
    run("strace", "-f", "-qq", "-e", "trace=pwrite64", "-o", "calls", "earshot", "demo", "--seconds", 1)
    with open("calls") as calls:
        assert sink.counts()["fs.write"] == calls.read().count("pwrite64(") > 0


def test_interrupt_leaves_only_a_whole_file(spawn, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    process = spawn(*TO_FILE)
    process.wait_for("actor.message")
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert not started_by_this_test() and os.listdir() == ["demo.wav"]
    assert read_wav("demo.wav")[1] == 48000
