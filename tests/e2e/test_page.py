"""A report's page, by mouse, touch and keys."""

import json
from pathlib import Path

import pytest

from harness import stacks, wire
from harness.page import MARKUP, PHONE, drawn, expect, is_too_wide, lanes, small_targets, text
from harness.processes import run
from harness.stacks import Sample

FAST, SLOW = 0.528, 0.786  # 5 ms and 318 ms


def rows(type, source, rate, start, end, quality=FAST, detail="", note=""):
    return "".join(f"{start + i / rate:.6f},{type},{quality},{source},duration,{detail},{note}\n"
                   for i in range(round((end - start) * rate)))


def slowing(type="db.query", source="a/shop", at=12, end=20, quality=SLOW, **names):
    return rows(type, source, 50, 0, at, **names) + rows(type, source, 50, at, end, quality, **names)


def write(path, text):
    Path(path).write_bytes(("time,type,quality,source,unit,detail,note\n" + text).encode(errors="surrogateescape"))
    return path


def show(browser, *arguments, **view):
    run("earshot", "report", *arguments, "-o", "out.html")
    browser.open("out.html", **view)
    browser.wait_for("'ready' in document.body.dataset")


def summaries(key, *arguments):
    return [each["summary"] for each in json.loads(run("earshot", *arguments, "--json").stdout)[key]]


def position(browser):
    minutes, seconds = text(browser, "#position").split(":")
    return 60 * int(minutes) + float(seconds)


def span(browser):
    return text(browser, "#span").removesuffix(" shown")


def test_it_opens_with_the_finding_in_units_and_at_the_time_of_day(each_browser, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    Path("in.csv").write_text("time,type,quality,unit\n" + "".join(
        f"2026-03-01T14:02:{i / 50:06.3f}Z,db.query,{FAST if i < 600 else SLOW},duration\n" for i in range(1000)))
    show(each_browser, "in.csv", "--speed", 10)
    assert text(each_browser, "#finding").startswith("db.query became 64 times slower: 5 ms to 318 ms")
    assert text(each_browser, "#incidents .when") == "14:02:12 · for 8 s"
    assert {"14:02:05", "14:02:10"} <= set(each_browser.texts("#axis span"))
    assert text(each_browser, "#rows .rate").startswith("50/s")
    assert text(each_browser, "#rows .quality") == "4.97 ms to 318 ms"


def test_choosing_an_incident_shows_its_lane_and_plays_it_and_space_pauses(each_browser):
    quiet = "".join(rows(f"quiet.{i}", "a/shop", 60, 0, 60) for i in range(20))
    show(each_browser, write("in.csv", quiet + slowing("fs.read", at=15, end=60, quality=0.6)
                             + slowing("http.request", "b/web", at=45, end=60)), "--speed", 4)
    by_weight = summaries("incidents", "what", "in.csv")
    assert each_browser.texts("#incidents .summary") == by_weight and by_weight[0].startswith("http.request")
    each_browser.click("#order :last-child")
    expect(each_browser, "#incidents .summary", by_weight[::-1])
    each_browser.click("#incidents button")
    assert lanes(each_browser)[0] == text(each_browser, "#rows [aria-selected=true] .title") == "fs.read"
    each_browser.wait_for("position.textContent > '0:15'")
    each_browser.press(" ")
    expect(each_browser, "#play", ["Play"])
    paused = position(each_browser)
    assert 15 <= paused < 44
    each_browser.press(" ")
    expect(each_browser, "#play", ["Pause"])
    assert position(each_browser) >= paused
    each_browser.press(" ")
    for key, start in [("0", 0), ("n", 14), ("n", 44), ("n", 44), ("p", 14)]:
        each_browser.press(key)
        assert position(each_browser) == pytest.approx(start, abs=0.5), key


def test_every_type_source_and_detail_can_be_reached_and_found(browser):
    crowd = "".join(rows(f"type.{t}", f"host-{h}/app", 2, 0, 2, detail=f"/route/{t}x{h}")
                    for t in range(60) for h in range(5))
    show(browser, write("in.csv", crowd), "--no-sound", height=1100)
    seen = set(lanes(browser))
    browser.press("ArrowDown")
    for _ in range(6):
        browser.press("PageDown")
        seen |= set(lanes(browser))
    assert seen == {f"type.{t}" for t in range(60)}
    assert browser.value("axis.getBoundingClientRect().top > 0 && lanes.scrollTop > 0")
    browser.press("/")
    browser.type("41X3")
    assert lanes(browser) == ["type.41", "host-3/app", "/route/41x3"]
    browser.press("Enter")
    expect(browser, "#spread-title", ["Durations of type.41 /route/41x3 from host-3/app"])
    browser.press("/")
    browser.press("a", "Control")
    browser.type("type.59")
    browser.press("Enter")
    browser.press("Enter")
    assert sorted(lanes(browser)) == [*(f"host-{h}/app" for h in range(5)), "type.59"]


def test_zoom_goes_down_to_a_tenth_of_a_second_by_keys_mouse_and_touch(each_browser):
    browser = each_browser
    show(browser, write("in.csv", rows("db.query", "a/shop", 100, 0, 64.01)), "--no-sound")
    browser.type("+" * 12)
    assert span(browser) == "100 ms"
    expect(browser, "#rows .rate", "100/s")
    browser.press("f")
    assert span(browser) == "64 s"
    browser.wheel("#axis", -120)
    browser.wait_for("parseFloat(span.textContent) < 64")
    if browser.has_touch:  # WebKit's driver has neither touch nor Ctrl with the wheel
        browser.press("f")
        with browser.holding("Control"):
            browser.wheel("#rows .track", -120)
        browser.wait_for("parseFloat(span.textContent) < 64")
        browser.press("f")
        browser.pinch("#rows .track", 100, 400)
        assert float(span(browser).split()[0]) == pytest.approx(16, rel=0.1)
        before = browser.texts("#axis span")
        browser.swipe(browser.point("#rows .track", 0.9), browser.point("#rows .track", 0.1))
        drawn(browser)
        assert browser.texts("#axis span")[0] > before[0]


def test_a_range_shows_the_spread_of_its_own_durations(browser):
    show(browser, write("in.csv", slowing(end=20.02)), "--no-sound")
    browser.drag(browser.point("#axis", 0.9), browser.point("#axis", 0.7))
    assert text(browser, "#range")[:6] in ("0:13.9", "0:14.0")
    expect(browser, "#quantiles", "median about 3")
    assert int(text(browser, "#quantiles").split()[0]) == pytest.approx(200, abs=10)
    browser.press("0")
    for _ in range(4):
        browser.press("ArrowRight", "Shift")
    assert text(browser, "#range") == "0:00.0 to 0:04.0 · 4 s"
    expect(browser, "#quantiles", "median about 4.7 ms")
    browser.press("z")
    assert span(browser) == "4 s"


def record_stacks(serve, path, busy_ms):
    samples = [Sample(["main", MARKUP], 0, busy_ms), Sample(["main", "query"], busy_ms, 4000 - busy_ms, "lock")]
    server = serve("-o", "live.wav", "--record", path)
    server.send(wire.encode(wire.Batch([wire.Run("db.query", 3)])),
                stacks.encode(wire.Batch(sequence=1), stacks.pack(samples)), b"bad")
    server.settle(invalid=1)
    assert server.process.stop() == 0
    return path


def test_the_flame_graph_parts_busy_from_waiting_and_a_comparison_shows_what_grew(browser, serve):
    before, after = record_stacks(serve, "a.ear", busy_ms=1000), record_stacks(serve, "b.ear", busy_ms=3000)
    show(browser, before, "--no-sound")
    expect(browser, "#flame > div", "query")
    browser.click("#flame-states .busy")
    assert browser.texts("#flame > div") == ["all", "shop", "main", MARKUP]
    browser.click("#flame-states :first-child")
    for key in ["Tab", "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowDown"]:
        browser.press(key)
    assert text(browser, "#frame") == "query (shop.py:2): 75%, 0 s busy and 3 s waiting"
    browser.press("Enter")
    assert MARKUP not in browser.texts("#flame > div")

    show(browser, before, after, "--no-sound")
    expect(browser, "#flame > div", "query")
    expect(browser, "#finding", [f"{MARKUP} (shop.py:2) was busy for 3 s, in place of 1 s"])
    paint = dict(browser.value("[...flame.children].map((box) => [box.textContent, box.getAttribute('style')])"))
    assert "--grown" in paint[MARKUP] and "--shrunk" in paint["query"]


def test_a_comparison_leads_with_diffs_causes_and_switches_at_the_same_moment(each_browser):
    browser = each_browser
    write("before.csv", rows("db.query", "a/shop", 50, 0, 20) + rows("fs.read", "a/shop", 20, 0, 20))
    write("after.csv", rows("db.query", "b/shop", 50, 0, 40.02, SLOW) + rows("fs.read", "b/shop", 60, 0, 40))
    show(browser, "before.csv", "after.csv", "--speed", 2)
    causes = summaries("causes", "diff", "before.csv", "after.csv")
    assert browser.texts("#changes .summary") == causes and text(browser, "#finding") == causes[0]

    browser.click("#rows .track", across=0.75)
    browser.press("b")
    assert position(browser) == pytest.approx(30, abs=0.2) and browser.texts("#sides [aria-pressed=true]") == ["Before"]
    assert browser.value("document.activeElement.id") == "lanes"
    browser.click("#rows .track", across=0.25)
    browser.click("#sides :last-child")
    assert position(browser) == pytest.approx(10, abs=0.2)
    browser.press(" ")
    browser.wait_for("position.textContent > '0:10.5'")
    browser.press(" ")
    expect(browser, "#play", ["Play"])
    assert 10.5 < position(browser) < 30 and browser.texts("#sides [aria-pressed=true]") == ["After"]

    browser.value("changes.querySelector('button').focus()")
    browser.press("Enter")
    browser.press("b")
    drawn(browser)
    assert causes[0] in browser.value("document.activeElement.closest('#changes button').textContent")


@pytest.mark.parametrize("marker, finding", [('id="report"', "cannot be shown"), ("dispatchEvent(new Event", "became")])
def test_a_comparison_that_is_cut_short_says_so(browser, marker, finding):
    show(browser, write("a.csv", slowing(quality=FAST)), write("b.csv", slowing(at=0)), "--speed", 20)
    assert text(browser, "#alarm") == ""
    page = Path("out.html").read_text()
    Path("cut.html").write_text(page[:page.rindex(marker) + 200])
    browser.open("cut.html")
    expect(browser, "#alarm", "cut short")
    assert finding in text(browser, "#finding")


def test_each_sound_is_explained_and_can_be_heard_alone(browser):
    show(browser, write("in.csv", slowing() + rows("fs.read", "a/shop", 20, 0, 20)), "--speed", 5,
         "--map", "db.*=bell", "--map", "fs.*=wood")
    legend = dict(zip(browser.texts("#sounds .effect"), browser.texts("#sounds .types")))
    assert legend == {"bell": "db.query", "wood": "fs.read"}
    browser.click("#sounds .hear")
    expect(browser, "#sounds .hear", ["Stop", "Hear"])
    browser.click("#play")
    expect(browser, "#sounds .hear", ["Hear", "Hear"])
    assert text(browser, "#notice") == ""


def test_on_a_phone_names_stay_text_and_apart_and_targets_are_large(each_browser):
    browser = each_browser
    name = MARKUP + "w" * 150
    sources = [f"eu-west-1.production.example.com/checkout-worker-{n}-of-the-night-shift-at-the-shop" for n in (1, 2)]
    path = write("<b>.csv", "".join(slowing(name, source, note=name + "\x1b\u202e\udcff") for source in sources))
    show(browser, path, path, "--speed", 20, scheme="dark", **PHONE)
    assert lanes(browser)[0] == name and not browser.texts("img, b")
    assert browser.texts("#incidents .note")[0] == name + "\\u001b\\u202e\ufffd"
    browser.press("/")
    browser.type("worker")
    assert lanes(browser)[1:] == sources
    whole_parts = browser.value("""[...document.querySelectorAll("[aria-level='2'] .title > *")]
        .filter((part) => part.scrollWidth <= part.clientWidth).map((part) => part.textContent)""")
    assert ["worker-1" in whole_parts[0], "worker-2" in whole_parts[1]] == [True, True]
    assert not is_too_wide(browser) and small_targets(browser) == []


def test_a_run_without_events_does_not_pass_for_a_healthy_one(browser):
    show(browser, write("in.csv", ""))
    assert text(browser, "#finding") == "There are no events in this run."


def test_a_short_window_has_room_for_five_lanes(browser):
    path = write("in.csv", "".join(rows(f"quiet.{i}", "a/shop", 10, 0, 2) for i in range(20)))
    show(browser, path, "--speed", 20, width=1280, height=600)
    drawn(browser)
    assert browser.value("document.querySelector('#lanes').clientHeight / "
                         "document.querySelector('#rows .row').offsetHeight") >= 5
