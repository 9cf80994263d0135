"""--record, and what reads a recording: export, render and replay."""

import csv
import io
import json
import os
import resource
import signal
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from harness import network, wire
from harness.audio import RATE, onsets, read_wav, spectrum_db
from harness.controller import Controller
from harness.processes import run
from harness.waiting import wait_until

VERSION_1 = Path(__file__).parent / "../data/recording-1.ear"
VERSION_2 = VERSION_1.with_name("recording-2.ear")


def export(*arguments, **options):
    return list(csv.DictReader(io.StringIO(run("earshot", "export", *arguments, **options).stdout)))


def total(rows):
    return sum(int(row["count"] or 1) for row in rows)


def render(*arguments):
    run("earshot", "render", *arguments, "-o", "render.wav")
    return read_wav("render.wav")[0]


def test_an_export_is_safe_and_renders_to_the_same_bytes():
    Path("send.sh").write_text(
        "earshot-test --rate 30000 --pattern poisson --seconds 0.3; "
        "earshot-send =1+1; earshot-send \"$(printf 'a\\033[2J')\""
    )
    done = run("earshot", "run", "-o", "live.wav", "--record", "take.ear", "sh", "send.sh")
    assert "recorded take.ear" in done.stderr
    exported = run("earshot", "export", "take.ear")
    Path("take.csv").write_text(exported.stdout)
    assert not exported.stderr and ",'=1+1," in exported.stdout and "\x1b" not in exported.stdout
    # A CSV holds no mix, nor which host sat in the middle.
    audio = render("take.ear", "--preset", "default")
    assert np.abs(audio).max() > 0.01 and np.array_equal(audio, render("take.csv"))
    assert run("sh", "-c", "cat take.ear | earshot export -").stdout == exported.stdout
    assert run("earshot", "export", "take.csv").stdout == exported.stdout

    before = Path("take.ear").read_bytes()
    refusal = run("earshot", "run", "-o", "live.wav", "--record", "take.ear", "touch", "ran", status=1)
    assert "--force" in refusal.stderr and Path("take.ear").read_bytes() == before and not Path("ran").exists()
    run("earshot", "run", "-o", "live.wav", "--record", "take.ear", "--force", "true")
    assert "test.tick" not in {row["type"] for row in export("take.ear")}


@pytest.mark.parametrize("n_cogs", [20, 300])
def test_busy_cogs_render_as_their_export_does_with_or_without_voices_of_their_own(serve, n_cogs):
    server, rng = serve("-o", "live.wav", "--record", "take.ear"), np.random.default_rng(1)
    for cog in range(n_cogs):
        ticks = [(int(ns), 0.5) for ns in np.sort(rng.integers(100_000_000, size=100))]
        server.send(wire.Batch([wire.Run(f"type{cog}", 100, ticks=ticks)], sequence=cog, span_ns=100_000_000))
        if cog % 50 == 49:
            server.settle(received=100 * (cog + 1))
    server.settle(received=100 * n_cogs)
    assert server.process.stop() == 0
    Path("take.csv").write_text(run("earshot", "export", "take.ear").stdout)
    audio = render("take.ear", "--preset", "default", "--speed", 4)
    assert np.abs(audio).max() > 0.01 and np.array_equal(audio, render("take.csv", "--speed", 4))


def test_a_version_1_recording_opens_whole_with_its_mix():
    rows = export(VERSION_1)
    assert [(row["type"], row["source"], row["count"], row["note"]) for row in rows] == [
        ("db.query", "host/test", "", ""),
        ("db.query", "host/test", "", "select 1, 80 ms"),
        ("mem.alloc", "host/test", "1000", ""),
        ("db.query", "host/test", "", ""),
    ]
    # It was made with "--map *=geiger", and db.* moved to the whistle before the last event.
    render(VERSION_1, "--stems", "stems")
    sounding = {path.stem: onsets(read_wav(path)[0][:, 0]) for path in Path("stems").iterdir()}
    assert {name for name, at in sounding.items() if len(at)} == {"geiger", "whistle"}
    assert sounding["whistle"][0] / RATE == pytest.approx(float(rows[-1]["time"]), abs=0.001)
    render(VERSION_1, "--stems", "stems", "--preset", "default")
    assert read_wav("stems/gear.wav")[0].any() and not read_wav("stems/whistle.wav")[0].any()

    header = VERSION_1.read_bytes()[:8] + struct.pack("<I", 3)
    Path("later.ear").write_bytes(header + struct.pack("<I", zlib.crc32(header)))
    assert "newer" in run("earshot", "export", "later.ear", status=1).stderr


def test_a_version_2_recording_opens_whole_with_its_time_of_day_and_goodbyes():
    rows = export(VERSION_2)
    assert {(row["type"], row["source"], row["unit"], row["detail"]) for row in rows} == {
        ("db.query", "host/leaves", "duration", "select"),
        ("db.query", "host/stays", "duration", "insert"),
        ("fs.read", "host/stays", "size", ""),
    }
    assert total(rows) == 7500 and {row["note"] for row in rows} == {"", "insert 7"}
    # Both db.query end after 10 s, but only one program said goodbye.
    (incident,) = json.loads(run("earshot", "what", "--json", VERSION_2).stdout)["incidents"]
    assert incident["causes"][0]["source"] == "host/stays" and incident["time"].startswith("2026-12-2")


def test_a_render_equals_what_was_played_through_changes_of_the_mix(serve):
    def perform():
        Path("wide.ini").write_text("[master]\nspread = 1\n[effect soft]\nkind = geiger\npan = 0.1\n")
        flags = ("--record", "take.ear", "--force", "--delay", 300, "--preset", "./wide.ini")
        server = serve("-o", "live.wav", *flags)
        client = Controller(server.osc_port)
        # Other kinds vary with the engine's clock, which no recording holds.
        orders = [("/map", "*", "geiger"), ("/map", "*", "soft"), ("/add", "extra", "geiger"), ("/map", "*", "extra")]
        # Each change comes while earlier events wait to sound, and right before the next.
        for n_sent, order in enumerate([*orders, ("/map", "*", "none"), ("/map", "*", "soft")], 1):
            assert client.order(*order) == []
            run("earshot-send", f"step.{n_sent}")
            stats = server.settle(received=n_sent)
        client.close()
        assert server.process.stop() == 0
        return not stats["late"] + stats["dropped"] + stats["xruns"]

    assert any(perform() for _ in range(3))
    rendered, live = render("take.ear", "--stems", "stems"), read_wav("live.wav")[0]
    stems = {path.stem: read_wav(path)[0] for path in Path("stems").iterdir()}
    times = [float(row["time"]) for row in export("take.ear")]
    starts = {name: np.flatnonzero(stem.any(axis=1))[0] / RATE for name, stem in stems.items() if stem.any()}
    assert starts == pytest.approx({"geiger": times[0], "soft": times[1], "extra": times[3]}, abs=0.001)
    assert {len(stem) for stem in stems.values()} == {len(rendered)}

    # Sorted, since the live clock may move a click by a frame.
    loudest = [np.sort(np.abs(audio), axis=0)[-200:] for audio in (live, rendered)]
    assert np.abs(loudest[0] - loudest[1]).max() < 0.01 * loudest[0].max()
    assert (rendered**2).sum(axis=0) == pytest.approx((live**2).sum(axis=0), rel=0.01)
    assert np.diff(onsets(rendered[:, 0])) == pytest.approx(np.diff(onsets(live[:, 0])), abs=RATE / 1000)


def test_from_and_to_take_a_time_of_day_across_midnight(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1")
    times = ["05-31 23:59:57", "05-31 23:59:59", "06-01 00:00:01", "06-01 00:00:03"]
    Path("in.csv").write_text("time,type,quality\n" + "".join(f"2024-{t},{n},0\n" for n, t in enumerate(times)))

    def types(*flags):
        return "".join(row["type"] for row in export("in.csv", *flags))

    assert types("--from", "23:59:58", "--to", "0:00:02") == types("--from", 1, "--to", "23:00:02Z") == "12"
    assert types("--from", "00:00") == types("--from", "2024-05-31T23:00:00Z") == types("--from", "2024-06-01") == "23"
    assert types("--from", "23:50") == types("--to", "00:10") == "0123"
    assert len(render("in.csv", "--from", "23:59:59.5", "--to", "00:00")) == RATE // 2
    for flags in ("--from", "00:10"), ("--to", "23:50"), ("--from", "00:00:02", "--to", "23:59:58"):
        assert "runs from 2024-05-31 23:59:57 to" in run("earshot", "export", "in.csv", *flags, status=1).stderr
    assert "16:16:45" in run("earshot", "export", "in.csv", "--from", "25:00", status=2).stderr
    assert "time of day" in run("earshot", "export", VERSION_1, "--from", "12:00", status=1).stderr


def test_a_killed_servers_recording_opens_with_a_warning(serve):
    server = serve("-o", "live.wav", "--record", "take.ear")
    server.send(wire.plain(*[(0, 0.5)] * 100))
    wait_until(lambda: total(export("take.ear")) == 100, "the events to reach the file")
    assert not run("earshot", "export", "take.ear").stderr
    server.process.stop(signal.SIGKILL)
    assert "cut short" in run("earshot", "render", "take.ear", "-o", "out.wav").stderr and read_wav("out.wav")[0].any()


def test_a_full_disk_costs_the_recordings_end_and_not_the_sound(spawn, port):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    flags = ("--listen", port, "--osc", 0, "-o", "/dev/null", "--record", "take.ear")
    server = spawn("earshot", "serve", *flags, preexec_fn=small_files)
    server.wait_for("events on")
    network.send(port, wire.plain((1, 0.5)))
    wait_until(lambda: export("take.ear"), "the first block")
    spawn("earshot-test", "--rate", 20000, "--pattern", "poisson", "--seconds", 60)
    server.wait_for("File too large; the sound goes on")
    assert server.stop() == 1 and export("take.ear")[0]["type"] == "fs.io"


def test_a_stuck_disk_holds_nothing_up(serve):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        server = serve("-o", "live.wav", "--record", "pipe")
        run("earshot-test", "--rate", 20000, "--pattern", "poisson", "--seconds", 2)
        stats = server.settle(received=30000)
        assert stats["dropped"] == 0
        server.process.popen.terminate()
        os.set_blocking(pipe.fileno(), True)
        Path("take.ear").write_bytes(pipe.read())
    assert server.process.wait() == 0 and total(export("take.ear")) >= stats["received"]
    assert 65536 < Path("take.ear").stat().st_size < 10 * stats["received"]


def refusal(*flags):
    return run("earshot", "serve", "--listen", 0, "--osc", 0, *flags, status=1).stderr


def test_a_failed_start_costs_no_file_and_leaves_no_recording():
    assert "cannot write" in refusal("-o", "no/out.wav", "--record", "new.ear") and not Path("new.ear").exists()
    assert "both name" in refusal("-o", "same", "--record", "./same", "--force")
    Path("old.ear").write_bytes(VERSION_1.read_bytes())
    Path("old.wav").write_text("sound")
    assert "--force" in refusal("-o", "old.wav", "--record", "old.ear")
    assert "cannot write" in refusal("-o", "no/out.wav", "--record", "old.ear", "--force")
    assert "it is a recording" in refusal("-o", "old.ear")
    assert "it is a recording" in run("earshot", "render", VERSION_1, "-o", "old.ear", status=1).stderr
    assert Path("old.ear").read_bytes() == VERSION_1.read_bytes() and Path("old.wav").read_text() == "sound"


def test_a_pipe_that_nobody_reads_is_refused():
    os.mkfifo("pipe")
    assert "nothing reads" in refusal("-o", "out.wav", "--record", "pipe")


SCORE = "time,type,quality,source,count,span,peak,note\n"
SCORE += "1,a,0.2,one,,,,\n1.1003,a,0.4,one,,,,first\n1.2,b,0.3,two,5000,0.4,0.9,slowest\n9,c,1,one,,,,\n"


def test_replay_keeps_sources_counts_notes_and_spacing(sink):
    run("earshot", "replay", "-", "--from", 1, "--to", 2, "--speed", 2, input=SCORE)
    batches = sink.batches()
    assert sink.counts() == {"a": 2, "b": 5000} and {b.source for b in batches if b.goodbye} == {"one", "two"}
    assert [(r.peak, r.note) for r in sink.runs("b") if r.note] == [(pytest.approx(0.9), "slowest")]
    first, second = (b.start_ns + at for b in batches for r in b.runs if r.type == "a" for at, _ in r.ticks)
    starts = [b.start_ns - first for b in batches if b.source == "two" and b.runs]
    assert second - first == 50_150_000 and (min(starts), max(starts)) == (100_000_000, 295_000_000)


def test_a_loop_is_exactly_as_long_as_its_range(sink, spawn):
    Path("in.csv").write_text(SCORE)
    replay = spawn("earshot", "replay", "in.csv", "--from", 1, "--to", 1.1001, "--loop")
    wait_until(lambda: sink.counts()["a"] >= 4, "four rounds")
    assert replay.stop(signal.SIGINT) == 0
    assert set(np.diff([b.start_ns + at for b in sink.batches() for r in b.runs for at, _ in r.ticks])) == {100_100_000}


def test_speed_leaves_the_tuning_alone():
    Path("in.csv").write_text("time,type,quality\n0.01,test.tick,0.5\n")
    peaks = []
    for speed in (0.05, 1):
        hz, db = spectrum_db(render("in.csv", "--map", "*=whistle", "--speed", speed, "--to", speed)[:, 0])
        peaks.append(hz[db.argmax()])
    assert peaks == pytest.approx([523, 523], abs=8)
