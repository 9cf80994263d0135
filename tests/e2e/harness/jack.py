"""Real audio servers without a sound card, and recording from their ports."""

import contextlib
import os
from pathlib import Path

from harness.audio import RATE, read_wav
from harness.processes import hurry, run

TAKES = 12


class Jackd:
    # A machine has eight slots for servers, and a name that was killed keeps its slot. So the name is fixed.
    name = os.environ.get("EARSHOT_TEST_JACK", "earshot-test")

    def __init__(self, spawn):
        self._spawn = spawn
        self.process = None

    def start(self, period=1024, rate=RATE):
        self.process = self._spawn(
            *("jackd", "--no-realtime", "--sync", "--name", self.name, "--port-max", 256),
            *("-d", "dummy", "--period", period, "--rate", rate),
            preexec_fn=hurry,
        )
        self.process.wait_until(lambda: "system:playback_2" in self.ports(), "having ports")

    def stop(self):
        self.process.stop()

    def ports(self):
        """Maps each port to the list of those connected to it."""
        ports = {}
        for line in run("jack_lsp", "--connections", status=None).stdout.splitlines():
            if line.startswith(" "):
                ports[next(reversed(ports))].append(line.strip())
            else:
                ports[line] = []
        return ports

    def xruns(self):
        return self.process.stderr.count("XRun")

    def record(self, ports, seconds, during=contextlib.nullcontext, spoiled=lambda: 0):
        """Returns frames by ports, for a whole number of seconds. during() is called once recording runs.

        A take is made again, during() included, if the machine was too busy for it: that is, if it had
        an xrun, or if the count that spoiled() returns went up.
        """
        for _ in range(TAKES):
            faults = spoiled()
            flags = ("-f", "take.wav", "-d", seconds, "-b", 32, "-B", 1 << 18)
            recorder = self._spawn("jack_rec", *flags, *ports, preexec_fn=hurry)
            recorder.wait_until(lambda: self._is_recording(len(ports)), "connecting")
            xruns = self.xruns()
            during()
            status = recorder.wait(seconds + 30)
            if status == 0 and (self.xruns(), spoiled()) == (xruns, faults):
                return read_wav("take.wav")[0]
        raise AssertionError(f"all {TAKES} takes were spoiled: {self.process.stderr[-500:]}")

    def _is_recording(self, n_ports):
        return self.ports().get(f"jackrec:input{n_ports}")


def start_pipewire(spawn):
    process = spawn("pipewire")
    process.wait_until(Path(os.environ["XDG_RUNTIME_DIR"], "pipewire-0").exists, "listening")
    return process
