#!/usr/bin/python3
"""How much "earshot run" slows real programs, beside strace and perf.

Usage: overhead.py BINDIR [ROUNDS [WAY...]]

Each watched run is paired with the bare runs just before and after it, and the figure is the median of their
ratios. The server runs too, playing into a file. Only the command is timed, so starting up is not.
"""

import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET = 1.03
SOURCES = Path(__file__).resolve().parents[2] / "src"
QUERIES = """
create table t(id integer primary key, word text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
insert into t select i, hex(i * 2654435761 % 4294967296) from n;
create index by_word on t(word);
select count(*) from t a join t b on a.word = b.word;
"""
WORKLOADS = {
    "compile": f"for f in {SOURCES}/engine/[mc]*.c; do /usr/bin/gcc -O2 -D_GNU_SOURCE -I{SOURCES} -c $f -o out.o; done",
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


def seconds(prefix, workload, folder):
    script = f'set -e; start=$EPOCHREALTIME; {workload}; echo "$start $EPOCHREALTIME" >times'
    subprocess.run([*prefix, "bash", "-c", script], cwd=folder, check=True, capture_output=True, timeout=300)
    start, end = map(float, (folder / "times").read_text().replace(",", ".").split())
    return end - start


def slowdowns(prefixes, workload, folder, rounds):
    ratios = {name: [] for name in prefixes}
    before = seconds([], workload, folder)
    for _ in range(rounds):
        for name, prefix in prefixes.items():
            watched, after = seconds(prefix, workload, folder), seconds([], workload, folder)
            ratios[name].append(2 * watched / (before + after))
            before = after
    return {name: statistics.median(each) for name, each in ratios.items()}


def main(bindir, rounds="31", *chosen):
    prefixes = {name: argv for name, argv in ways(Path(bindir).resolve()).items() if name in chosen or not chosen}
    missed = False
    print(f"{'':10}" + "".join(f"{name:>9}" for name in prefixes) + f"   (default: at most {TARGET})")
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder))
        for name, workload in WORKLOADS.items():
            ratios = slowdowns(prefixes, workload, Path(folder), int(rounds))
            print(f"{name:10}" + "".join(f"{ratio:9.3f}" for ratio in ratios.values()), flush=True)
            missed |= ratios.get("default", 1) > TARGET
    return missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
