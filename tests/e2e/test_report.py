"""earshot report: the file it writes, and the page in a real browser."""

import json
import re
import resource
import socket
from pathlib import Path

import pytest

from harness.processes import run

SOUNDS = "[...document.querySelectorAll('audio')]"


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
    blocks = re.findall(r'class="take">(.*?)</script>', Path("out.html").read_text(), re.S)
    return [json.loads(block) for block in blocks]


def show(browser, *arguments, **view):
    report(*arguments)
    browser.open("out.html", **view)
    browser.wait_for(f"{SOUNDS}.length && {SOUNDS}.every(sound => sound.readyState >= 2)")


def times(browser):
    return browser.value(f"{SOUNDS}.map(sound => sound.currentTime)")


def test_a_surprise_is_listed_once_at_the_inputs_own_time_whatever_the_speed():
    (take,) = report(write("in.csv", slowing(end=100)), "--from", 5, "--to", 95, "--speed", 60)
    assert [(s["type"], s["change"], s["time"], s["note"]) for s in take["surprises"]] == [
        ("db.query", "heavier", pytest.approx(12, abs=0.3), "SELECT 1")]
    assert [(cog["type"], cog["total"][0]) for cog in take["cogs"]] == [("db.query", 4500), ("fs.read", 1800)]


def test_an_incident_is_a_sentence_at_its_time_of_day_and_lanes_are_in_units(browser, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    rows = [f"2026-03-01T14:02:{i / 50:06.3f}Z,db.query,{0.528 if i < 600 else 0.786},duration\n" for i in range(1000)]
    Path("in.csv").write_text("time,type,quality,unit\n" + "".join(rows))
    show(browser, "in.csv", "--speed", 10)
    assert browser.texts("#surprises button")[0].startswith("14:02:12 db.query became 64 times slower: 5 ms to 318 ms")
    assert browser.texts(".label .quality") == ["4.97 ms"]


def test_a_crowd_leaves_lanes_for_the_surprising_and_the_busiest_and_loses_no_event():
    crowd = "".join(f"{i / 10000},once.{i},0.5,b,\n" for i in range(12000))
    early = steady("db.query", "a/shop", 1, 0, 1)
    (take,) = report(write("in.csv", early + crowd + steady("busy", "b", 100, 1.5, 2)), "--speed", 2)
    lanes = [cog["lane"] for cog in take["cogs"] if "lane" in cog]
    assert take["hasMoreCogs"] and len(lanes) == 40 and take["cogs"][0]["type"] == "busy"
    assert sum(count for lane in [*lanes, take["rest"]] for count, _, _ in lane) == take["events"] == 12051

    louder = "".join(steady(f"loud.{i}", "a/shop", 60, 0, 20) for i in range(41))
    (take,) = report(write("in.csv", slowing() + louder), "--speed", 50)
    assert take["cogs"][0]["type"] == "db.query" and "lane" in take["cogs"][0]


@pytest.mark.parametrize("arguments, status, words", [
    ("in.csv", 2, "-o out.html"),
    ("- - -o out.html", 2, "only one input"),
    ("in.csv absent.csv -o out.html", 1, "cannot read absent.csv"),
    ("in.csv bad.csv -o out.html", 1, "bad.csv"),
    ("in.csv long.csv -o long.csv", 1, "long.csv"),
    ("long.csv -o out.html", 1, "--speed"),
    ("in.csv --from 5 --to 6 -o out.html", 1, "in.csv"),
])
def test_a_refusal_names_its_cause_and_changes_no_file(arguments, status, words):
    write("in.csv", "0,a,0.5,s,\n")
    write("bad.csv", "soon,a,0.5,s,\n")
    write("long.csv", "0,a,0.5,s,\n9000,a,0.5,s,\n")
    Path("out.html").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in run("earshot", "report", *arguments.split(), status=status).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_failed_write_leaves_no_page():
    done = run("earshot", "report", write("in.csv", slowing()), "-o", "out.html", status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000)))
    assert "cannot write out.html: File too large" in done.stderr
    assert list(Path().iterdir()) == [Path("in.csv")]


def test_the_sound_is_in_step_with_the_events(browser):
    report(write("in.csv", "2.25,test.tick,0.5,s,\n3,test.tick,0.5,s,\n"), "--from", 2)
    encoded = re.search(r'class="sound">(.*?)<', Path("out.html").read_text())[1]
    onset, duration = browser.value(f"""new OfflineAudioContext(2, 1, 48000)
        .decodeAudioData(Uint8Array.from(atob("{encoded}"), c => c.charCodeAt(0)).buffer)
        .then(sound => [sound.getChannelData(0).findIndex(x => Math.abs(x) > 0.01) / 48000, sound.duration])""")
    assert onset == pytest.approx(0.25, abs=0.005) and duration == pytest.approx(1.5, abs=0.03)


def test_mouse_and_keyboard_seek_and_play(browser):
    show(browser, write("in.csv", slowing()), "--speed", 2)
    browser.click(".track", across=0.8)
    assert times(browser) == pytest.approx([8], abs=0.05)
    assert browser.texts(".label .quality") == ["0.70", "0.40"]
    for key, position in [("p", 5), ("0", 0), ("ArrowRight", 0.5), ("n", 5), ("ArrowLeft", 4.5)]:
        browser.press(key)
        assert times(browser) == pytest.approx([position], abs=0.15), key
    browser.press(" ")
    browser.wait_for("parseFloat(lanes.style.getPropertyValue('--playhead')) > 47")
    browser.press(" ")
    assert browser.texts("#play") == ["Play"]
    browser.press("0")
    browser.press("Tab")
    assert "db.query became heavier" in browser.value("document.activeElement.textContent")
    browser.press("Enter")
    assert browser.texts("#play") == ["Pause"] and times(browser)[0] > 4.8


def test_one_key_switches_at_the_same_moment_and_a_table_gives_the_changes(browser):
    fixed = (steady("db.query", "b/shop", 50, 0, 16) + steady("fs.read", "b/shop", 60, 0, 16)
             + steady("fs.read", "b/backup", 10, 0, 16))
    show(browser, write("before.csv", slowing()), write("after.csv", fixed), "--speed", 2)
    browser.click(".track", across=0.7)
    browser.press("b")
    assert times(browser) == pytest.approx([7, 7], abs=0.05)
    assert browser.texts("[aria-pressed=true]") == ["After"] and browser.texts(".label .quality")[0] == "0.40"
    browser.press("0")
    browser.press(" ")
    browser.press("b")
    assert browser.value(f"{SOUNDS}.map(sound => sound.paused)") == [False, True]
    causes = json.loads(run("earshot", "diff", "before.csv", "after.csv", "--json").stdout)["causes"]
    assert {(cause["type"], cause["change"]) for cause in causes} == {
        ("db.query", "lighter"), ("fs.read", "started"), ("fs.read", "faster")}
    assert browser.texts("td:first-child > :first-child") == [cause["summary"] for cause in causes]
    assert browser.texts("td:nth-child(2)") == [cause["source"] for cause in causes]


def test_names_stay_text_and_fit_a_phone_and_nothing_reaches_the_network(browser):
    name = "</script><!--<img src=x onerror=alert(1)>" + "w" * 150
    path = write("<b>.csv", slowing(name, name + "\x1b\u202e\udcff"))
    show(browser, path, path, "--speed", 20, width=360, scheme="dark")
    assert browser.texts(".label strong")[0] == name and not browser.texts("img, b")
    assert browser.texts(".note") == [name + "\\u001b\\u202e\ufffd"]
    assert browser.value("document.documentElement.scrollWidth") <= 360
    with socket.create_server(("127.0.0.1", 0)) as ours:
        assert browser.value(f"""new Promise(resolve => {{
            addEventListener("securitypolicyviolation", event => resolve(event.effectiveDirective));
            fetch("http://127.0.0.1:{ours.getsockname()[1]}").catch(() => {{}}) }})""") == "connect-src"
