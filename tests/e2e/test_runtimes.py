"""earshot run names the functions of real Pythons, JVMs and Node. $OTHER_PYTHONS and $OTHER_JAVAS list more to try."""

import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness.processes import run

PROGRAMS = Path(__file__).parent / "programs"
PYTHONS = ["/usr/bin/python3", *os.environ.get("OTHER_PYTHONS", "").split()]
JAVAS = ["java", *os.environ.get("OTHER_JAVAS", "").split()]
RUN = ("earshot", "run", "--")

pytestmark = pytest.mark.usefixtures("may_sample")


def needs(tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")


def profile(*command):
    """The run, and the time in each folded stack."""
    done = run("earshot", "run", "--osc", 0, "-o", "out.wav", "--record", "out.ear", "--", *command, timeout=60)
    stacks = Counter()
    for line in run("earshot", "export", "--format", "folded", "out.ear").stdout.splitlines():
        stack, _, weight = line.rpartition(" ")
        stacks[stack] += int(weight)
    return done, stacks


def weight(stacks, pattern):
    return sum(value for stack, value in stacks.items() if re.search(pattern, stack))


def notes(sink, name):
    return " ".join(run.note for run in sink.runs(name))


@pytest.mark.parametrize("python", PYTHONS)
def test_python_frames_are_in_order_among_native_ones_busy_or_blocked(python):
    _, stacks = profile(python, PROGRAMS / "bursts.py")
    major = weight(stacks, r"run;work;major;spin")
    through_c = weight(stacks, r"work;dumps;.*iterencode;.*(_json|encoder_).*;größe;spin")
    assert through_c / (major + through_c) == pytest.approx(0.25, abs=0.12)
    assert weight(stacks, "_PyEval_EvalFrameDefault") < 0.2 * major
    assert weight(stacks, r"bursts\.py;await_reply") > 0.4 * major


# Lines of many lengths, far apart, so that every kind of entry in the table of lines comes before the busy one.
@pytest.mark.parametrize("python", PYTHONS)
def test_python_blames_its_own_line_and_not_the_library(python, sink):
    filler = "".join(f"    x = {'1 + ' * (i % 40)}len(str({i}))\n" + "\n" * (i * 7 % 200) for i in range(60))
    head = f"import fractions\ndef slow():\n{filler}"
    Path("job.py").write_text(f"{head}    for i in range(250000): fractions.Fraction(i, 7) + 1\nslow()\n")
    run(*RUN, python, "job.py")
    assert f"job.py:{head.count(chr(10)) + 1}" in notes(sink, "cpu.slow")
    assert not any("Fraction" in name or "__new__" in name for name in sink.counts())


def test_false_python_costs_one_line(sink):
    Path("false.c").write_text(
        """char _PyRuntime[4096]; const unsigned long Py_Version = 0x03630000;
        void PyEval_EvalCode(void) { for (volatile int i = 0; i < 200000000; i++); }
        int main(void) { PyEval_EvalCode(); }"""
    )
    run("cc", "-rdynamic", "-o", "python3.99", "false.c")
    assert run(*RUN, "./python3.99").stderr.count("cannot name the Python functions of python3.99") == 1


@pytest.mark.parametrize("minor", range(9, 13))
def test_python_whose_memory_is_a_maze_of_pointers_is_still_sampled(sink, minor):
    Path("maze.c").write_text(
        f"""#include <stdlib.h>
        #include <unistd.h>
        long _PyRuntime[512]; const unsigned long Py_Version = 0x03{minor:02x}0000;
        void PyEval_EvalCode(void) {{
            for (long i = 0, pid = getpid(); i < 20000000; i++)
                _PyRuntime[i % 512] = rand() % 8 ? (long)&_PyRuntime[rand() % 256] : i % 2 ? pid : rand();
        }}
        int main(void) {{ PyEval_EvalCode(); }}"""
    )
    run("cc", "-rdynamic", "-o", "python3", "maze.c")
    assert "earshot-cpu" not in run(*RUN, "./python3").stderr
    assert sum(count for name, count in sink.counts().items() if name.startswith("cpu.") and name != "cpu.busy") > 50


@pytest.mark.parametrize("java", JAVAS)
def test_java_methods_are_named_inlined_or_interpreted(java):
    needs("javac")
    run("javac", "-d", ".", PROGRAMS / "Slow.java", timeout=60)
    done, stacks = profile("sh", "-c", f"{java} Slow; true")
    assert done.stdout == "true\n" and "Picked up" not in done.stderr
    busy = weight(stacks, r"Slow\.main;Slow\.crunch")
    assert busy > weight(stacks, r"Slow\.main") / 5
    assert weight(stacks, r"Slow\.main;Slow\.awaitReply;java\.net\.Socket.*read") > busy / 10


NODE = """
console.log(process.pid, process.title);
function mine() { return require("dependency")() }
while (process.cpuUsage().user < Number(process.argv[2])) mine();
"""


@pytest.fixture
def node_app():
    needs("node")
    Path("node_modules").mkdir()
    Path("node_modules/dependency.js").write_text(
        "module.exports = function theirs() { let x = 0; for (let i = 0; i < 1e7; i++) x = (x * 31 + i) | 0; return x }"
    )
    Path("app.js").write_text(NODE)


def assert_nothing_is_left(pid):
    assert sorted(os.listdir()) == ["app.js", "node_modules"] and not Path(f"/tmp/perf-{pid}.map").exists()


def test_node_under_a_wrapper_keeps_its_options_and_blames_its_own_code(node_app, sink, monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", "--title=kept")
    pid, title = run(*RUN, "sh", "-c", "node --no-turbo-inlining app.js 700000; true").stdout.split()
    assert title == "kept" and sink.counts()["cpu.mine"] > 200 and "cpu.theirs" not in sink.counts()
    assert "app.js:3" in notes(sink, "cpu.mine")
    assert_nothing_is_left(pid)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_node_leaves_no_files(node_app, sink, spawn, number):
    earshot = spawn(*RUN, "sh", "-c", "exec node app.js 20000000")
    earshot.wait_for(" node\n")
    earshot.popen.send_signal(number)
    assert earshot.wait() == -number
    assert_nothing_is_left(earshot.stdout.split()[0])


def test_node_that_was_already_running_costs_one_line(node_app, sink, spawn):
    node = spawn("node", "app.js", 1500000)
    node.wait_for(" node\n")
    assert run("earshot", "run", "--pid", node.pid).stderr.count("to name JavaScript functions") == 1
