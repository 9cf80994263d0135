"""A server's links as a program follows them, and the sound that comes out of a browser."""

import contextlib
import http.client
import re
import socket
import struct
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from harness.audio import RATE
from harness.processes import raise_priority
from harness.waiting import PATIENCE_S, wait_until

PACKET_FRAMES = 1200
# Every connection of a Link, until close_all().
_opened = []


def close_all():
    while _opened:
        _opened.pop().close()


def free_tcp_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def wait_for_port(process, port):
    def is_open():
        with socket.socket() as trial:
            return trial.connect_ex(("127.0.0.1", port)) == 0

    process.wait_until(is_open, f"listening on port {port}")


def nginx_location(port):
    """The block that docs/web.md gives, for a server on that port."""
    manual = (Path(__file__).parents[3] / "docs/web.md").read_text()
    return re.search(r"location /earshot/ {.*?}", manual, re.S)[0].replace("7442", str(port))


class Link:
    """Whatever its host is, it connects to loopback."""

    def __init__(self, port, token, prefix="", tls=None):
        self.port, self.token, self.prefix, self.tls = port, token, prefix, tls

    def url(self, host="localhost"):
        return f"http://{host}:{self.port}{self.prefix}/?token={self.token}"

    def target(self, path):
        return self.prefix + path + (f"{'&' if '?' in path else '?'}token={self.token}" if self.token else "")

    def connect(self, address="127.0.0.1"):
        line = socket.create_connection((address, self.port), PATIENCE_S)
        _opened.append(self.tls.wrap_socket(line, server_hostname="earshot.test") if self.tls else line)
        return _opened[-1]

    def ask(self, path="/", body=None, method=None, address="127.0.0.1", **headers):
        """Returns the response, with its body in .body."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.sock = self.connect(address)
            connection.request(method or ("GET" if body is None else "POST"), self.target(path), body, headers)
            response = connection.getresponse()
            response.body = response.read()
        return response

    def socket(self, path, **options):
        """Returns a WebSocket, which answers pings only while it is read, or the status that refused it."""
        websocket = pytest.importorskip("websocket", reason="needs python3-websocket")
        try:
            return websocket.create_connection(f"ws://127.0.0.1:{self.port}{self.target(path)}", PATIENCE_S,
                                               socket=self.connect(), skip_utf8_validation=True, **options)
        except websocket.WebSocketBadStatusException as refusal:
            return refusal.status_code


def links(text):
    """The full link and the one that may only look, from what a command has printed."""
    found = [urlsplit(url) for url in re.findall(r"(http://\S+)\r?\n", text)]
    return [Link(url.port, url.query.removeprefix("token=")) for url in found] if len(found) == 2 else None


def wait_for_links(process):
    return process.wait_until(lambda: links(process.stderr), "printing its links")


class Packet:
    def __init__(self, data):
        number, self.sent_s = struct.unpack_from("<dd", data)
        self.number = int(number)
        self.frames = np.frombuffer(data, "<i2", offset=16).reshape(-1, 2) / 32768


class Speakers:
    """Records what a browser sends to its sound server."""

    def __init__(self, spawn, browser):
        self._chunks, self._times = [], []
        self.process = spawn("parec", "--device=@DEFAULT_MONITOR@", f"--rate={RATE}", "--channels=2",
                             "--format=s16le", "--latency-msec=20", env=browser.environment, stdout=subprocess.PIPE,
                             preexec_fn=raise_priority)
        threading.Thread(target=self._read, daemon=True).start()
        self.process.wait_until(lambda: self._chunks, "recording")

    def _read(self):
        with contextlib.suppress(ValueError):  # the pipe is closed
            while len(chunk := self.process.popen.stdout.read(4 * RATE // 100)) == 4 * RATE // 100:
                self._times.append(time.monotonic())
                self._chunks.append(chunk)

    def mark(self):
        return len(self._chunks)

    def since(self, mark):
        return np.frombuffer(b"".join(self._chunks[mark:]), "<i2").reshape(-1, 2).astype(np.float32) / 32768

    def wait(self, mark, seconds):
        """Returns all since the mark, once that is so long."""
        wait_until(lambda: self.mark() >= mark + 100 * seconds, "a recording", PATIENCE_S + seconds)
        return self.since(mark)

    def wait_for_sound(self, mark):
        """Returns the monotonic time at which the first sound since the mark was recorded."""
        wait_until(lambda: self.since(mark).any(), "sound")
        return next(self._times[i] for i in range(mark, self.mark()) if any(self._chunks[i]))


def listen(browser, url):
    browser.open(url)
    wait_for_state(browser, "connected")
    browser.click("#listen")


def wait_for_state(browser, state):
    browser.wait_for(f"document.querySelector('#status')?.dataset.state == '{state}'")


def gaps(frames, n_frames=48):
    """Where a sound that never rests is silent for that long."""
    loud = np.flatnonzero(np.r_[True, frames.any(axis=1), True])
    return loud[:-1][np.diff(loud) > n_frames]
