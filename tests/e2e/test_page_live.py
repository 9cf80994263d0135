"""The live page, as a person uses it."""

import json
import signal

import pytest

from harness import web
from harness.page import MARKUP, PHONE, expect, is_too_wide, lanes, small_targets, text
from harness.processes import run


@pytest.fixture
def server(serve):
    server = serve("-o", "live.wav", "--web", "0")
    server.links = web.wait_for_links(server.process)
    return server


def send(spawn, type, quality=0.5):
    return spawn("earshot-test", "--type", type, "--rate", 200, "--quality", quality, "--source", "web-1/shop")


def visit(browser, link, **view):
    browser.open(link.url(), **view)
    expect(browser, "#status", ["Live"])


def test_an_incident_shows_as_it_opens_and_is_explained_replayed_and_saved(browser, server, spawn):
    visit(browser, server.links[0])
    expect(browser, "#finding", ["No events are arriving."])
    send(spawn, "db.query")
    expect(browser, "#finding", ["Nothing unusual is going on."])
    server.settle(received=1400)
    send(spawn, f"http.5xx.{MARKUP}")
    expect(browser, "#incidents .summary", f"http.5xx.{MARKUP} started")
    expect(browser, "#finding", "started")
    assert "started" in browser.value("document.title") and not browser.texts("img, b")

    browser.click("#explain")
    expect(browser, "#answers .summary", "started")
    assert lanes(browser) == [f"http.5xx.{MARKUP}", "db.query"]
    expect(browser, "#play", ["Pause"])
    started = text(browser, "#position")
    browser.wait_for(f"position.textContent > '{started}'")
    expect(browser, "#quantiles", "median about 0.5")

    browser.click("#save-recording")
    kept = json.loads(run("earshot", "what", browser.downloaded("*.ear"), "--json").stdout)
    assert kept["incidents"][0]["causes"][0]["type"].startswith("http.5xx")
    browser.click("#save-report")
    browser.open(browser.downloaded("*.html"))
    expect(browser, "#finding", "started")


def test_the_mix_follows_the_page_and_the_page_follows_the_mix(each_browser, server, spawn):
    browser = each_browser
    send(spawn, "db.query")
    visit(browser, server.links[0])
    expect(browser, "#rows .title", ["db.query"])
    browser.press("ArrowDown")
    browser.press("m")
    expect(browser, "#rows .state", ["muted"])
    browser.press("u")
    expect(browser, "#rows .state", [])
    browser.value("(() => { effect.value = 'bell'; effect.dispatchEvent(new Event('change')); })()")
    server.process.wait_until(lambda: server.stats()["cogs"][0]["effect"] == "bell", "remapping")
    expect(browser, "#rows .effect", ["bell"])

    server.ctl("db", "bell", "--", "-20")
    expect(browser, "[data-channel=bell] output", ["-20 dB"])
    browser.value("document.querySelector('[data-channel=bell] input').focus()")
    browser.press("ArrowLeft")
    expect(browser, "[data-channel=bell] output", ["-21 dB"])
    browser.click("#preset-name")
    browser.type("night")
    browser.press("Enter")
    expect(browser, "#preset option", "night")


def test_a_page_that_has_lost_its_server_says_so_and_comes_back(browser, server, spawn):
    send(spawn, "db.query")
    visit(browser, server.links[1], **PHONE)
    expect(browser, "#rows .title", ["db.query"])
    assert browser.value("[master, presets, mute].map((each) => each.offsetWidth)") == [0, 0, 0]
    assert not is_too_wide(browser) and small_targets(browser) == []
    server.process.popen.send_signal(signal.SIGSTOP)
    try:
        expect(browser, "#alarm", "No connection to the server since")
        assert text(browser, "#finding").startswith("Not connected")
        assert browser.value("document.title").startswith("NOT CONNECTED")
    finally:
        server.process.popen.send_signal(signal.SIGCONT)
    expect(browser, "#status", ["Live"])
    assert text(browser, "#alarm") == ""
