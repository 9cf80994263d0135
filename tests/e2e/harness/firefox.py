"""Headless Firefox, driven through its own WebDriver BiDi server."""

import json
import re

import pytest

from harness.browser import HOSTS, PATIENCE_S, Browser

PREFERENCES = {
    # No name is looked up, and whatever is not in HOSTS goes to the proxy, which refuses it.
    "network.dns.forceResolve": "127.0.0.1", "network.trr.mode": 5, "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1", "network.proxy.ssl": "127.0.0.1",
    "network.proxy.no_proxies_on": ",".join(HOSTS), "network.proxy.allow_hijacking_localhost": True,
    "network.proxy.failover_direct": False, "network.proxy.allow_bypass": False,
    # Remote control turns off updates, telemetry and most other background requests. These are the rest.
    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False, "media.gmp-manager.updateEnabled": False, "browser.region.network.url": "",
    "toolkit.telemetry.enabled": False, "datareporting.healthreport.uploadEnabled": False,
    "app.normandy.enabled": False, "browser.newtabpage.enabled": False, "browser.startup.page": 0,
    # As a user has them.
    "media.autoplay.default": 1, "dom.min_background_timeout_value": 1000,
    "dom.min_background_timeout_value_without_budget_throttling": 1000,
    "dom.timeout.enable_budget_timer_throttling": True,
    "browser.download.folderList": 2, "browser.download.alwaysOpenPanel": False,
    "browser.chrome.site_icons": False,  # asking for one would breach a page's policy
}


def plain(remote):
    """BiDi's form of a value, as Python's."""
    value = remote.get("value")
    if remote["type"] == "array":
        return [plain(each) for each in value]
    if remote["type"] == "object":
        return {key: plain(each) for key, each in value or []}
    return float(value) if remote["type"] == "number" and isinstance(value, str) else value


class Firefox(Browser):
    name = "firefox"
    programs = ["firefox-esr"]

    def start(self):
        websocket = pytest.importorskip("websocket", reason="firefox needs python3-websocket, which is not installed")
        profile = self.home / "profile"
        profile.mkdir()
        preferences = {**PREFERENCES, "browser.download.dir": str(self.downloads),
                       "network.proxy.http_port": self.proxy_port, "network.proxy.ssl_port": self.proxy_port}
        (profile / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n'
                                                 for name, value in preferences.items()))
        self.environment["MOZ_CRASHREPORTER_DISABLE"] = "1"
        firefox = self.spawn("firefox-esr", "--headless", "--no-remote", "--profile", profile,
                             "--remote-debugging-port=0", "--remote-allow-system-access")
        url = firefox.wait_until(lambda: re.search(r"listening on (ws://\S+)\n", firefox.stderr), "listening")[1]
        self.socket = websocket.create_connection(f"{url}/session", PATIENCE_S, suppress_origin=True,
                                                  skip_utf8_validation=True, http_no_proxy=["127.0.0.1"])
        self.stack.callback(self.socket.shutdown)
        self.user, self.script, self._errors = {}, None, []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.first_tab = self.call("browsingContext.getTree")["contexts"][0]["context"]
        self.window = self.call("browsingContext.getTree", **{"moz:scope": "chrome"})["contexts"][0]["context"]

    def call(self, method, **params):
        request = {"id": next(self.serial), "method": method, "params": params}
        self.socket.send(json.dumps(request))
        while (message := json.loads(self.socket.recv())).get("id") != request["id"]:
            entry = message.get("params", {})
            if entry.get("type") == "javascript" and entry["level"] == "error":
                self._errors.append(entry["text"])
        assert "result" in message, message
        return message["result"]

    @property
    def errors(self):
        self.value("0")  # reads the events so far
        return self._errors

    def reset(self):
        self.preload("")
        if self.user:
            self.call("browser.removeUserContext", **self.user)
        self.user = self.call("browser.createUserContext")
        self.tab = self.call("browsingContext.create", type="tab", **self.user)["context"]

    def value(self, expression, context=None):
        answer = self.call("script.evaluate", expression=expression, target={"context": context or self.tab},
                           awaitPromise=True)
        assert "result" in answer, answer
        return plain(answer["result"])

    def navigate(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def emulate(self, width, height, scheme):
        self.call("browsingContext.setViewport", context=self.tab, viewport={"width": width, "height": height})
        self.value(f"Services.prefs.setIntPref('layout.css.prefers-color-scheme.content-override',"
                   f" {int(scheme == 'light')})", self.window)

    def preload(self, script):
        if self.script:
            self.call("script.removePreloadScript", **self.script)
        self.script = self.call("script.addPreloadScript", functionDeclaration=f"() => {{{script}\n}}")

    def set_hidden(self, is_hidden):
        self.call("browsingContext.activate", context=self.first_tab if is_hidden else self.tab)

    def capture(self):
        return self.call("browsingContext.captureScreenshot", context=self.tab)["data"]

    def perform(self, sources):
        self.call("input.performActions", context=self.tab, actions=sources)
