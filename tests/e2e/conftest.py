"""Fixtures for the end-to-end tests, which use an installed copy as a user would.

    make check-e2e                                                 all of them
    EARSHOT_PREFIX=DIR python3 -m pytest tests/e2e/test_TOPIC.py   one, against the copy in DIR
"""

import contextlib
import os
import re
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.chromium import Chromium
from harness.firefox import Firefox
from harness.jack import Jackd, PipeWire
from harness.network import Sink, free_port
from harness.processes import Process, run
from harness.server import Server
from harness.webkit import WebKit

# Under nohup, or in a script's background, these are ignored, and every child would inherit that but not a handler.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def prefix():
    """Where the copy under test is installed."""
    if not os.environ.get("EARSHOT_PREFIX"):
        pytest.exit('run "make check-e2e", or set EARSHOT_PREFIX to an installed copy', returncode=2)
    return Path(os.environ["EARSHOT_PREFIX"]).resolve()


@pytest.fixture
def port():
    """The free UDP port that $EARSHOT_SERVER names."""
    return free_port()


@pytest.fixture(autouse=True)
def isolated(prefix, port, tmp_path, monkeypatch):
    """Runs each test in an empty directory, away from the user's presets, servers and speakers."""
    for name in list(os.environ):
        if name.startswith(("EARSHOT_", "JACK_", "PIPEWIRE_", "XDG_", "DBUS_", "NATS_", "NSM_", "MAKE", "MFLAGS")):
            monkeypatch.delenv(name)
    # A socket's path holds 108 bytes, so this one cannot be under tmp_path.
    with tempfile.TemporaryDirectory(prefix="earshot-") as private:
        for name in ("HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"):
            directory = Path(private, name.lower())
            directory.mkdir(mode=0o700)
            monkeypatch.setenv(name, str(directory))
        monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
        monkeypatch.setenv("PKG_CONFIG_PATH", str(prefix / "lib/pkgconfig"))
        monkeypatch.setenv("EARSHOT_SERVER", f"127.0.0.1:{port}")
        monkeypatch.setenv("JACK_DEFAULT_SERVER", "earshot-absent")
        monkeypatch.setenv("JACK_NO_AUDIO_RESERVATION", "1")
        # Or a server that opens OSC to a network would be announced by the machine's own Avahi.
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={private}/no-bus")
        monkeypatch.setenv("LC_ALL", "C.UTF-8")
        monkeypatch.chdir(tmp_path)
        yield


@pytest.fixture
def spawn(isolated):
    """spawn(*argv, **popen_options) starts a Process. All end with the test, the latest first."""
    with contextlib.ExitStack() as processes:

        def start(*argv, **options):
            process = processes.enter_context(Process(*argv, **options))
            processes.callback(process.show)
            return process

        yield start


@pytest.fixture
def sink(port):
    """Stands where probes expect the server, and keeps what they send."""
    with Sink(port) as listening:
        yield listening


@pytest.fixture
def jackd(spawn, monkeypatch):
    """A running jackd without a sound card."""
    monkeypatch.setenv("JACK_DEFAULT_SERVER", Jackd.name)
    server = Jackd(spawn)
    server.start()
    return server


@pytest.fixture
def pipewire(spawn):
    """A running PipeWire without a sound card. Reach it with "pw-jack jack_lsp" and the like."""
    server = PipeWire(spawn)
    server.start()
    return server


@pytest.fixture(params=["jackd", "pipewire"])
def audio(request):
    """Runs the test once on each of those."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def serve(spawn, port):
    """serve(*flags) starts a Server where probes expect it. Use jackd or pipewire too, or pass -o."""
    return lambda *flags: Server(spawn, port, flags)


@pytest.fixture
def commands(prefix):
    """Every installed program and subcommand, as its first words."""
    subcommands = re.findall(r"^  (\w+) ", run("earshot", "--help").stdout.partition("Commands")[2], re.M)
    programs = sorted(path.name for path in (prefix / "bin").iterdir())
    assert "serve" in subcommands and "earshot-test" in programs
    return [[program] for program in programs] + [["earshot", name] for name in subcommands]


@pytest.fixture
def may_trace():
    capabilities = int(re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1], 16)
    is_host_user = Path("/proc/self/uid_map").read_text().split() == ["0", "0", "4294967295"]
    if not (capabilities >> 21 & 1 and is_host_user and Path("/sys/kernel/btf/vmlinux").exists()):
        pytest.skip("needs the host's root, and a kernel with BTF")


@pytest.fixture
def may_sample():
    if os.getuid() and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("perf_event_paranoid forbids sampling")


@pytest.fixture(scope="session")
def clean_browser():
    """clean_browser(Driver) starts that browser once, and again only if a test has left it stuck."""
    running = {}

    def get(driver):
        if driver not in running:
            running[driver] = driver()
        try:
            running[driver].clean()
        except Exception:
            running.pop(driver).close()
            raise
        return running[driver]

    yield get
    for each in running.values():
        each.close()


def lend(browser):
    yield browser
    errors = list(browser.errors)
    browser.navigate("about:blank")  # or the page would go on playing and reconnecting
    assert not errors


@pytest.fixture
def browser(clean_browser):
    """A blank page in Chromium. An uncaught error or a breach of the page's policy fails the test."""
    yield from lend(clean_browser(Chromium))


@pytest.fixture(params=[Chromium, Firefox, WebKit], ids=lambda driver: driver.name)
def each_browser(request, clean_browser):
    """The same, once in each browser."""
    yield from lend(clean_browser(request.param))
