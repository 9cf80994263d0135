"""Stacks from a datagram to a recording, and from there through earshot export to other people's readers."""

import base64
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest
from harness import stacks, wire
from harness.processes import run
from harness.stacks import Sample

PEER = "127.0.0.1:5432"
WORK = [
    Sample(["main", "query"], 1000, 3000, "network", PEER),
    Sample(["main", "resize"], 0, 600),
    Sample(["main", "resize"], 600, 400),
    Sample(["worker"], 0, 4000, "idle", tid=8),
]
FOLDED = {"shop;main;resize": 1_000_000, f"shop;main;query;[network {PEER}]": 3_000_000}
ODD = 'a;b\n\x1b[2J"\\\udcff\0 12'


@pytest.fixture
def record(serve):
    def record(*packs, events=True):
        server = serve("-o", "live.wav", "--record", "take.ear")
        runs = [wire.Run("db.query", 3, note=ODD)] if events else []
        server.send(wire.encode(wire.Batch(runs)))
        for n, pack in enumerate(packs, 1):
            server.send(stacks.encode(wire.Batch(sequence=n), pack))
        server.send(b"bad")
        assert server.settle(invalid=1)["invalid"] == 1
        server.ctl("keep", "kept.ear")
        assert server.process.stop() == 0

    return record


def export(format, *flags, path="take.ear"):
    with open(f"out.{format}", "wb") as out:
        run("earshot", "export", path, "--format", format, *flags, stdout=out)
    return Path(f"out.{format}")


def folded(*flags, **options):
    lines = export("folded", *flags, **options).read_text().splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def node_file(name):
    found = shutil.which("node") and run("node", "-p", "require.resolve(process.argv[1])", name, status=None).stdout
    if not found:
        pytest.skip(f"needs node, and {name} in NODE_PATH; .ci/run installs it from tests/e2e/node")
    return Path(found.strip())


def test_stacks_without_events_are_recorded_and_kept_and_a_damaged_pack_is_ignored(record):
    record(stacks.pack(WORK[:2]), stacks.pack(WORK)[:-1], stacks.pack(WORK[2:]), events=False)
    assert folded() == folded(path="kept.ear") == FOLDED
    assert len(export("csv").read_text().splitlines()) == 1


def test_states_and_a_range_choose_the_time(record):
    record(stacks.pack(WORK))
    assert list(folded("--states", "busy")) == ["shop;main;resize"]
    assert folded("--states", "waiting") == folded("--states", "network,lock")
    assert sum(folded("--states", "waiting").values()) == 3_000_000
    assert folded("--states", "all") == {**FOLDED, "shop;worker;[idle]": 4_000_000}
    entries = json.loads(export("trace").read_text())["traceEvents"]
    start, event = (next(entry["ts"] for entry in entries if entry["ph"] == phase) / 1e6 for phase in "BI")
    assert start - event == pytest.approx(0.005), "the pack's time is the end of the span"
    part = folded("--from", start + 0.75, "--to", start + 1.5)
    assert list(part.values()) == pytest.approx([250_000, 500_000], abs=1)
    assert "no stacks of" in run("earshot", "export", "take.ear", "--format", "folded", "--from", 99).stderr


def test_wrong_usage_and_a_file_without_stacks_are_refused():
    Path("in.csv").write_text("time,type,quality\n1,a,0.5\n")
    for flags, cause in [("--format svg", "folded"), ("--states busy", "--format"),
                         ("--format trace --states busy,", "idle"), ("--format pprof --speed 2", "csv")]:
        assert cause in run("earshot", "export", "in.csv", *flags.split(), status=2).stderr
    assert "has no stacks" in run("earshot", "export", "in.csv", "--format", "pprof", status=1).stderr
    assert json.loads(export("trace", path="in.csv").read_text())["traceEvents"][-1]["ts"] == 1e6


def test_names_stay_text(record):
    record(stacks.pack([Sample([ODD, ""], 0, 1, "disk", ODD, ODD), Sample([], 1, 1)]))
    shown = r'a\x3bb\x0a\x1b[2J"\\xff\x00'
    assert folded() == {rf"{shown}\x2012;{shown}\x2012;[unknown];[disk {shown} 12]": 1000, "shop;[unknown]": 1000}
    assert b"\x1b[2J" not in gzip.decompress(export("pprof").read_bytes())
    trace = export("trace").read_text()
    assert "\x1b" not in trace
    assert ODD.replace("\udcff", "\ufffd") in [entry["name"] for entry in json.loads(trace)["traceEvents"]]


def test_go_reads_pprof(record):
    if not shutil.which("go"):
        pytest.skip("go is not installed")
    record(stacks.pack(WORK))

    def top(*flags):
        done = run("go", "tool", "pprof", "-top", "-unit=ms", *flags, export("pprof", "--states", "all"))
        assert not done.stderr
        rows = re.findall(r"^ *(\d+)(?:ms)? +\S+% +\S+% +(\d+)ms +\S+% +(.*)", done.stdout, re.M)
        return {name: (int(flat), int(total)) for flat, total, name in rows}

    waiting = {"main": (0, 3000), "query": (0, 3000), f"[network {PEER}]": (3000, 3000)}
    assert top("-sample_index=waiting") == top(f"-tagfocus=peer={PEER}") == waiting
    assert top("-sample_index=busy", "-lines") == {"main shop.py:1": (0, 1000), "resize shop.py:2": (1000, 1000)}
    assert top()["main"] == top()["worker"] == (0, 4000)


def test_chromes_trace_engine_reads_the_trace(record):
    node_file("@paulirish/trace_engine/analyze-trace.mjs")
    record(stacks.pack(WORK))
    threads = json.loads(run("node", Path(__file__).parent / "node/read_trace.js", export("trace")).stdout)
    calls = [["resize", 1e6, []], ["query", 3e6, [[f"[network {PEER}]", 3e6, []]]]]
    assert threads == {"thread 7": [["main", 4e6, calls]], "db.query": [["db.query", 0, []]]}


@pytest.mark.parametrize("format, unit", [("folded", "{},000,000"), ("trace", "{}.00s")])
def test_speedscope_reads(record, browser, format, unit):
    page = node_file("speedscope/dist/release/index.html")
    record(stacks.pack(WORK))
    data = base64.b64encode(export(format).read_bytes()).decode()
    Path("load.js").write_text(f"speedscope.loadFileFromBase64('profile', '{data}')")
    browser.call("Page.navigate", url=f"{page.as_uri()}?{format}#localProfilePath={Path('load.js').resolve()}")
    browser.wait_for(f"location.search == '?{format}' && document.title.startsWith('profile')")
    browser.press("3")
    browser.wait_for("document.body.innerText.includes('resize')")
    rows = re.findall(r"(\S+) \(\S+%\)\s+(\S+) \(\S+%\)\s+(.*)", browser.value("document.body.innerText"))
    times = {name: (total, own) for total, own, name in rows}
    assert times["main"][0] == unit.format(4)
    assert times["resize"] == (unit.format(1),) * 2
    assert times[f"[network {PEER}]"] == (unit.format(3),) * 2
