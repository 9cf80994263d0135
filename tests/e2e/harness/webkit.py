"""WebKitGTK on a virtual screen, driven through WebKitWebDriver. Its window is webkit_window.py."""

import http.client
import json
import re
import socket
import sys
from pathlib import Path

import pytest

from harness.browser import HOSTS, PATIENCE_S, Browser
from harness.processes import run

WINDOW = Path(__file__).with_name("webkit_window.py")
# WebDriver has no log, and a private session prints no console.
REPORT_ERRORS = """for (const [type, describe] of Object.entries({
    error: (event) => `${event.message} at ${event.lineno}`,
    unhandledrejection: (event) => String(event.reason),
    securitypolicyviolation: (event) => `Content Security Policy: ${event.violatedDirective} ${event.blockedURI}`,
})) addEventListener(type, (event) =>
    webkit.messageHandlers.window.postMessage(JSON.stringify(["add_error", describe(event)])));"""


class WebKit(Browser):
    name = "webkit"
    programs = ["WebKitWebDriver", "Xvfb"]
    has_touch = False

    def start(self):
        if run(sys.executable, "-c", "import gi; gi.require_version('WebKit2', '4.1')", status=None).returncode:
            pytest.skip("webkit needs python3-gi and gir1.2-webkit2-4.1, which are not installed")
        screen = self.spawn("Xvfb", "-displayfd", "1", "-screen", "0", "2560x1600x24", "-nolisten", "tcp")
        display = screen.wait_until(lambda: screen.stdout.strip(), "a display")
        # GLib asks for both families at once, and now and then gives up on a name that lacks one.
        (self.home / "hosts").write_text("127.0.0.1 localhost earshot.test\n::1 localhost earshot.test\n")
        self.environment.update(DISPLAY=f":{display}", NO_AT_BRIDGE="1", WEBKIT_DISABLE_COMPOSITING_MODE="1",
                                LD_PRELOAD="libnss_wrapper.so", NSS_WRAPPER_HOSTS=str(self.home / "hosts"))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.driver = self.spawn("WebKitWebDriver", "--host=127.0.0.1", f"--port={self.port}")
        self.driver.wait_until(self._is_listening, "listening")
        self.session, self._errors = "/session", []
        window = {"binary": sys.executable, "args": [str(WINDOW), str(self.downloads), str(self.proxy_port), *HOSTS]}
        self.session += "/" + self.call("", capabilities={"alwaysMatch": {
            "webkitgtk:browserOptions": window, "timeouts": {"script": 1000 * PATIENCE_S}}})["sessionId"]

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def call(self, path, method="POST", **params):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        connection.request(method, self.session + path, json.dumps(params).encode() if method == "POST" else None)
        with connection.getresponse() as response:
            value = json.load(response)["value"]
        connection.close()
        assert response.status == 200, (value, self.driver.stderr[-2000:])
        return value

    def _ask_window(self, *request):
        return self.value(f"webkit.messageHandlers.window.postMessage({json.dumps(json.dumps(request))})")

    @property
    def errors(self):
        self._errors += json.loads(self._ask_window("take_errors"))
        return self._errors

    def reset(self):
        self.call("/actions", "DELETE")
        self.preload("")
        self.navigate("about:blank")
        self._ask_window("forget")
        self.show()

    def value(self, expression):
        """A page's policy forbids eval(), so several statements can be run but give no value."""
        source = expression.strip().rstrip(";")
        try:
            return self.call("/execute/sync", script=f"return ({source}\n)", args=[])
        except AssertionError as error:
            if not re.search(r"Unexpected (token|keyword|identifier)", str(error).partition("stacktrace")[0]):
                raise
        return self.call("/execute/sync", script=source, args=[])

    def navigate(self, url):
        self.call("/url", url=url)

    def emulate(self, width, height, scheme):
        self._ask_window("emulate", width, height, scheme)
        self.wait_for(f"innerWidth == {width} && innerHeight == {height}")

    def preload(self, script):
        self._ask_window("preload", f"(() => {{{REPORT_ERRORS}{script}\n}})()")

    def set_hidden(self, is_hidden):
        self._ask_window("set_hidden", is_hidden)

    def capture(self):
        """WebDriver's own screenshot never returns."""
        self.value("new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame))")
        return self._ask_window("capture")

    def perform(self, sources):
        self.call("/actions", actions=sources)
