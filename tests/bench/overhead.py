#!/usr/bin/python3
"""How much "earshot run" slows real programs, beside strace and perf.

Usage: overhead.py BINDIR [ROUNDS [WAY...]]

Each watched run is paired with the bare runs just before and after it, and the figure is the median of their
ratios. The server runs too, playing into a file. Only the command is timed, so starting up is not.
For the Node server it is the time for each request, as wrk sees it from outside the run.

The way "parts" gives the processor time that the server and each default probe use during the compile, and how long
the run takes to start and to end. Other work on the machine disturbs processor time much less than it does the ratios.
"""

import collections
import functools
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 1.02
SOURCES = Path(__file__).resolve().parents[2] / "src"
QUERIES = """
create table t(id integer primary key, word text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
insert into t select i, hex(i * 2654435761 % 4294967296) from n;
create index by_word on t(word);
select count(*) from t a join t b on a.word = b.word;
"""
PYTHON_JOB = """
import collections, json, pathlib
def count(path):
    return collections.Counter(word[:3] for word in path.read_text().split())
for _ in range(8):
    json.loads(json.dumps([count(path) for path in pathlib.Path("files").iterdir()]))
"""
NODE_SERVER = """
const rows = Array.from({ length: 50 }, (_, id) => ({ id, name: `row ${id}` }));
const server = require("node:http").createServer((request, response) => response.end(JSON.stringify(rows)));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.on("end", process.exit).resume();
"""
SCRIPTS = {
    "compile": f"for f in {SOURCES}/engine/[mc]*.c; do /usr/bin/gcc -O2 -D_GNU_SOURCE -I{SOURCES} -c $f -o out.o; done",
    "python": "/usr/bin/python3 job.py",
    "tar+gzip": "tar czf out.tgz files",
    "sqlite3": "rm -f out.db; sqlite3 out.db <queries.sql",
}


def ways(bindir):
    def earshot(*flags):
        return [f"{bindir}/earshot", "run", "-o", "out.wav", *flags, "--"]

    probes = {name: earshot("--probes", name) for name in ("proc", "cpu", "preload", "trace")}
    peers = {"strace": ["strace", "-f", "-c", "-o", "out.txt"], "perf": ["perf", "record", "-o", "out.perf", "--"]}
    return {"default": earshot()} | probes | {name: argv for name, argv in peers.items() if shutil.which(name)}


def prepare(folder):
    rng = random.Random(1)
    words = [rng.randbytes(4).hex() for _ in range(2000)]
    (folder / "files").mkdir()
    for n in range(200):
        (folder / "files" / str(n)).write_text(" ".join(rng.choices(words, k=2500)))
    (folder / "queries.sql").write_text(QUERIES)
    (folder / "job.py").write_text(PYTHON_JOB)
    (folder / "server.js").write_text(NODE_SERVER)


def script_seconds(workload, prefix, folder):
    script = f'set -e; start=$EPOCHREALTIME; {workload}; echo "$start $EPOCHREALTIME" >times'
    subprocess.run([*prefix, "bash", "-c", script], cwd=folder, check=True, capture_output=True, timeout=300)
    start, end = map(float, (folder / "times").read_text().replace(",", ".").split())
    return end - start


def request_seconds(prefix, folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*prefix, "node", "server.js"], cwd=folder, **pipes) as server:
        url = f"http://127.0.0.1:{int(server.stdout.readline())}/"
        # The first second is for the compiler to warm up.
        for length in ("1s", "2s"):
            report = subprocess.check_output(["wrk", "-t1", "-c16", "-d", length, url], text=True, timeout=60)
        server.communicate(timeout=300)
    return 1 / float(re.search(r"Requests/sec:\s*([\d.]+)", report)[1])


def workloads():
    """Each takes the words to put before its command and a folder, and returns its seconds."""
    found = {name: functools.partial(script_seconds, script) for name, script in SCRIPTS.items()}
    if shutil.which("node") and shutil.which("wrk"):
        return found | {"node+wrk": request_seconds}
    print("node+wrk is left out: it needs node and wrk", file=sys.stderr)
    return found


def slowdowns(prefixes, seconds, folder, rounds):
    ratios = {name: [] for name in prefixes}
    before = seconds([], folder)
    for _ in range(rounds):
        for name, prefix in prefixes.items():
            watched, after = seconds(prefix, folder), seconds([], folder)
            ratios[name].append(2 * watched / (before + after))
            before = after
    return {name: statistics.median(each) for name, each in ratios.items()}


def children_usage(parent):
    """The milliseconds of processor time, and the turns on a processor, of each child so far, by its name."""
    used = collections.Counter()
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        name = Path(f"/proc/{child}/comm").read_text().strip()
        for thread in Path(f"/proc/{child}/task").iterdir():
            run_ns, _, turns = map(int, (thread / "schedstat").read_text().split())
            used.update({f"{name}, ms": run_ns / 1e6, f"{name}, turns": turns})
    return used


def parts_of_run(prefix, folder):
    script = f'set -e; TIMEFORMAT="%R %U %S"; echo; read; {{ time {{ {SCRIPTS["compile"]}; }}; }} 2>&1; read'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    launched = time.monotonic()
    with subprocess.Popen([*prefix, "env", "LC_ALL=C", "bash", "-c", script], cwd=folder, bufsize=0, **pipes) as run:
        run.stdout.readline()
        started, before = time.monotonic(), children_usage(run.pid)
        run.stdin.write(b"\n")
        wall, user, system = map(float, run.stdout.readline().split())
        used, ended = children_usage(run.pid) - before, time.monotonic()
        run.communicate(b"\n")
    seconds = {
        "compile": user + system,
        "wall time of the compile": wall,
        "wall time to start": started - launched,
        "wall time to end": time.monotonic() - ended,
    }
    return {name: value for name, value in used.items() if name.startswith("earshot")} | {
        f"{name}, ms": 1000 * value for name, value in seconds.items()
    }


def print_parts(prefix, folder, rounds):
    runs = [parts_of_run(prefix, folder) for _ in range(rounds)]
    for name in runs[0]:
        print(f"{name:30}{statistics.median(run.get(name, 0) for run in runs):9.1f}")


def main(bindir, rounds="31", *chosen):
    all_ways = ways(Path(bindir).resolve())
    prefixes = {name: argv for name, argv in all_ways.items() if name in chosen or not chosen}
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        if "parts" in chosen or not chosen:
            print_parts(all_ways["default"], Path(folder), int(rounds))
        if not prefixes:
            return False
        print(f"{'':10}" + "".join(f"{name:>9}" for name in prefixes) + f"   (default: at most {TARGET})")
        prepare(Path(folder))
        for name, workload in workloads().items():
            ratios = slowdowns(prefixes, workload, Path(folder), int(rounds))
            print(f"{name:10}" + "".join(f"{ratio:9.3f}" for ratio in ratios.values()), flush=True)
            missed |= ratios.get("default", 1) > TARGET
    return missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
