"""Real audio servers without a sound card, and recording from their ports."""

import contextlib
import os
import re
from pathlib import Path

from harness.audio import RATE, read_wav
from harness.processes import raise_priority, run

TAKES = 12


class AudioServer:
    """What jackd and PipeWire have in common."""

    wrapper = ()  # goes before a JACK client's command
    speakers = ()

    def __init__(self, spawn):
        self._spawn = spawn
        self.process = None

    def _wait_for_speakers(self):
        self.process.wait_until(lambda: self.speakers[-1] in self.ports(), "having ports")

    def stop(self):
        self.process.stop()

    def run(self, *argv, **options):
        return run(*self.wrapper, *argv, **options)

    def spawn(self, *argv):
        return self._spawn(*self.wrapper, *argv, preexec_fn=raise_priority)

    def _list(self, flag):
        ports = {}
        for line in self.run("jack_lsp", flag, status=None).stdout.splitlines():
            if line[:1].isspace():
                ports[next(reversed(ports))].append(line.strip())
            else:
                ports[line] = []
        return ports

    def ports(self):
        """Maps each port to the list of those connected to it."""
        return self._list("--connections")

    def latencies(self, client):
        """The distinct (least, most) capture latencies of a client's audio ports, in frames."""
        return {
            tuple(map(int, re.search(r"capture latency = \[ (\d+) (\d+) \]", " ".join(lines)).groups()))
            for port, lines in self._list("-l").items()
            if port.startswith(f"{client}:") and port.endswith(("_L", "_R"))
        }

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
            recorder = self.spawn("jack_rec", *flags, *ports)
            recorder.wait_until(lambda: self._is_recording(len(ports)), "connecting")
            xruns = self.xruns()
            during()
            status = recorder.wait(seconds + 30)
            if status == 0 and (self.xruns(), spoiled()) == (xruns, faults):
                return read_wav("take.wav")[0]
        raise AssertionError(f"all {TAKES} takes were spoiled: {self.process.stderr[-500:]}")

    def _is_recording(self, n_ports):
        return self.ports().get(f"jackrec:input{n_ports}")


class Jackd(AudioServer):
    # A machine has eight slots for servers, and a name that was killed keeps its slot. So the name is fixed.
    name = os.environ.get("EARSHOT_TEST_JACK", "earshot-test")
    speakers = ("system:playback_1", "system:playback_2")

    def start(self, period=1024, rate=RATE, port_max=256, timeout_ms=500, flags=(), outputs=2):
        self.process = self._spawn(
            *("jackd", "--no-realtime", "--sync", "--name", self.name, "--port-max", port_max),
            *("--timeout", timeout_ms, *flags),
            *("-d", "dummy", "--period", period, "--rate", rate, "--playback", outputs),
            preexec_fn=raise_priority,
        )
        self._wait_for_speakers()

    def set_period(self, period):
        self.run("jack_bufsize", period)


class PipeWire(AudioServer):
    wrapper = ("pw-jack",)
    speakers = ("system:playback_FL", "system:playback_FR")

    def start(self, period=1024, rate=RATE, outputs=2):
        config = Path(os.environ["XDG_RUNTIME_DIR"], "pipewire.conf")
        clock = f"default.clock.rate = {rate}, default.clock.quantum-limit = 8192, default.clock.max-quantum = 8192"
        clock += f", default.clock.quantum = {period}, clock.power-of-two-quantum = false"
        text = Path(__file__).with_name("pipewire.conf").read_text()
        text = text.replace("FL FR", " ".join("FL FR FC LFE RL RR SL SR".split()[:outputs]))
        config.write_text(text.replace("context.properties = {", "context.properties = { " + clock))
        self.process = self._spawn("pipewire", "-c", config, preexec_fn=raise_priority)
        self._wait_for_speakers()

    def set_period(self, period):
        run("pw-metadata", "-n", "settings", 0, "clock.force-quantum", period)

    def set_rate(self, rate):
        run("pw-metadata", "-n", "settings", 0, "clock.force-rate", rate)
