"""Two hosts of the test's own, and a bad wire between them. All of it is held by processes, and ends with them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import wire
from harness.processes import raise_priority, run
from harness.server import Server

NEAR, FAR = "192.0.2.1", "192.0.2.2"
PORT = 7440

# Sees what comes off the wire, before the firewall does.
CAPTURE = """
import socket
capture = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
capture.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
capture.bind(("near", 0x0800))
print("capturing", flush=True)
while packet := capture.recv(2048):
    print(packet[28:].hex(), flush=True)
"""


class Host:
    """A network namespace. A user who is not root is root within it."""

    def __init__(self, spawn, beside=None):
        self._spawn = spawn
        as_root = ["--user", "--map-root-user"] if os.geteuid() else []
        make = [*beside.enter, "unshare", "--net"] if beside else ["unshare", *as_root, "--net"]
        if run(*make, "ip", "tuntap", "add", "trial", "mode", "tap", status=None).returncode:
            pytest.skip("needs the privilege to make a network namespace, and a tap device in it")
        holder = spawn(*make, "sh", "-c", "ip link set lo up && echo ready && exec cat", stdin=subprocess.PIPE)
        holder.wait_for("ready")
        self.enter = ["nsenter", "--target", holder.pid, "--net"] + ["--user", "--preserve-credentials"] * bool(as_root)
        # JACK's sockets are named for the user.
        self.enter_as_user = self.enter + ["unshare", f"--map-user={os.geteuid()}"] * bool(as_root)

    def run(self, *argv, **options):
        return run(*self.enter, *argv, **options)

    def spawn(self, *argv, **options):
        return self._spawn(*self.enter, *argv, preexec_fn=raise_priority, **options)

    def add_tap(self, name, own, other):
        script = f"""
            tuntap add {name} mode tap
            link set {name} address 02:00:00:00:00:0{own[-1]} multicast off arp off
            link set {name} up
            address add {own}/24 dev {name}
            neighbour add {other} lladdr 02:00:00:00:00:0{other[-1]} dev {name}
        """
        self.run("ip", "-batch", "-", input=script)


class BadNetwork:
    """The server goes on the near host and probes on the far one. The wire is good until it is spoiled."""

    def __init__(self, spawn):
        if not all(map(shutil.which, ("ip", "nft", "vde_switch", "wirefilter"))):
            pytest.skip("needs iproute2, nftables, vde-switch and vde-wirefilter")
        self._spawn = spawn
        self.near = Host(spawn)
        self.far = Host(spawn, beside=self.near)
        self.near.add_tap("near", NEAR, FAR)
        self.far.add_tap("far", FAR, NEAR)

        # Both programs end with their standard input.
        hub = Path(os.environ["XDG_RUNTIME_DIR"], "hub")
        switch = self.far.spawn("vde_switch", "--hub", "--tap", "far", "--sock", hub, stdin=subprocess.PIPE)
        switch.wait_until((hub / "ctl").exists, "listening")
        self._filter = self.near.spawn("wirefilter", "--nofifo", "-v", f"{hub}:tap://near", stdin=subprocess.PIPE)
        for host, tap in (self.near, "near"), (self.far, "far"):
            self._filter.wait_until(lambda: "LOWER_UP" in host.run("ip", "link", "show", tap).stdout, "a carrier")

    def spoil(self, **faults):
        """Sets wirefilter's loss and dup, in percent, and its delay, as "MEAN+SPREAD" in milliseconds."""
        for name, value in faults.items():
            n_done = self._filter.stdout.count("Success")
            os.write(self._filter.popen.stdin.fileno(), f"{name} {value}\n".encode())
            self._filter.wait_until(lambda: self._filter.stdout.count("Success") > n_done, f"setting {name}")

    def serve(self, *flags):
        return Server(self._spawn, PORT, flags, host=NEAR, wrapper=self.near.enter_as_user)

    def probe(self, *argv, **options):
        return self.far.spawn(*argv, "--server", f"{NEAR}:{PORT}", **options)

    def capture(self):
        """Returns a function that gives the batches which have crossed the wire since, in order of arrival."""
        process = self.near.spawn(sys.executable, "-Sc", CAPTURE)
        process.wait_for("capturing")
        return lambda: [wire.decode(bytes.fromhex(line)) for line in process.stdout.split("\n")[1:-1]]
