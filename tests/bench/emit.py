#!/usr/bin/python3 -B
"""emit.py BINDIR: what libearshot costs a program, beside an LTTng-UST tracepoint. CC picks the compiler."""

import contextlib
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import emit_lttng
from harness.network import Sink
from harness.processes import Process, run

HERE = Path(__file__).resolve().parent
RATE = 10_000
WHOLE_PERCENT = {RATE // 10: 0.35, RATE: 0.3}
STEADY_RUNS = 2
IDLE_S = 4.5  # five heartbeats
verdicts = []


def result(what, beside, measured, target, is_met):
    verdicts.append(is_met)
    print("RESULT", what, beside, measured, target, "met" if is_met else "MISSED", sep="\t")


def build(name, source, packages, *flags):
    found = run("pkg-config", "--cflags", "--libs", *packages).stdout.split() if packages else []
    includes = [f"-I{HERE}", f"-I{HERE.parents[1] / 'src'}"]
    run(os.environ.get("CC", "cc"), "-O2", "-D_GNU_SOURCE", *includes, HERE / source, *flags, *found, "-o", name)


def processor_ns(*pids):
    """Of every thread. The times in /proc/PID/stat are too coarse."""
    paths = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in paths)


class Bench:
    def __init__(self, why_no_lttng):
        self._why_no_lttng = why_no_lttng
        self._has_lttng = not why_no_lttng
        self._consumer_ns = None
        packages, flags = (["lttng-ust"], ["-DWITH_LTTNG"]) if self._has_lttng else ([], [])
        build("loops", "emit_loops.c", ["earshot", *packages], "-pthread", "-lm", *flags)

    def _loops(self, *words):
        """The figures that it prints. Every event must have arrived, or been recorded."""
        recording = emit_lttng.Recording() if self._has_lttng else None
        with Sink() as sink:
            output = run("./loops", *words, env=os.environ | {"EARSHOT_SERVER": sink.address}, timeout=120).stdout
            sink.wait_for_goodbye()
            runs = sink.runs()
        figures = {name: float(value) for name, value in (line.split("\t") for line in output.splitlines())}
        figures["ticks"] = sum(len(each.ticks) for each in runs)
        if (n_arrived := sum(each.count for each in runs)) != figures["emitted"]:
            sys.exit(f"{n_arrived} of {figures['emitted']:.0f} events arrived")
        if recording:
            recording.finish(figures["traced"])
        return figures

    def _compare(self, what, ns, times, way="emit"):
        beside, target = "an LTTng-UST tracepoint", f"{times} times cheaper"
        if self._has_lttng:
            ratio = ns["tracepoint"] / ns[way]
            measured = f"{ns[way]:.2f} ns against {ns['tracepoint']:.1f}: {ratio:.1f} times cheaper"
            result(what, beside, measured, target, ratio >= times)
        else:
            print("RESULT", what, beside, self._why_no_lttng, target, "skipped", sep="\t")

    def hot(self):
        ns = self._loops("hot")
        if self._has_lttng:
            # It works only when a buffer fills, which a paced run is too short to show.
            self._consumer_ns = processor_ns(*emit_lttng.consumer_pids()) / ns["traced"]
        what, ratio = "`earshot_emit` in a hot loop", ns["emit"] / ns["stripped"]
        others = "counter", "one quality", "ten cogs", "call", "clock"
        print("hot:", ", ".join(f"{way} {ns[way]:.2f} ns" for way in others))
        self._compare(what, ns, 75)
        measured = f"{ns['emit']:.2f} ns against {ns['stripped']:.2f}: {ratio:.2f} times"
        result(what, "the stripped loop", measured, "within 1.25 times", ratio <= 1.25)
        self._compare("`earshot_emit_duration` with a detail", ns, 50, "duration")
        ratio = ns["duration"] / ns["emit"]
        measured = f"{ns['duration']:.2f} ns against {ns['emit']:.2f}: {ratio:.2f} times"
        result("`earshot_emit_duration` with a detail", "`earshot_emit`", measured, "under 2 times", ratio < 2)

    def threads(self):
        ns = self._loops("threads")
        ratio = ns["two"] / ns["one"]
        print(f"threads: two bare counters take {ns['two counters'] / ns['one counter']:.2f} times as long as one")
        measured = f"{ns['two']:.2f} ns against {ns['one']:.2f}: {ratio:.2f} times; all {ns['emitted']:,.0f} arrived"
        result("`earshot_emit` from two threads at once", "one thread", measured, "within 10%, exact counts",
               ratio <= 1.1)

    def paced(self, manner):
        ns = self._loops(manner, RATE)
        print(f"{manner}: one clock read {ns['clock']:.1f} ns, two {ns['two clocks']:.1f}")
        if ns["ticks"] != ns["emitted"]:
            sys.exit(f"only {ns['ticks']} of {ns['emitted']:.0f} events carried a time")
        self._compare(f"`earshot_emit` at {RATE:,} a second, {manner} between", ns, 2)
        return ns

    def whole_process(self, caller_ns):
        """In percent of a core. A call is taken to cost the same at both rates."""
        shares = {}
        for rate, target in WHOLE_PERCENT.items():
            sender_ns = min(self._loops("steady", rate)["sender"] for _ in range(STEADY_RUNS))
            calls, sender = caller_ns["emit"] * rate / 1e7, sender_ns * rate / 1e7
            shares[rate] = calls + sender
            measured = f"{shares[rate]:.3f}% of a core: {calls:.3f} in the calls, {sender:.3f} in the sender thread"
            is_met = shares[rate] <= target
            result(f"the whole process at {rate:,} a second", "", measured, f"at most {target}%", is_met)
        what, beside, target = f"the whole process at {RATE:,} a second", "LTTng with its consumer", "within 1.5 times"
        if self._has_lttng:
            calls, consumer = caller_ns["tracepoint"] * RATE / 1e7, self._consumer_ns * RATE / 1e7
            ratio = shares[RATE] / (calls + consumer)
            measured = f"{shares[RATE]:.3f}% against {calls:.3f} + {consumer:.3f}: {ratio:.2f} times"
            result(what, beside, measured, target, ratio <= 1.5)
        else:
            print("RESULT", what, beside, self._why_no_lttng, target, "skipped", sep="\t")


def resident_kib(process):
    return int(re.search(r"Rss:\s*(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text())[1])


def idle():
    build("bare", "emit_idle.c", [], "-DBARE")
    build("idle", "emit_idle.c", ["earshot"])
    with contextlib.ExitStack() as stack:
        sink = stack.enter_context(Sink())
        environment = os.environ | {"EARSHOT_SERVER": sink.address}
        commands = ("./bare", 10), ("./idle", 10), ("./idle", 100)
        bare, *programs = (stack.enter_context(Process(*command, env=environment)) for command in commands)
        for program in bare, *programs:
            program.wait_for("idle")
        before_ns = [processor_ns(program.pid) for program in programs]
        time.sleep(IDLE_S)
        shares = [(processor_ns(program.pid) - ns) / 1e9 / IDLE_S for program, ns in zip(programs, before_ns)]
        added_kib = [resident_kib(program) - resident_kib(bare) for program in programs]
        if sink.counts().total() != 220_000:
            sys.exit(f"{sink.counts().total()} of 220,000 events arrived")
    print(f"idle with 100 cogs: {shares[1]:.3%} of a core, {added_kib[1]} KiB more")
    measured = f"{shares[0]:.3%} of a core, {added_kib[0]} KiB more"
    is_met = max(shares) < 0.001 and max(added_kib) < 1024
    result("an idle instrumented program", "the same without the library", measured, "under 0.1% and 1 MiB", is_met)


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.environ.pop("EARSHOT_FLUSH_MS", None)
    why_no_lttng = emit_lttng.isolate()
    libraries = Path(sys.argv[1]).resolve().parent / "lib"
    os.environ.update(PKG_CONFIG_PATH=str(libraries / "pkgconfig"), LD_LIBRARY_PATH=str(libraries))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        with contextlib.nullcontext() if why_no_lttng else emit_lttng.session_daemon():
            bench = Bench(why_no_lttng)
            bench.hot()
            bench.threads()
            bench.paced("busy")
            bench.whole_process(bench.paced("sleeping"))
        idle()
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
