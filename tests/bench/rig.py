"""What the live benchmarks share: a dummy jackd, a server on it, the simulator, and their use of the machine."""

import contextlib
import ctypes
import json
import os
import re
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import network  # noqa: E402
from harness.controller import Controller  # noqa: E402
from harness.jack import Jackd  # noqa: E402
from harness.processes import Process  # noqa: E402
from harness.server import Server  # noqa: E402

COUNTERS = "received played dropped late invalid lost duplicates xruns thinned overruns".split()
SETTLE_S = 10


class Rig(contextlib.ExitStack):
    """Works in a folder of its own, with no presets but those installed. Ends all that it has started."""

    def __init__(self, bindir, simulator=None):
        super().__init__()
        self._bindir = Path(bindir).resolve()
        # "make benchmarks" installs in BUILD/prefix.
        self.programs = self._bindir.parents[1] / "tests" / "bench"
        self._simulator = Path(simulator or self.programs / "fleet_sim").resolve()
        self.server = self.controller = None

    def __enter__(self):
        # A jackd that is left behind would serve the next run, at its own period.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
        folder = self.enter_context(tempfile.TemporaryDirectory())
        self.enter_context(contextlib.chdir(folder))
        os.environ.update(
            PATH=f"{self._bindir}:{os.environ['PATH']}",
            XDG_CONFIG_HOME=folder,
            JACK_DEFAULT_SERVER=Jackd.name,
            JACK_NO_START_SERVER="1",
            JACK_NO_AUDIO_RESERVATION="1",
        )
        return self

    def spawn(self, *argv, **options):
        return self.enter_context(Process(*argv, **options))

    def serve(self, *flags, period=1024):
        Jackd(self.spawn).start(period)
        self.server = Server(self.spawn, network.free_port(), flags)
        self.controller = Controller(self.server.osc_port)
        self.callback(self.controller.close)
        return self.server

    def simulate(self, ports, **settings):
        flags = [word for name, value in settings.items() for word in ("--" + name.replace("_", "-"), value)]
        return self.spawn(self._simulator, *flags, *(word for port in ports for word in ("--to", port)))

    def counters(self, before=None):
        """Without the list of cogs, which takes a while. Counts from earlier counters, if given."""
        self.controller.order("/stats")
        self.controller.heard.clear()
        return {name: n - (before[name] if before else 0) for name, n in zip(COUNTERS, self.controller.state["/stats"])}

    def settle(self, simulator, before=None, n_others=0):
        """The counters, with "sent", once all that was sent is accounted for or nothing more will be.

        n_others are the events of senders other than the simulator.
        """
        if simulator.wait(None):
            sys.exit(simulator.stderr)
        sent = json.loads(simulator.stdout.splitlines()[-1])["events"] + n_others
        deadline = time.monotonic() + SETTLE_S
        while not is_balanced(counters := {"sent": sent} | self.counters(before)) and time.monotonic() < deadline:
            time.sleep(0.1)
        return counters


def is_balanced(counters):
    return counters["sent"] == counters["received"] == counters["played"] + counters["dropped"]


def memory_mib(process, field="VmHWM"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def processor_s(process):
    """User and system time, of all its threads."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)):
        raise ProcessLookupError(process.argv)
    return time.clock_gettime(clock.value)


def shares_of_core(processes, seconds):
    """What each uses over the same stretch of time."""
    start_s, before = time.monotonic(), [processor_s(process) for process in processes]
    time.sleep(seconds)
    return [(processor_s(process) - used) / (time.monotonic() - start_s) for process, used in zip(processes, before)]


def result(what, beside, measured, target, is_met):
    """A row for the table of "make bench". Returns is_met."""
    print("RESULT", what, beside, measured, target, "met" if is_met else "MISSED", sep="\t")
    return is_met
