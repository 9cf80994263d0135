"""earshot top, driven through tmux."""

import itertools
import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import wire
from harness.processes import run
from harness.waiting import wait_until

COLOUR = re.compile(r"\x1b\[(\d+;)*3[1-7]m")


class Terminal:
    def __init__(self):
        self.socket = Path(os.environ["XDG_RUNTIME_DIR"], "tmux")

    def tmux(self, *arguments):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments).stdout

    def start(self, server, environment=""):
        command = f"{environment} earshot top --osc {server.osc}; echo status $?; read line"
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "sh", "-c", command)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern):
        def found():
            self.text = self.tmux("capture-pane", "-p")
            return re.search(pattern, self.text, re.M)

        try:
            return wait_until(found, pattern, timeout=15)
        finally:
            print(self.text)

    def is_coloured(self):
        return bool(COLOUR.search(self.tmux("capture-pane", "-p", "-e")))


@pytest.fixture
def terminal(isolated):
    opened = Terminal()
    yield opened
    opened.tmux("kill-server")


def test_keys_mute_solo_remap_filter_and_save(serve, terminal):
    server = serve("-o", "out.wav", "--map", "*=wood")
    # More cogs than strips, or than one answer holds.
    server.send(wire.Batch([wire.Run(f"cog.{n:02}", 1000 - 10 * n, 0.25, 0.25) for n in range(70)]))
    terminal.start(server)
    terminal.shows(r"(?s)load \d+%  lost 0  dropped \d+  late \d+.*"
                   r"cogs 70.*^>  cog\.00 [^\n]* 0\.25 +0\.25 +█ +wood.*SURPRISES")
    assert terminal.is_coloured()
    assert not COLOUR.search(re.search(".*SURPRISES", terminal.tmux("capture-pane", "-p", "-e")).group())
    terminal.press("j", "m")
    terminal.shows(r"^>M cog\.01 .*silent")
    terminal.press("m", "End")
    terminal.shows(r"^>  cog\.69")
    terminal.press("/", "G.69", "Enter")
    terminal.shows(r"(?s)cogs 1 with G\.69.*^>  cog\.69")
    terminal.press("s", "r", "oboe", "Enter")
    terminal.shows('unknown effect "oboe"')
    terminal.press("r", "bel", "Tab", "Enter", "w", "night", "Enter")
    terminal.shows(r"(?s)^> Scog\.69 [^\n]*bell.*saved as night")
    saved = Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets/night.ini").read_text()
    assert re.search(r"^cog\.69@\S+ = bell", saved, re.M)
    terminal.press("Escape")
    terminal.shows(r"cogs 70  ")
    terminal.press("Home")
    terminal.shows(r"^>  cog\.00 .*silent\n   cog\.01 .*silent")
    terminal.press("u")
    terminal.shows(r"^>  cog\.00 (?!.*silent)")
    terminal.tmux("resize-window", "-x", 1, "-y", 1)
    terminal.shows(r"\A.?\n\Z")
    terminal.tmux("resize-window", "-x", 200, "-y", 120)
    terminal.shows(r"(?s)LAST 60 s.*cog\.00.*cog\.69")
    terminal.press("q")
    terminal.shows("status 0")


def test_names_stay_text_without_colour_and_it_outlasts_its_server(serve, spawn, terminal):
    server = serve("-o", "out.wav", "--map", "*=wood")
    events = wire.Batch([wire.Run(name, 9, 0.5, 0.5) for name in ("a\x1b[31m\n%s", "日本語" * 20)])
    server.send(events)
    terminal.start(server, "NO_COLOR=1")
    plain = terminal.shows(r"^...a\\x1b\[31m\\x0a%s .* 0\.50").group()
    wide = terminal.shows(r"^...日本語.*….* 0\.50").group()
    assert len(wide) + len(re.findall("[日本語]", wide)) == len(plain) and not terminal.is_coloured()

    os.kill(server.process.pid, signal.SIGTERM)
    server.process.wait()
    terminal.shows("Waiting for")
    terminal.press("u")
    terminal.shows("not done: the server is away")
    again = spawn("earshot", "serve", "--listen", server.address, "--osc", server.osc, "-o", "again.wav")
    terminal.shows("Nothing is playing")

    os.kill(again.pid, signal.SIGSTOP)
    try:
        terminal.press("u", "q")
        terminal.shows("status 0")
    finally:
        os.kill(again.pid, signal.SIGCONT)


def test_it_shows_a_surprise_with_its_note_and_counts_loss(serve, terminal):
    server = serve("-o", "out.wav")
    terminal.start(server)
    sequence = itertools.count()

    def play_until(pattern, *runs):
        def shown():
            playing = [wire.Run("steady", 20, 0.2, 0.2), *runs]
            server.send(wire.Batch(playing, sequence=next(sequence), start_ns=time.monotonic_ns()))
            return re.search(pattern, terminal.tmux("capture-pane", "-p"))

        wait_until(shown, pattern, timeout=15)

    play_until("steady .*[▁-█]{4}")
    next(sequence)
    play_until(r"(?s)lost 1 .*s ago net\.retry started: \d+ a second.*full\\x07",
               wire.Run("net.retry", 50, 0.9, 0.9, note="full\a"))


def test_it_needs_a_terminal():
    assert "needs a terminal" in run("earshot", "top", status=1).stderr
