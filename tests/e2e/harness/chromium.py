"""Headless Chromium, driven through its DevTools pipe."""

import json
import os
import select
import socket

from harness.browser import KEYS, PATIENCE_S, Browser
from harness.waiting import wait_until

FLAGS = [
    "--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run", "--disable-sync", "--disable-quic",
    "--disable-background-networking", "--disable-component-update", "--disable-extensions",
    "--disable-dev-shm-usage", "--no-proxy-server", "--autoplay-policy=document-user-activation-required",
    "--host-resolver-rules=MAP earshot.test 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # Chromium has no sandbox for root
]
NAMED_KEYS = {value: (name, code) for name, (value, code) in KEYS.items()}
MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}


class Chromium(Browser):
    name = "chromium"
    programs = ["chromium"]

    def start(self):
        self.pipe, theirs = socket.socketpair()
        self.pending, self.session, self.context, self._errors = b"", {}, {}, []
        with theirs:
            self.spawn("sh", "-c", 'exec chromium "$@" 3<&0 4>&0 </dev/null', "sh", *FLAGS,
                       f"--user-data-dir={self.home}/profile", "about:blank", stdin=theirs)
        self.stack.enter_context(self.pipe)  # Chromium quits when it closes

    def call(self, method, **params):
        session = {} if method.startswith(("Target.", "Browser.")) else self.session
        request = {"id": next(self.serial), "method": method, "params": params, **session}
        self.pipe.sendall(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self.pending:
                assert select.select([self.pipe], [], [], PATIENCE_S)[0], f"no answer to {method}"
                more = self.pipe.recv(1 << 20)
                assert more, "Chromium has gone"
                self.pending += more
            text, self.pending = self.pending.split(b"\0", 1)
            message = json.loads(text)
            if message.get("id") == request["id"]:
                assert "result" in message, message
                return message["result"]
            if message.get("method") == "Runtime.exceptionThrown":
                details = message["params"]["exceptionDetails"]
                self._errors.append(details.get("exception", {}).get("description") or str(details))
            if message.get("method") == "Log.entryAdded" and "Content Security Policy" in str(message):
                self._errors.append(message["params"]["entry"]["text"])

    @property
    def errors(self):
        self.call("Runtime.getIsolateId")  # reads the events so far
        return self._errors

    def reset(self):
        if self.context:
            self.call("Target.disposeBrowserContext", **self.context)
        self.context = self.call("Target.createBrowserContext")
        self.tab = self.call("Target.createTarget", url="about:blank", **self.context)
        self.session = self.call("Target.attachToTarget", flatten=True, **self.tab)
        self.script, self.cover, self.modifiers = None, None, 0
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.downloads), **self.context)
        for domain in ("Runtime", "Log", "Page"):
            self.call(f"{domain}.enable")

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True,
                           allowUnsafeEvalBlockedByCSP=False)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def navigate(self, url):
        loader = self.call("Page.navigate", url=url).get("loaderId")
        wait_until(lambda: loader in (None, self.call("Page.getFrameTree")["frameTree"]["frame"]["loaderId"]), url)
        self.wait_for("document.readyState == 'complete'")

    def emulate(self, width, height, scheme):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def preload(self, script):
        if self.script:
            self.call("Page.removeScriptToEvaluateOnNewDocument", **self.script)
        self.script = self.call("Page.addScriptToEvaluateOnNewDocument", source=f"(() => {{{script}\n}})()")

    def set_hidden(self, is_hidden):
        if is_hidden and not self.cover:
            self.cover = self.call("Target.createTarget", url="about:blank", **self.context)
        self.call("Target.activateTarget", **(self.cover if is_hidden else self.tab))

    def capture(self):
        return self.call("Page.captureScreenshot")["data"]

    def perform(self, sources):
        kind = sources[0].get("parameters", {}).get("pointerType", sources[0]["type"])
        send = {"key": self._key, "mouse": self._mouse, "touch": self._touch, "wheel": self._wheel}[kind]
        self.is_down, self.n_clicks = False, 0
        for actions in zip(*(source["actions"] for source in sources)):
            if actions[0]["type"] == "pointerMove":
                self.points = [{"x": action["x"], "y": action["y"]} for action in actions]
            send(actions[0])
            self.is_down = {"pointerDown": True, "pointerUp": False}.get(actions[0]["type"], self.is_down)

    def _key(self, action):
        value, is_down = action["value"], action["type"] == "keyDown"
        is_plain = value.isascii() and (value.isalnum() or value == " ")
        key, code = NAMED_KEYS.get(value, (value, ord(value.upper()) if is_plain else 0))
        bit = MODIFIERS.get(key, 0)
        self.modifiers = self.modifiers | bit if is_down else self.modifiers & ~bit
        if self.modifiers & MODIFIERS["Shift"] and len(key) == 1:
            key = key.upper()
        text = "\r" if key == "Enter" else key if len(key) == 1 else ""
        is_typed = is_down and not self.modifiers & ~MODIFIERS["Shift"]
        self.call("Input.dispatchKeyEvent", type=action["type"], key=key, windowsVirtualKeyCode=code,
                  text=text if is_typed else "", modifiers=self.modifiers)

    def _mouse(self, action):
        type = "mouse" + {"pointerMove": "Moved", "pointerDown": "Pressed", "pointerUp": "Released"}[action["type"]]
        self.n_clicks += type == "mousePressed"
        self.call("Input.dispatchMouseEvent", type=type, modifiers=self.modifiers, clickCount=self.n_clicks,
                  button="left" if self.is_down or type == "mousePressed" else "none", **self.points[0])

    def _touch(self, action):
        type = {"pointerMove": "touchMove", "pointerDown": "touchStart", "pointerUp": "touchEnd"}[action["type"]]
        points = [{"id": number, **point} for number, point in enumerate(self.points) if type != "touchEnd"]
        if self.is_down or type == "touchStart":
            self.call("Input.dispatchTouchEvent", type=type, touchPoints=points)

    def _wheel(self, action):
        self.call("Input.dispatchMouseEvent", **{**action, "type": "mouseWheel"}, modifiers=self.modifiers)
