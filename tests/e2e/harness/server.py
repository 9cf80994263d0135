"""A running "earshot serve"."""

import json

from harness import network
from harness.processes import raise_priority, run


class Server:
    def __init__(self, spawn, port, flags, host="127.0.0.1", wrapper=()):
        """The wrapper goes before each command, to run it on another host."""
        self._wrapper = wrapper
        self.port = port
        self.osc_port = network.free_port()
        self.address = f"{host}:{port}"
        self.osc = f"127.0.0.1:{self.osc_port}"
        addresses = ("--listen", self.address, "--osc", self.osc)
        self.process = spawn(*wrapper, "earshot", "serve", *addresses, *flags, preexec_fn=raise_priority)
        self.process.wait_for(str(self.osc_port))

    def send(self, *datagrams):
        network.send(self.port, *datagrams)

    def ctl(self, *arguments, **options):
        return run(*self._wrapper, "earshot", "ctl", "--osc", self.osc, *arguments, **options)

    def stats(self):
        return json.loads(self.ctl("stats", "--json").stdout)

    def missed(self):
        """Goes up whenever an event does not sound on time."""
        stats = self.stats()
        return stats["late"] + stats["dropped"] + stats["xruns"]

    def settle(self, **least):
        """Returns the stats, once these counters are reached and all received is played or dropped."""

        def settled():
            stats = self.stats()
            reached = all(stats[name] >= value for name, value in least.items())
            return reached and stats["received"] == stats["played"] + stats["dropped"] and stats

        return self.process.wait_until(settled, f"counting {least}")
