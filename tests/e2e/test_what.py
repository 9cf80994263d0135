"""earshot ctl what, on the demo's real faults."""

import csv
import json
import os
import signal
import time
from collections import Counter

from harness import network, wire
from harness.processes import run
from harness.server import Server
from harness.waiting import wait_until

FAULTS = {
    "stall": ("db.query", "stopped"),
    "leak": ("mem.grow", "started"),
    "retry-storm": ("net.retry", "started"),
    "contention": ("lock.wait", "started"),
}


def what(server):
    return json.loads(server.ctl("what", "--json").stdout)


def test_each_fault_is_among_the_first_three_and_health_raises_at_most_one(spawn):
    servers, scenes = {}, []
    for name in [*FAULTS, "healthy"]:
        server = servers[name] = Server(spawn, network.free_port(), ("-o", f"{name}.wav"))
        scenes.append(spawn("earshot", "demo", name, "--seconds", 8, "--server", server.address, "--osc", server.osc))
    assert [scene.wait() for scene in scenes] == [0] * 5

    assert len(what(servers["healthy"])) <= 1
    for name, fault in FAULTS.items():
        rows = [row for row in what(servers[name])[:3] if (row["type"], row["change"]) == fault]
        # A machine that starves the scene makes a second stop or start, but never the same one twice.
        assert rows and len({row["ago"] for row in rows}) == len(rows)
        row = max(rows, key=lambda row: row["ago"])
        assert list(row) == "ago type source effect change before after note".split()
        assert row["source"].endswith(f"/{name}") and min(row["before"], row["after"]) == 0 and 3 < row["ago"] < 30
    assert "db.query stopped, from " in servers["stall"].ctl("what").stdout


def test_without_a_surprise_it_lists_the_heaviest_and_notes_stay_text(serve):
    server = serve("-o", "out.wav")
    assert what(server) == [] and "nothing is playing" in server.ctl("what").stdout
    server.send(wire.Batch([wire.Run("light", 5, 0.1, 0.1), wire.Run("fs.sync", 5, 0.9, 0.9, note="/x\x1b[2J\n, 9 s")]))
    lines = wait_until(lambda: "light" in (text := server.ctl("what").stdout) and text.splitlines(), "the cogs")
    assert "fs.sync" in lines[1] and "wood" in lines[1] and lines[2].strip() == "/x\\x1b[2J\\x0a, 9 s"


def test_a_new_error_is_named_among_thousands_of_idle_cogs_and_the_limit_is_told(serve, spawn):
    server = serve("-o", "out.wav")
    for _ in range(4):
        run("earshot-send", "--server", server.address, input="".join(f"job.{n}\n" for n in range(9000)))
    server.settle(received=9000)
    spawn("earshot-test", "--server", server.address, "--type", "db.error", "--rate", 500, "--seconds", 60)
    text = wait_until(lambda: "db.error" in (text := server.ctl("what").stdout) and text, "naming db.error")
    assert "too many cogs to follow each" in text
    assert "too many cogs" in server.ctl("what", "--json").stderr


def test_a_pause_of_the_server_is_a_gap_and_nobodys_fault(serve, spawn):
    server = serve("-o", "out.wav", "--record", "take")
    spawn("earshot-test", "--server", server.address, "--rate", 200, "--seconds", 60)
    server.settle(received=600)
    os.kill(server.process.pid, signal.SIGSTOP)
    time.sleep(4)  # the pause itself, longer than a source may be silent
    os.kill(server.process.pid, signal.SIGCONT)
    assert server.settle(received=2000)["dropped"] > 0
    assert what(server) == []
    assert "was not listening for 4." in server.ctl("what").stdout
    server.process.stop()

    per_second = Counter()
    for row in csv.DictReader(run("earshot", "export", "take").stdout.splitlines()):
        assert row["type"] != "earshot.source.lost"
        per_second[int(float(row["time"]))] += int(row["count"] or 1)
    assert max(per_second.values()) < 300
