"""libearshot as a user gets it: installed, and found through pkg-config."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness.audio import RATE, onsets
from harness.network import Sink
from harness.processes import run

STRICT = ["-O2", "-Wall", "-Wextra", "-Wconversion", "-Wpedantic", "-Werror"]


@pytest.fixture
def build(prefix, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"))

    def compile_app(compiler, source, *flags):
        found = run("pkg-config", "--cflags", "--libs", "earshot").stdout.split()
        run(compiler, *STRICT, *flags, source, *found, "-o", "app")
        return "./app"

    return compile_app


@pytest.fixture
def lifecycle(build):
    return build("cc", Path(__file__).parent / "programs/lifecycle.c", "-pthread")


def say_line(process):
    os.write(process.popen.stdin.fileno(), b"\n")


@pytest.mark.parametrize(
    "compiler, name, flags",
    [
        ("cc", "app.c", ["-std=c99"]),
        ("cc", "app.c", ["-DEARSHOT_NO_INLINE"]),
        ("c++", "app.cc", ["-std=c++11", "-Wold-style-cast"]),
    ],
)
def test_the_manual_s_example_is_heard(prefix, build, sink, compiler, name, flags):
    manual = (prefix / "share/man/man3/earshot.3").read_text()
    Path(name).write_text(re.search(r"^#include.*?^}\n", manual, re.M | re.S)[0])
    run(build(compiler, name, *flags))
    sink.wait_for_goodbye()
    assert sink.counts() == {"db.query": 1}
    assert {batch.source for batch in sink.batches()} == {f"{socket.gethostname()}/app"}


def test_it_exports_only_its_own_names_and_needs_only_libc(prefix):
    library = prefix / "lib/libearshot.so"
    names = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    first = [f"earshot_{name}" for name in ("close", "emit", "open", "register", "tallies")]
    second = ("emit_duration", "emit_share", "emit_size", "log2_corrections", "register_detail")
    assert set(names) == {*first, "EARSHOT_0.2", *(f"earshot_{name}@@EARSHOT_0.2" for name in second)}
    dynamic = run("readelf", "-d", library).stdout
    assert "soname: [libearshot.so.0]" in dynamic
    assert set(re.findall(r"Shared library: \[lib(\w+)", dynamic)) <= {"c"}


def test_it_can_be_loaded_at_run_time(prefix, sink):
    script = """if True:
        import ctypes, sys
        library = ctypes.CDLL(sys.argv[1])
        assert library.earshot_open(None, b"script") == 0
        library.earshot_emit(library.earshot_register(b"loaded"), ctypes.c_float(1))
    """
    run(sys.executable, "-c", script, prefix / "lib/libearshot.so.0")
    sink.wait_for_goodbye()
    assert sink.counts() == {"loaded": 1}


def test_forks_beside_a_busy_thread_neither_lose_nor_repeat_events(lifecycle, sink):
    n_busy = int(run(lifecycle, "fork").stdout)
    assert sink.counts() == {"parent": 100_000, "child": 50_000, "busy": n_busy, "last": 21}
    assert len({batch.sender for batch in sink.batches() if batch.goodbye}) == 21


@pytest.mark.parametrize("ending", ["return", "pthread_exit"])
def test_it_sleeps_wakes_and_ends_with_the_program(lifecycle, sink, spawn, ending):
    app = spawn(lifecycle, ending, stdin=subprocess.PIPE)
    app.wait_until(lambda: len(sink.batches()) >= 2, "a second heartbeat")
    statuses = [path.read_text() for path in Path(f"/proc/{app.pid}/task").glob("*/status")]
    (status,) = [status for status in statuses if "Name:\tearshot\n" in status]
    assert int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", status)[1]) < 30

    say_line(app)
    app.wait_until(lambda: sink.counts()["line"], "sending the event")
    (woken,) = [batch for batch in sink.batches() if batch.runs]
    assert woken.span_ns == 45_000_000

    app.popen.stdin.close()
    assert app.wait() == 0
    assert sink.counts() == {"line": 1, "last": 1}
    assert sink.batches()[-1].goodbye


@pytest.mark.parametrize("audio", ["jackd"], indirect=True)
@pytest.mark.parametrize("flush_ms", ["5", ""])
def test_rhythm_is_true_to_the_frame_at_any_flush_interval(build, audio, serve, spawn, flush_ms):
    rhythm = build("cc", Path(__file__).parent / "programs/rhythm.c")
    server = serve("--delay", 100)
    app = spawn("env", f"EARSHOT_FLUSH_MS={flush_ms}", rhythm)
    server.settle(played=2)
    # The recording may begin in the middle of a click.
    heard = np.diff(onsets(audio.record(["earshot:geiger_L"], 1, spoiled=server.missed)[:, 0])[1:])
    assert len(heard) >= 6

    before, after = np.array(re.findall(r"(\d+) (\d+)\n", app.stderr), dtype=float).T * RATE / 1e9
    least, most = np.floor(before[1:] - after[:-1]) - 1, np.ceil(after[1:] - before[:-1]) + 1
    windows = (slice(first, first + len(heard)) for first in range(len(least) - len(heard) + 1))
    assert any(((least[at] <= heard) & (heard <= most[at])).all() for at in windows), (heard, least, most)


def test_the_server_refuses_a_bad_flush_interval():
    refusal = run("env", "EARSHOT_FLUSH_MS=fast", "earshot", "serve", "-o", "out.wav", status=2)
    assert "EARSHOT_FLUSH_MS must be a whole number from 1 to 50" in refusal.stderr


def test_it_runs_without_a_server_and_outlives_a_restart(lifecycle, port, spawn):
    assert run(lifecycle, "return", input="\n" * 1000).stderr == ""
    app = spawn(lifecycle, "return", stdin=subprocess.PIPE)
    for _ in range(2):
        say_line(app)
        with Sink(port) as server:
            app.wait_until(lambda: say_line(app) or server.counts()["line"], "being heard")


def test_a_fork_in_the_middle_of_opening_leaves_the_lock_held(build, sink):
    run(build("cc", Path(__file__).parent / "programs/inner_fork.c"))
    assert sink.counts() == {"parent": 1, "child": 1}


def test_only_a_crash_is_a_loss(build, prefix, serve, spawn):
    app = build("cc", Path(__file__).parent / "programs/endings.c")
    server = serve("-o", "out.wav")
    starters = {
        "alone": [],
        "preload": ["env", f"LD_PRELOAD={prefix}/lib/earshot/libearshot-preload.so"],
        "run": ["earshot", "run", "--probes", "proc"],
    }

    def start(starter, ending):
        os.symlink(app, f"{starter}-{ending}")
        return spawn(*starters[starter], f"./{starter}-{ending}", ending)

    def programs(rows, type):
        return {row["source"].partition("/")[2] for row in rows if row["type"] == type}

    flushed = [("alone", "quick_exit"), ("preload", "_exit"), ("preload", "exec"), ("preload", "failed_exec")]
    orderly = [start(*case) for case in [*flushed, ("run", "_exit"), ("run", "exec")]]
    assert [process.wait() for process in orderly] == [0] * len(orderly)
    # These fall silent later, so once they are missed the others would have been.
    assert [process.wait() for process in [start(starter, "crash") for starter in starters]] == [-9] * 3
    crashed = {f"{starter}-crash" for starter in starters}
    lost = "earshot.source.lost"
    server.process.wait_until(lambda: programs(server.stats()["cogs"], lost) >= crashed, "missing the crashed")
    cogs = server.stats()["cogs"]
    assert programs(cogs, lost) == crashed
    assert programs(cogs, "last") >= {"-".join(case) for case in flushed}
