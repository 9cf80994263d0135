"""earshot ctl keep: the server's memory as a recording."""

import json
from pathlib import Path

from harness import wire
from harness.processes import run


def rows(path):
    """Without their times, which count from another start in each file."""
    done = run("earshot", "export", path)
    assert not done.stderr
    return sorted(line.split(",", 1)[1] for line in done.stdout.splitlines()[1:])


def test_what_is_kept_equals_what_was_recorded(serve):
    server = serve("-o", "live.wav", "--record", "take.ear")
    for n in range(30):
        ticks = [(i * 1000, (n * 1000 + i) / 30000) for i in range(1000)]
        runs = [wire.Run("db.query", 1000, peak=ticks[-1][1], note=f"note {n}", ticks=ticks)]
        server.send(wire.encode(wire.Batch(runs, sequence=n, start_ns=n * 5_000_000)))
        server.settle(received=1000 * (n + 1))
    assert json.loads(server.ctl("keep", "kept.ear", "--json").stdout)["events"] == 30000
    assert server.process.stop() == 0
    assert rows("kept.ear") == rows("take.ear")
    run("earshot", "render", "kept.ear", "-o", "out.wav")


def test_keep_replaces_a_file_only_by_force_and_leaves_none_on_failure(serve):
    server = serve("-o", "live.wav")
    Path("kept.ear").write_text("precious")
    assert "--force" in server.ctl("keep", "kept.ear", status=1).stderr
    assert Path("kept.ear").read_text() == "precious"
    for _ in range(3):
        assert "0 events" in server.ctl("keep", "kept.ear", "--force", "--since", "10m").stderr
    assert "10m" in server.ctl("keep", "other.ear", "--since", "soon", status=2).stderr
    assert server.process.stop() == 0
    assert "--memory 0" in serve("-o", "live.wav", "--memory", 0).ctl("keep", "other.ear", status=1).stderr
    assert {path.name for path in Path().glob("*.ear*")} == {"kept.ear"}
