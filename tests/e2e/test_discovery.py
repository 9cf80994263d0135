"""OSC's announcement, with a D-Bus and an Avahi of the test's own, on a network that leads nowhere."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from harness.namespaces import FAR, NEAR, Host
from harness.waiting import wait_until

BUS = """<busconfig><listen>{}</listen><policy context="default">
<allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"""


class Machine:
    """A host with a system bus. Its daemons are started one by one."""

    def __init__(self, host, name):
        self.host = host
        self.name = name
        self.bus = f"unix:path={os.environ['XDG_RUNTIME_DIR']}/{name}"
        self.on_bus = ("env", f"DBUS_SYSTEM_BUS_ADDRESS={self.bus}")

    def start_bus(self):
        Path(f"{self.name}.xml").write_text(BUS.format(self.bus))
        bus = self.host.spawn("dbus-daemon", "--nofork", "--print-address", f"--config-file={self.name}.xml")
        bus.wait_for("guid=")

    def start_avahi(self):
        config = Path(f"{self.name}.conf").resolve()
        config.write_text(f"[server]\nhost-name={self.name}\nuse-ipv6=no\ndeny-interfaces=lo\n"
                          "[wide-area]\nenable-wide-area=no\n")
        # It keeps its process id in /run.
        script = 'mount -t tmpfs none /run && exec avahi-daemon --no-drop-root --no-chroot --no-rlimits -f "$0"'
        return self.host.spawn(*self.on_bus, "unshare", "--mount", "sh", "-c", script, config)

    def serve(self, *flags):
        server = self.host.spawn(*self.on_bus, "earshot", "serve", "--listen", 0, "-o", "/dev/null", *flags)
        server.wait_for("playing")
        return server

    def browse(self):
        """A process that prints what comes and goes."""
        return self.host.spawn(*self.on_bus, "avahi-browse", "--parsable", "--resolve", "--no-fail", "_osc._udp")


@pytest.fixture
def machines(spawn, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")
    if not all(map(shutil.which, ("avahi-daemon", "avahi-browse", "dbus-daemon"))):
        pytest.skip("needs avahi-daemon, avahi-utils and dbus-daemon")
    if os.geteuid():
        pytest.skip("needs root, for avahi-daemon")
    near, far = Host(spawn), Host(spawn)
    near.run("ip", "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", far.enter[2])
    for host, address in (near, NEAR), (far, FAR):
        host.run("ip", "-batch", "-", input=f"address add {address}/24 dev wire\nlink set wire up\n")
    return Machine(near, "studio"), Machine(far, "tablet")


def test_another_host_finds_osc_whatever_the_daemon_does(machines):
    studio, tablet = machines
    private = studio.serve("--osc", 7001)
    first = studio.serve("--tablet")
    first.wait_for("not announced")
    tablet.start_bus()
    tablet.start_avahi()
    tablet.host.spawn(*tablet.on_bus, "avahi-publish", "--no-fail", "--service", "Earshot on studio", "_osc._udp", 1)
    browser = tablet.browse()
    studio.start_bus()
    browser.wait_for(f";{FAR};1;")

    # The other host has its name, and then this host has the next one.
    avahi = studio.start_avahi()
    browser.wait_for(rf"Earshot\032on\032studio\032\0352;_osc._udp;local;studio.local;{NEAR};7441;")
    first.wait_for('announced as "Earshot on studio #2"')
    second = studio.serve("--osc", f"{NEAR}:7002")
    browser.wait_for(rf"studio\032\0353;_osc._udp;local;studio.local;{NEAR};7002;")
    assert second.stop() == 0

    avahi.stop()
    avahi = studio.start_avahi()
    wait_until(lambda: first.stderr.count("is announced") == 2, "a second announcement")
    browser.wait_for(r"-;wire;IPv4;Earshot\032on\032studio\032\0353")
    assert "announced" not in private.stderr and ";7001;" not in browser.stdout

    # A call to a frozen daemon takes 25 s to fail.
    avahi.popen.send_signal(signal.SIGSTOP)
    third = studio.serve("--osc", "0.0.0.0:7003")
    tablet.host.run("earshot", "ctl", "--osc", f"{NEAR}:7003", "mute", "master")
    for server in first, third:
        server.popen.terminate()
        assert server.wait(10) == 0
