"""Headless Chromium, driven through its DevTools pipe."""

import json
import os
import select
import socket
from pathlib import Path

from harness.waiting import wait_until

PATIENCE_S = 60
FLAGS = [
    "--headless", "--remote-debugging-pipe", "--mute-audio", "--disable-gpu", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-extensions",
    "--disable-dev-shm-usage", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # Chromium has no sandbox for root
]
KEY_CODES = {"Tab": 9, "Enter": 13, " ": 32, "ArrowLeft": 37, "ArrowRight": 39}


class Browser:
    def __init__(self, spawn, profile):
        self.pipe, theirs = socket.socketpair()
        self.pending, self.n_calls, self.session, self.errors = b"", 0, {}, []
        with theirs:
            spawn("sh", "-c", 'exec chromium "$@" 3<&0 4>&0 </dev/null', "sh", *FLAGS,
                  f"--user-data-dir={profile}", "about:blank", stdin=theirs)
        pages = wait_until(lambda: [target for target in self.call("Target.getTargets")["targetInfos"]
                                    if target["type"] == "page"], "a tab")
        self.session = self.call("Target.attachToTarget", targetId=pages[0]["targetId"], flatten=True)
        self.call("Runtime.enable")

    def call(self, method, **params):
        self.n_calls += 1
        request = {"id": self.n_calls, "method": method, "params": params, **self.session}
        self.pipe.sendall(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self.pending:
                assert select.select([self.pipe], [], [], PATIENCE_S)[0], f"no answer to {method}"
                more = self.pipe.recv(1 << 20)
                assert more, "Chromium has gone"
                self.pending += more
            text, self.pending = self.pending.split(b"\0", 1)
            message = json.loads(text)
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"])
            if message.get("id") == self.n_calls:
                assert "result" in message, message
                return message["result"]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, expression):
        wait_until(lambda: self.value(expression), expression)

    def open(self, path, width=1200, height=800, scheme="light"):
        url = Path(path).resolve().as_uri() + f"?{self.n_calls}"
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Page.navigate", url=url)
        self.wait_for(f"location.href == '{url}' && document.readyState == 'complete'")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => each.textContent)")

    def press(self, key):
        code = KEY_CODES.get(key) or ord(key.upper())
        text = "\r" if key == "Enter" else key if len(key) == 1 else ""
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code, text=text)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)

    def click(self, selector, across=0.5):
        box = self.value(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        for type in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=type, button="left", clickCount=1,
                      x=box["x"] + across * box["width"], y=box["y"] + box["height"] / 2)

    def close(self):
        """Chromium quits when its pipe closes."""
        self.pipe.close()
