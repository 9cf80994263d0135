"""The browser harness does what the tests of the page rely on."""

import contextlib
import functools
import http.server
import struct
import threading
from pathlib import Path

import pytest

from harness.waiting import wait_until

PAGE = """<!DOCTYPE html>
<meta http-equiv="Content-Security-Policy"
    content="default-src 'none'; connect-src *; media-src blob:; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<input><button>Play</button><div style="height: 200px; touch-action: none; user-select: none"></div>
<a download="saved.txt">Save</a>
<script>
const order = [window.early, "page"], seen = [], sound = new Audio();
for (const type of ["keydown", "pointerdown", "pointerup", "dblclick", "wheel"])
    addEventListener(type, (event) => event.isTrusted && seen.push(event));
const all = (type, ...keys) => seen.filter((each) => each.type == type).map((each) => keys.map((key) => each[key]));
// Silent MP3 frames, of 128 kbit/s at 48 kHz.
const frame = new Uint8Array(384);
frame.set([0xff, 0xfb, 0x94, 0]);
sound.src = URL.createObjectURL(new Blob(Array(400).fill(frame), {type: "audio/mpeg"}));
document.querySelector("a").href = URL.createObjectURL(new Blob(["kept"]));
function start() {
    window.context = new AudioContext();
    const tone = new OscillatorNode(context);
    tone.connect(context.destination);
    tone.start();
    return sound.play().then(() => "played", (error) => error.name);
}
document.querySelector("button").onclick = start;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
</script>"""


@contextlib.contextmanager
def serving(address):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path.cwd())
    with http.server.ThreadingHTTPServer((address, 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@pytest.fixture
def page(each_browser):
    Path("page.html").write_text(PAGE)
    each_browser.open("page.html")
    return each_browser


def test_a_phone_in_the_dark(page):
    page.open("page.html", 390, 844, "dark", before="window.early = 'test'")
    assert page.value("({order, dark: matchMedia('(prefers-color-scheme: dark)').matches})") == {
        "order": ["test", "page"], "dark": True}
    page.screenshot("page.png")
    assert struct.unpack(">II", Path("page.png").read_bytes()[16:24]) == (390, 844)
    page.open("page.html")
    page.value("order.push(1); order.push(2);")
    assert page.value("order") == [None, "page", 1, 2]


def test_keys_mouse_and_touch(page):
    page.click("input")
    page.type("Db.q-1 /x")
    page.press("Backspace")
    page.press("ArrowLeft", "Shift")
    assert page.value("document.querySelector('input').value") == "Db.q-1 /"
    assert page.value("all('keydown', 'key', 'shiftKey').at(-1)") == ["ArrowLeft", True]
    page.press("Tab")
    assert page.value("document.activeElement.tagName") == "BUTTON"
    with page.holding("Shift"):
        page.drag((50, 100), (150, 120))
    assert page.value("all('pointerup', 'clientX', 'clientY', 'shiftKey').at(-1)") == [150, 120, True]
    page.click("div", count=2)
    page.wait_for("all('dblclick').length == 1")
    page.wheel("div", 120)
    assert page.wait_for("all('wheel', 'deltaY')")[0][0] > 0
    if page.has_touch:
        page.tap((60, 100))
        page.swipe((60, 100), (90, 100))
        page.pinch((200, 100), 40, 200)
        page.wait_for("all('pointerup', 'pointerType').filter(([type]) => type == 'touch').length == 4")
        assert sorted(page.value("all('pointerup', 'clientX').slice(-4)")) == [[60], [90], [100], [300]]


def test_sound_needs_a_click_and_then_runs(page):
    assert page.value("start()") == "NotAllowedError"
    assert page.value("context.state") != "running"
    page.click("button")
    page.wait_for("context.currentTime > 0.2 && sound.currentTime > 0.2")
    page.hide()
    page.wait_for(f"context.currentTime > {page.value('context.currentTime') + 0.3}")


def test_a_hidden_page_has_slow_timers(page):
    page.hide()
    page.wait_for("""(async (start) => {
        for (let n = 0; n < 12 && Date.now() - start < 700; n++) await pause(1);
        return Date.now() - start >= 700;
    })(Date.now())""")
    page.show()
    assert page.value("new Promise(requestAnimationFrame)") > 0


def test_errors_are_collected(page):
    Path("bad.html").write_text(PAGE + "<img src='data:,'><script>Promise.reject(Error('lost')); absent()</script>")
    page.open("bad.html")
    for word in ("absent", "lost", "Policy"):
        wait_until(lambda: word in str(page.errors), word)
    page.errors.clear()


def test_downloads(page):
    page.click("a")
    assert page.downloaded("saved.txt").read_text() == "kept"


def test_only_the_listed_hosts_are_reached_and_nothing_is_kept(page):
    with serving("127.0.0.1") as port, serving("127.0.0.2") as unlisted:
        page.open(f"http://earshot.test:{port}/page.html")
        assert page.value("isSecureContext") is False
        reach = "fetch('http://{}/page.html', {{mode: 'no-cors'}}).then(() => true, () => false)"
        assert page.value(reach.format(f"localhost:{port}"))
        assert not page.value(reach.format(f"127.0.0.2:{unlisted}"))
        page.value("localStorage.kept = sessionStorage.kept = 1")
        page.clean()
        page.open(f"http://earshot.test:{port}/page.html")
        assert page.value("localStorage.length + sessionStorage.length") == 0
