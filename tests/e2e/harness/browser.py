"""What tests can do with a page, in any browser. The drivers are in chromium.py, firefox.py and webkit.py.

Every browser reaches 127.0.0.1, localhost and earshot.test, which is 127.0.0.1 but no secure context, and nothing else.
"""

import base64
import contextlib
import itertools
import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from harness.processes import Process
from harness.waiting import wait_until

PATIENCE_S = 60
HOSTS = ["127.0.0.1", "localhost", "earshot.test"]
# Each key's code in WebDriver, and in Windows, which Chromium goes by.
KEYS = {
    "Backspace": ("\ue003", 8), "Tab": ("\ue004", 9), "Enter": ("\ue006", 13), "Shift": ("\ue008", 16),
    "Control": ("\ue009", 17), "Alt": ("\ue00a", 18), "Escape": ("\ue00c", 27), "PageUp": ("\ue00e", 33),
    "PageDown": ("\ue00f", 34), "End": ("\ue010", 35), "Home": ("\ue011", 36), "ArrowLeft": ("\ue012", 37),
    "ArrowUp": ("\ue013", 38), "ArrowRight": ("\ue014", 39), "ArrowDown": ("\ue015", 40), "Delete": ("\ue017", 46),
    "Meta": ("\ue03d", 91),
}


def line(start, end, n_steps=5):
    return [tuple(round(a + (b - a) * step / n_steps) for a, b in zip(start, end)) for step in range(n_steps + 1)]


class Browser:
    """A place is a selector, which stands for the middle of its element, or the (x, y) that point() gives.

    A driver adds start(), reset(), value(), navigate(), emulate(), preload(), perform(), set_hidden(), capture()
    and errors. Input is WebDriver's actions.
    """

    name = None
    programs = []
    has_touch = True

    def __init__(self):
        for program in [*self.programs, "pulseaudio"]:
            if not shutil.which(program):
                pytest.skip(f"{self.name} needs {program}, which is not installed")
        self.serial = itertools.count(1)
        with contextlib.ExitStack() as self.stack:
            self.home = Path(self.stack.enter_context(
                tempfile.TemporaryDirectory(prefix="earshot-", ignore_cleanup_errors=True)))
            self.downloads = self.home / "downloads"
            self.downloads.mkdir()
            self.environment = {"HOME": str(self.home), "XDG_RUNTIME_DIR": str(self.home), "LC_ALL": "C.UTF-8",
                                "PATH": os.environ["PATH"], "DBUS_SESSION_BUS_ADDRESS": "disabled:",
                                "PULSE_SERVER": f"unix:{self.home}/sound"}
            # A proxy that refuses every connection, for whatever is not in HOSTS.
            refuser = self.stack.enter_context(socket.socket())
            refuser.bind(("127.0.0.1", 0))
            self.proxy_port = refuser.getsockname()[1]
            self.start_sound()
            self.start()
            self.stack = self.stack.pop_all()

    def spawn(self, *argv, **options):
        return self.stack.enter_context(Process(*argv, env=self.environment, cwd=self.home, **options))

    def start_sound(self):
        """Without norewinds, the sink runs up to two seconds ahead."""
        # Chromium resamples to the server's default rate, whatever the sink's is.
        (self.home / "daemon.conf").write_text("default-sample-rate = 48000\n")
        self.environment["PULSE_CONFIG"] = str(self.home / "daemon.conf")
        server = self.spawn("pulseaudio", "-n", "--exit-idle-time=-1", "--realtime=no", "--disable-shm",
                            "-L", "module-null-sink rate=48000 norewinds=1",
                            "-L", f"module-native-protocol-unix auth-anonymous=1 socket={self.home}/sound")
        server.wait_until((self.home / "sound").exists, "listening")

    def clean(self):
        """Leaves a blank page in front, with nothing stored, preloaded or downloaded, and no errors."""
        self.reset()
        for path in self.downloads.iterdir():
            path.unlink()
        self.errors.clear()

    def close(self):
        self.stack.close()

    def open(self, target, width=1200, height=800, scheme="light", before=None):
        """Loads a path or a URL afresh. The script `before` runs ahead of the page's own, until the next open()."""
        url = target if "://" in str(target) else Path(target).resolve().as_uri() + f"?{next(self.serial)}"
        if "#" in url:
            self.navigate("about:blank")
        self.emulate(width, height, scheme)
        self.preload(before or "")
        self.navigate(url)
        self.wait_for(f"innerWidth == {width} && innerHeight == {height}"
                      f" && matchMedia('(prefers-color-scheme: {scheme})').matches")

    def wait_for(self, expression):
        return wait_until(lambda: self.value(expression), expression)

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => each.textContent)")

    def point(self, place, across=0.5, down=0.5):
        """A point of an element, which is scrolled to if that point is out of view."""
        if not isinstance(place, str):
            return tuple(round(each) for each in place)
        return tuple(self.value(f"""(element => {{
            const find = (box = element.getBoundingClientRect()) =>
                [box.x + {across} * box.width, box.y + {down} * box.height].map(Math.floor);
            const [x, y] = find();
            if (x < 0 || y < 0 || x >= innerWidth || y >= innerHeight)
                element.scrollIntoView({{block: "center", behavior: "instant"}});
            return find();
        }})(document.querySelector({json.dumps(place)}))"""))

    def _keys(self, *strokes):
        actions = [{"type": type, "value": KEYS.get(key, [key])[0]} for type, key in strokes]
        self.perform([{"type": "key", "id": "keyboard", "actions": actions}])

    @contextlib.contextmanager
    def holding(self, *keys):
        """Keeps keys such as "Shift" down during other input."""
        self._keys(*(("keyDown", key) for key in keys))
        try:
            yield
        finally:
            self._keys(*(("keyUp", key) for key in reversed(keys)))

    def press(self, key, *modifiers):
        """The key is a character or one of KEYS: press("Tab", "Shift")."""
        keys = [*modifiers, key]
        self._keys(*(("keyDown", each) for each in keys), *(("keyUp", each) for each in reversed(keys)))

    def type(self, text):
        self._keys(*((type, character) for character in text for type in ("keyDown", "keyUp")))

    def _trace(self, pointer, *paths, n_presses=1):
        """Takes one pointer down each path, all at once."""
        sources = []
        for number, path in enumerate(paths):
            first, *rest = ({"type": "pointerMove", "x": x, "y": y, "duration": 0} for x, y in path)
            stroke = [{"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
            sources.append({"type": "pointer", "id": f"{pointer}{number}", "parameters": {"pointerType": pointer},
                            "actions": [first, *stroke * n_presses]})
        assert pointer == "mouse" or self.has_touch, f"{self.name} takes no touch"
        self.perform(sources)

    def hover(self, place, across=0.5):
        self._trace("mouse", [self.point(place, across)], n_presses=0)

    def click(self, place, across=0.5, count=1):
        self._trace("mouse", [self.point(place, across)], n_presses=count)

    def drag(self, start, end):
        self._trace("mouse", line(self.point(start), self.point(end)))

    def wheel(self, place, dy, dx=0):
        x, y = self.point(place)
        scroll = {"type": "scroll", "x": x, "y": y, "deltaX": dx, "deltaY": dy}
        self.perform([{"type": "wheel", "id": "wheel", "actions": [scroll]}])

    def tap(self, place, across=0.5):
        self._trace("touch", [self.point(place, across)])

    def swipe(self, start, end):
        self._trace("touch", line(self.point(start), self.point(end)))

    def pinch(self, place, start_px, end_px):
        """Moves two fingers, side by side, from one distance apart to the other."""
        x, y = self.point(place)
        self._trace("touch", *(line((x + side * start_px, y), (x + side * end_px, y)) for side in (-0.5, 0.5)))

    def hide(self):
        self.set_hidden(True)
        self.wait_for("document.hidden")

    def show(self):
        self.set_hidden(False)
        self.wait_for("!document.hidden")

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.capture()))

    def downloaded(self, pattern="*"):
        """Waits until a download whose name matches is complete, and returns its path."""

        def find():
            paths = list(self.downloads.iterdir())
            if not any(path.suffix in (".crdownload", ".part", ".wkdownload") for path in paths):
                return next((path for path in paths if path.match(pattern) and path.stat().st_size), None)

        return wait_until(find, f"a download of {pattern}")
