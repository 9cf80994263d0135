"""earshot report: the file it writes, and what the page's supply reads from that in a real browser."""

import json
import random
import resource
import socket
import subprocess
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pytest

from harness import stacks, wire
from harness.processes import run
from harness.report import bytes_of, data_of, index_of
from harness.stacks import Sample

PAGE_SOURCE = Path(__file__).resolve().parents[2] / "src/web/page"
# The supply alone, which reads its own document as that loads.
SUPPLY = """<!DOCTYPE html><meta charset="utf-8"><body><script>
@script report/report.js
document.addEventListener("report", () => { window.report = readReport(document); window.take = report.takes[0]; });
const lane = (...names) => names.reduce((parent, name) => parent.children.find((child) => child[child.level] === name),
                                        { children: take.types });
async function settledBins(...view) {
    take.bins(...view);
    await Promise.all(take.pyramid.levels.flatMap((level) => level.tiles.map((tile) => tile.loading)));
    const { from, step, count, mean, peak } = take.bins(...view);
    return { from, step, count: [...count], mean: [...mean], peak: [...peak] };
}
const spread = (...range) => take.spread(...range).then((got) => ({ ...got, count: [...got.count] }));
</script>
"""


def steady(type, source, rate, start, end, quality=0.4, note=""):
    return "".join(f"{start + i / rate:.6f},{type},{quality},{source},{note}\n"
                   for i in range(round((end - start) * rate)))


def write(path, rows):
    Path(path).write_bytes(("time,type,quality,source,note\n" + rows).encode(errors="surrogateescape"))
    return path


def slowing(type="db.query", note="SELECT 1", end=20):
    """Gets heavier at second 12."""
    return (steady(type, "a/shop", 50, 0, 12) + steady(type, "a/shop", 50, 12, end, 0.7, note)
            + steady("fs.read", "a/shop", 20, 0, end))


def report(*arguments):
    run("earshot", "report", *arguments, "-o", "out.html")
    return index_of("out.html")


def read(browser, data=None):
    """Opens out.html's data with the supply, and returns its damage."""
    supply = subprocess.run(["awk", "-f", "../bundle.awk"], cwd=PAGE_SOURCE, input=SUPPLY, text=True,
                            capture_output=True, check=True).stdout
    Path("supply.html").write_text(supply + (data or data_of("out.html")))
    browser.open("supply.html")
    return browser.value("report.damage")


def answer(*arguments):
    return json.loads(run("earshot", *arguments, "--json").stdout)


def events_in(bins):
    return [(pytest.approx(bins["from"] + i * bins["step"]), count, pytest.approx(bins["peak"][i], abs=1e-4))
            for i, count in enumerate(bins["count"]) if count]


def test_incidents_are_those_of_what_at_the_inputs_own_time_whatever_the_speed():
    part = [write("in.csv", slowing(end=100)), "--from", 5, "--to", 95]
    (take,) = report(*part, "--speed", 60)["takes"]
    assert take["what"] == answer("what", *part)
    assert [(c["type"], c["change"], c["at"], c["note"]) for c in take["what"]["incidents"][0]["causes"]] == [
        ("db.query", "heavier", pytest.approx(12, abs=0.3), "SELECT 1")]
    assert (take["from"], take["to"]) == (5, 95)
    assert {name: count for parent, name, count, *_ in take["lanes"] if parent < 0} == {
        "db.query": 4500, "fs.read": 1800}


def test_the_comparison_is_that_of_diff():
    fixed = steady("db.query", "b/shop", 50, 0, 16) + steady("fs.read", "b/shop", 60, 0, 16)
    inputs = write("before.csv", slowing()), write("after.csv", fixed)
    index = report(*inputs, "--no-sound")
    assert index["comparison"] == answer("diff", *inputs) and index["comparison"]["causes"]
    assert [(take["name"], "sound" in take) for take in index["takes"]] == [("before.csv", False), ("after.csv", False)]


def test_lanes_open_into_sources_and_details_and_the_clock_follows_summer_time(browser, monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    Path("in.csv").write_text("""time,type,quality,unit,source,detail
2026-03-29T00:59:59Z,fs.read,0.2,size,a,
2026-03-29T00:59:59Z,http,0.5,duration,a,GET /users/1
2026-03-29T01:00:00Z,http,0.5,duration,b,
2026-03-29T01:00:00Z,http,0.5,duration,b,GET /users/2
2026-03-29T01:00:01Z,http,0.7,duration,b,GET /users/3
""")
    report("in.csv", "--no-sound", "--map", "http@a=wood", "--map", "http@b=bell", "--map", "fs.*=none")
    assert read(browser) == ""
    assert browser.value("""(function list(lanes) { return lanes.flatMap((l) =>
        [[l.level, l.type, l.source, l.detail, l.unit, l.effect, l.count].join(), ...list(l.children)]) })(take.types)
        """) == ["type,http,,,duration,bell,4", "source,http,b,,duration,bell,3",
                 "detail,http,b,GET /users/{id},duration,bell,2", "source,http,a,,duration,wood,1",
                 "detail,http,a,GET /users/{id},duration,wood,1", "type,fs.read,,,size,,1", "source,fs.read,a,,size,,1"]
    assert events_in(browser.value("settledBins(lane('http', 'b'), 0, 2, 2000)")) == [(1, 2, 0.5), (2, 1, 0.7)]
    assert [f"{datetime.fromtimestamp(ms / 1000, timezone.utc):%T}"
            for ms in browser.value("[take.clock(0), take.clock(2)]")] == ["01:59:59", "03:00:01"]
    assert browser.value("[take.player, take.sounds]") == [None, []]


def test_bins_and_spreads_at_any_zoom_hold_just_the_events_of_their_time(browser):
    rng = random.Random(1)
    # Enough for several tiles, and none on the edge of a millisecond or a bucket.
    rows = sorted((rng.randrange(600000) / 1000 + 0.0005, rng.randrange(20, 80) / 100 + 0.004, rng.randrange(3))
                  for _ in range(150000))
    write("in.csv", "0,start,0,s,\n" + "".join(f"{t:.4f},a,{q:.3f},s{source},\n" for t, q, source in rows))
    report("in.csv", "--no-sound", "--from", 20)
    read(browser)
    times, qualities, sources = np.array(rows).T
    for length in [579, 200, 30, 2, 0.1]:
        for names, is_its in [("'a'", times >= 20), ("'a', 's1'", sources == 1)]:
            start = rng.uniform(20, 599.9 - length)
            view = f"lane({names}), {start}, {start + length}"
            bins = browser.value(f"settledBins({view}, 400)")
            edges = bins["from"] + bins["step"] * np.arange(len(bins["count"]) + 1)
            assert 100 <= len(bins["count"]) <= 800 and edges[0] <= start and edges[-1] >= start + length
            counts, sums = (np.histogram(times[is_its], edges, weights=w)[0] for w in (None, qualities[is_its]))
            assert bins["count"] == list(counts)
            assert bins["mean"] == pytest.approx(sums / np.maximum(counts, 1), abs=0.001)
            spread = browser.value(f"spread({view})")
            assert (spread["from"], spread["to"]) == pytest.approx((start, start + length), abs=length / 50)
            inside = is_its & (times >= spread["from"]) & (times < spread["to"])
            assert spread["count"] == list(np.histogram(qualities[inside], np.linspace(0, 1, 101))[0])


def test_a_recordings_runs_keep_their_peaks_and_its_stacks_merge_into_flames(browser, serve):
    server = serve("-o", "live.wav", "--record", "take.ear")
    work = [Sample(["main", "resize"], 0, 1000), Sample(["main", "query"], 1000, 3000, "network", "127.0.0.1:5432"),
            Sample(["worker"], 0, 4000, "idle", tid=8)]
    server.send(stacks.encode(wire.Batch(), stacks.pack(work)))
    server.send(wire.encode(wire.Batch([wire.Run("db.query", 101, 0.309, 0.905)], sender=2, span_ns=10**9)))
    server.settle(received=101)
    assert server.process.stop() == 0
    report("take.ear", "--no-sound")
    read(browser)

    def flame(start, end):
        return browser.value(f"""take.flame({start}, {end}).then(function list(frame) {{ return frame && [
            [frame.name, frame.place, +frame.busy.toFixed(1), +frame.waiting.toFixed(1)],
            ...frame.children.flatMap(list)] }})""")

    wait = "[network 127.0.0.1:5432]"
    assert flame("take.from", "take.to") == [
        ["", "", 1, 3], ["shop", "", 1, 3], ["main", "shop.py:1", 1, 3], ["query", "shop.py:2", 0, 3],
        [wait, "127.0.0.1:5432", 0, 3], ["resize", "shop.py:2", 1, 0]]
    assert flame("take.to - 2", "take.to - 1.5")[-1] == [wait, "127.0.0.1:5432", 0, 0.5]
    assert flame("take.to + 1", "take.to + 2") is None
    assert "3.00 s, went to query (shop.py:2), waiting for 127.0.0.1:5432." in browser.value("take.profile")
    counts = browser.value("spread(lane('db.query'), take.from, take.to)")["count"]
    assert {bucket: count for bucket, count in enumerate(counts) if count} == {30: 100, 90: 1}
    # A run does not say when its events came, so its bins are level.
    counts = [n for n in browser.value("settledBins(lane('db.query'), take.from, take.to, 4000)")["count"] if n]
    assert sum(counts) == pytest.approx(101) and len(counts) >= 500 and max(counts) < 0.21


def test_a_crowd_folds_into_other_but_not_what_an_incident_names_and_no_event_is_lost():
    crowd = "".join(f"{1 + i / 1000},crowd,0.5,host-{i % 5000},\n" for i in range(15000))
    write("in.csv", crowd + "15,earshot.source.lost,1,rare,\n15,crowd,0.5,rarest,\n")
    (take,) = report("in.csv", "--no-sound")["takes"]
    totals = Counter()
    for parent, name, count, *_ in take["lanes"]:
        totals[take["lanes"][parent][1] if parent >= 0 else None] += count
    assert totals == {None: 15002, "crowd": 15001, "earshot.source.lost": 1}
    names = [name for _, name, *_ in take["lanes"]]
    assert "rare" in names and "other" in names and "rarest" not in names and len(names) > 4096
    assert "4096 sources" in take["warnings"][0]


@pytest.mark.parametrize("rows, arguments, span", [
    ("", [], (0, 0.001)),
    ("0,a,0.5,s,\n", ["--from", 5, "--to", 6], (5, 6)),
])
def test_a_stretch_without_events_is_an_empty_take(rows, arguments, span):
    (take,) = report(write("in.csv", rows), *arguments)["takes"]
    assert (take["from"], take["to"]) == span and not take["lanes"] and not take["what"]["incidents"]


@pytest.mark.parametrize("arguments, status, words", [
    ("in.csv", 2, "-o out.html"),
    ("- - -o out.html", 2, "only one input"),
    ("in.csv absent.csv -o out.html", 1, "cannot read absent.csv"),
    ("in.csv bad.csv -o out.html", 1, "bad.csv"),
    ("in.csv long.csv -o long.csv", 1, "long.csv"),
    ("long.csv -o out.html", 1, "--speed"),
    ("in.csv --from 5 -o out.html", 1, "in.csv"),
])
def test_a_refusal_names_its_cause_and_changes_no_file(arguments, status, words):
    write("in.csv", "0,a,0.5,s,\n")
    write("bad.csv", "soon,a,0.5,s,\n")
    write("long.csv", "0,a,0.5,s,\n9000,a,0.5,s,\n")
    Path("out.html").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in run("earshot", "report", *arguments.split(), status=status).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("size, flags, words", [(2000, ["--no-sound"], "cannot write out.html"), (40000, [], "sound")])
def test_a_failed_write_leaves_no_page(size, flags, words):
    done = run("earshot", "report", write("in.csv", slowing()), *flags, "-o", "out.html", status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
    assert words in done.stderr and "File too large" in done.stderr
    assert list(Path().iterdir()) == [Path("in.csv")]


def test_a_cut_is_damage_and_what_came_before_it_still_shows(browser):
    path = write("in.csv", slowing())
    report(path, path, "--speed", 20)
    data = data_of("out.html")
    assert "cut short" in read(browser, data[:-1000])
    assert "cut short" in browser.value("report.takes[1].player.play().catch((error) => error.message)")
    assert "cut short" in read(browser, data[:data.index('new Event("report")') + 100])
    assert sum(browser.value("settledBins(lane('db.query'), 0, 20, 4000)")["count"]) == 1000
    assert browser.value(f"""Promise.all([0, 1000].map((cut) => readReport(new DOMParser()
        .parseFromString({json.dumps(data)}.slice(0, {len(data)} - cut), "text/html")).damage.then(Boolean)))
        """) == [False, True]


def decode(browser, blocks):
    """The times at which the sound starts after a silence, and its length."""
    return browser.value(f"""new OfflineAudioContext(2, 1, 48000)
        .decodeAudioData(Uint8Array.from({list(bytes_of("out.html", blocks))}).buffer).then((sound) => {{
            const loud = [...sound.getChannelData(0).keys()].filter((i) => Math.abs(sound.getChannelData(0)[i]) > 0.01);
            return [loud.filter((at, i) => !i || at - loud[i - 1] > 9600).map((at) => at / 48000), sound.duration];
        }})""")


def test_the_sound_is_in_step_with_the_events_and_each_clip_has_one_effect(browser):
    write("in.csv", "2.5,a,0.5,s,\n3.5,b,0.5,s,\n4.5,a,0.5,s,\n")
    (take,) = report("in.csv", "--from", 2, "--speed", 0.5, "--map", "a=geiger", "--map", "b=wood")["takes"]
    onsets, length = decode(browser, take["sound"]["blocks"])
    assert onsets == pytest.approx([1, 3, 5], abs=0.005) and length == pytest.approx(5.5, abs=0.03)
    clips = {clip["effect"]: clip for clip in take["sound"]["clips"]}
    assert set(clips) == {"geiger", "wood"} and all(clip["description"] for clip in clips.values())
    assert decode(browser, clips["geiger"]["blocks"])[0] == pytest.approx([0], abs=0.01)


def first_heard_after(browser, start):
    """The player's time when its element first puts out a sound."""
    read(browser)
    browser.click("html")
    return browser.value(f"""new Promise((resolve, reject) => {{
        const context = new AudioContext(), analyser = new AnalyserNode(context, {{ fftSize: 32768 }});
        const samples = new Float32Array(analyser.fftSize);
        context.createMediaElementSource(take.player.audio).connect(analyser).connect(context.destination);
        take.player.seek({start});
        take.player.play({start} + 3).catch(reject);
        setInterval(() => {{
            analyser.getFloatTimeDomainData(samples);
            const at = samples.findIndex((sample) => Math.abs(sample) > 0.01);
            if (at >= 0 || !take.player.isPlaying)
                resolve(take.player.time - (samples.length - at) / context.sampleRate);
        }}, 20);
    }})""")


def test_a_seek_lands_on_its_sound(each_browser):
    """After a dense stretch, where a variable bit rate would put the later times in the wrong place."""
    rows = "0,quiet,0.5,s,\n0.3,a,0.9,s,\n" + steady("a", "s", 300, 4, 14) + "29,a,0.9,s,\n40,a,0.5,s,\n"
    report(write("in.csv", rows), "--map", "a=wood", "--map", "quiet=none")
    # WebKit hands an element's sound to an analyser nearly a second late, also without a seek.
    lag = first_heard_after(each_browser, 0) - 0.3 if each_browser.name == "webkit" else 0
    assert first_heard_after(each_browser, 28.7) - lag == pytest.approx(29, abs=0.15)


def test_each_take_plays_in_its_own_times_and_pauses_where_it_is_told(browser):
    report(write("a.csv", slowing(end=100)), write("b.csv", slowing(end=40)), "--from", 10, "--speed", 10)
    read(browser)
    browser.click("html")  # sound needs a press
    for index, start in [(0, 70), (1, 30)]:
        browser.value(f"take = report.takes[{index}]; take.player.seek({start}); take.player.play({start + 3})")
        browser.wait_for("!take.player.isPlaying")
        assert browser.value("take.player.time") == start + 3
        assert (start + 3 - 10) / 10 <= browser.value("take.player.audio.currentTime") < (start + 3 - 10) / 10 + 1
    browser.value("take.player.seek(39); take.player.play()")
    browser.wait_for("!take.player.isPlaying")
    assert browser.value("take.player.time == take.to")
    assert browser.value("take.player.play().then(() => (take.player.pause(), take.player.time))") < 20
    assert browser.value("take.sounds[0].hear(AbortSignal.timeout(100)).then(() => 'over')") == "over"


def test_names_stay_text_and_nothing_reaches_the_network(browser):
    name = "</script><!--<img src=x onerror=alert(1)>"
    path = write("<b>.csv", slowing(name, name + "\x1b\u202e\udcff"))
    report(path, path, "--no-sound")
    read(browser)
    assert browser.value("[take.name, take.types[0].type, take.incidents[0].causes[0].note]") == [
        path, name, name + "\x1b\u202e\ufffd"]
    browser.open("out.html")
    assert not browser.texts("img[src=x]") and browser.texts("#report-end") == [""]
    with socket.create_server(("127.0.0.1", 0)) as ours:
        assert browser.value(f"""new Promise(resolve => {{
            addEventListener("securitypolicyviolation", event => resolve(event.effectiveDirective));
            fetch("http://127.0.0.1:{ours.getsockname()[1]}").catch(() => {{}}) }})""") == "connect-src"
    assert all("Content Security Policy" in error for error in browser.errors)
    browser.errors.clear()
