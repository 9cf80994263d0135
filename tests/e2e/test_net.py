"""earshot-net against tcpdump and the kernel's counters: live in namespaces of its own, and on captures made here."""

import collections
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from harness import wire
from harness.processes import run
from harness.waiting import wait_until

QUERY = b"\0\1\1\0\0\1\0\0\0\0\0\0\2db\4test\0\0\1\0\1"
NEAR, FAR = "192.0.2.1", "192.0.2.2"
NO_MULTICAST = "not dst net ff00::/8"  # IPv6 announces itself when it likes
MACS = bytes.fromhex("020000000002020000000001")
LINKS = {
    "ethernet": (1, MACS + b"\x08\0"),
    "vlan": (1, MACS + b"\x81\0\0\5\x08\0"),
    "cooked": (113, struct.pack(">HHH8xH", 4, 1, 6, 0x800)),
    "cooked2": (276, struct.pack(">HxxIHBB8x", 0x800, 2, 1, 4, 6)),
    "raw": (101, b""),
    "null": (0, struct.pack("<I", 2)),
}

# Takes connections on port 80 and reads each to its end. UDP to port 53 has a socket to go to.
SERVICE = """
import socket
listener = socket.create_server(("::", 80), family=socket.AF_INET6, dualstack_ipv6=True)
names = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
names.bind(("::", 53))
print("up", flush=True)
while True:
    with listener.accept()[0] as peer:
        while peer.recv(1 << 20): pass
"""
CLIENT = """
import socket, time
def udp(host, port, data):
    socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM).sendto(data, (host, port))
def upload(host, size):
    with socket.create_connection((host, 80)) as peer:
        peer.sendall(bytes(size))
        peer.shutdown(socket.SHUT_WR)
        peer.recv(1)
"""


@pytest.fixture(autouse=True)
def built(isolated, prefix, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin:/sbin")
    if not (prefix / "bin/earshot-net").exists():
        pytest.skip("built without libpcap")


class Host:
    """A network namespace that ends with the test."""

    def __init__(self, spawn):
        self._spawn = spawn
        script = "ip link set lo up && echo up && exec cat"
        holder = spawn("unshare", "--net", "sh", "-c", script, stdin=subprocess.PIPE)
        holder.wait_for("up")
        self.pid = holder.pid
        self._enter = ("nsenter", "--target", self.pid, "--net")

    def run(self, *argv, **options):
        return run(*self._enter, *argv, **options)

    def spawn(self, *argv):
        return self._spawn(*self._enter, *argv)

    def client(self, code):
        self.run(sys.executable, "-Sc", CLIENT + code)

    def listen(self, *flags):
        probe = self.spawn("earshot-net", "--server", "-", "--ready-fd", 2, *flags)
        probe.wait_until(lambda: probe.stderr == "\n", "capturing")
        return probe

    def tcp_counter(self, name):
        names, values = re.findall(r"^Tcp: (.*)", Path(f"/proc/{self.pid}/net/snmp").read_text(), re.M)
        return int(dict(zip(names.split(), values.split()))[name])


@pytest.fixture
def near(spawn):
    if os.getuid() or run("unshare", "--net", "true", status=None).returncode:
        pytest.skip("needs root, for a network namespace")
    return Host(spawn)


@pytest.fixture
def far(spawn, near):
    """Runs SERVICE, across a veth pair whose ends are both eth0."""
    far = Host(spawn)
    near.run("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", far.pid)
    for host, own, other in (near, 1, 2), (far, 2, 1):
        script = f"""
            link set eth0 address 02:00:00:00:00:0{own} addrgenmode none gso_max_segs 1 multicast off arp off
            link set eth0 up
            address add 192.0.2.{own}/24 dev eth0
            address add 2001:db8::{own}/64 dev eth0 nodad
            neighbour add 192.0.2.{other} lladdr 02:00:00:00:00:0{other} dev eth0
            neighbour add 2001:db8::{other} lladdr 02:00:00:00:00:0{other} dev eth0
        """
        host.run("ip", "-batch", "-", input=script)
    far.spawn(sys.executable, "-Sc", SERVICE).wait_for("up")
    return far


def batches_of(done):
    return wire.decode_stream(done.stdout.encode(errors="surrogateescape"))


def counts_of(done):
    counts = collections.Counter()
    for batch in batches_of(done):
        for each in batch.runs:
            counts[each.type] += each.count
    return counts


def notes_of(done, type):
    return {each.note for batch in batches_of(done) for each in batch.runs if each.type == type}


def stopped(probe):
    assert probe.stop() == 0
    return counts_of(probe)


def times_of(done):
    ticks = [batch.start_ns + tick[0] for batch in batches_of(done) for each in batch.runs for tick in each.ticks]
    return [time - min(ticks) for time in sorted(ticks)]


def datagram(data, port=9, ends=(NEAR, FAR)):
    header = struct.pack(">BxH4xBB2x", 0x45, 28 + len(data), 64, 17) + b"".join(map(socket.inet_aton, ends))
    return header + struct.pack(">HHH2x", *((40000, port) if ends[0] == NEAR else (port, 40000)), 8 + len(data)) + data


def capture(*packets, link=101):
    """A pcap file of (microseconds, bytes) pairs."""
    records = (struct.pack("<IIII", *divmod(10**15 + us, 10**6), len(data), len(data)) + data for us, data in packets)
    return struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, link) + b"".join(records)


def play(data, *flags, status=0):
    Path("in.pcap").write_bytes(data)
    return run("earshot-net", "--server", "-", "-r", "in.pcap", *flags, status=status)


def tcpdump_count(path, filter):
    return int(run("tcpdump", "-Z", "root", "--count", "-r", path, filter).stdout.split()[0])


def test_counts_agree_with_tcpdump(near, far):
    filter = NO_MULTICAST
    witness = near.spawn(*"tcpdump -Z root -i any -U --immediate-mode -s 200 -w seen.pcap".split(), filter)
    probes = [near.listen(filter), near.listen("-i", "eth0", *filter.split())]
    witness.wait_for("listening on")
    near.client(f"""
for host in "{FAR}", "2001:db8::2":
    for _ in range(5): upload(host, 20000)
    try: socket.create_connection((host, 81))
    except ConnectionRefusedError: udp(host, 53, {QUERY} + bytes(4000))
udp("{FAR}", 53, b"the end")
""")
    wait_until(lambda: b"the end" in Path("seen.pcap").read_bytes(), "the last packet")
    witness.stop()
    expected = {"net.connect": 12, "net.reset": 2, "net.dns": 2}
    expected |= {"net.rx": tcpdump_count("seen.pcap", "inbound"), "net.tx": tcpdump_count("seen.pcap", "outbound")}
    assert expected["net.tx"] > 150
    heard = [stopped(probe) for probe in probes] + [counts_of(play(Path("seen.pcap").read_bytes()))]
    for counts in heard:
        assert counts.pop("net.retransmit", 0) == near.tcp_counter("RetransSegs") + far.tcp_counter("RetransSegs")
        assert counts == expected
    assert notes_of(probes[0], "net.dns") == {"db.test"}


def test_retransmits_agree_with_the_kernel_under_loss(near, far):
    rule = "tcp dport 80 meta length > 1000 numgen inc mod 20 == 5 drop"
    rules = f"table inet loss {{ chain in {{ type filter hook input priority 0; {rule}; }}; }}"
    if not shutil.which("nft"):
        pytest.skip("needs nftables")
    if far.run("nft", "list", "tables", status=None).returncode:
        pytest.skip("the kernel has no nftables")
    far.run("nft", "-f", "-", input=rules)
    probe = near.listen("-i", "eth0", "tcp")
    near.client(f'upload("{FAR}", 300000); upload("2001:db8::2", 300000)')
    assert stopped(probe)["net.retransmit"] == near.tcp_counter("RetransSegs") + far.tcp_counter("RetransSegs") >= 20


def test_loopback_counts_once_at_the_kernels_times(near):
    probes = [near.listen("udp"), near.listen("-i", "lo", "udp")]
    for probe in probes:
        probe.popen.send_signal(signal.SIGSTOP)
    near.client('for _ in range(10): udp("127.0.0.1", 9, b"x"); time.sleep(0.01)')
    for probe in probes:
        probe.popen.send_signal(signal.SIGCONT)
        assert stopped(probe) == {"net.rx": 10}
        times = times_of(probe)
        assert min(b - a for a, b in zip(times, times[1:])) > 9e6


def test_it_never_hears_earshot(near, far, monkeypatch):
    """Nothing listens on these ports, so ICMP errors come back too."""
    monkeypatch.setenv("EARSHOT_SERVER", f"{FAR}:7500")
    probe = near.listen("--ignore-port", 8125, NO_MULTICAST)
    near.run("earshot-send", "--server", f"{FAR}:7600", "a.b")
    near.client(f"""
for host in "{FAR}", "2001:db8::2", "127.0.0.1":
    for port in 7440, 7441, 7500, 8125: udp(host, port, bytes(4000))
    udp(host, 9000, b"/stats\\0\\0,\\0\\0\\0")
udp("{FAR}", 53, b"another's")
""")
    assert stopped(probe) == {"net.tx": 1}


@pytest.mark.parametrize("interface", ["any", "lo"])
def test_drops_are_reported_and_add_up(near, interface):
    probe = near.listen("-i", interface)
    probe.popen.send_signal(signal.SIGSTOP)
    near.client("""
both = socket.socket(type=socket.SOCK_DGRAM)
both.bind(("127.0.0.1", 9))
for _ in range(40000): both.sendto(b"x", ("127.0.0.1", 9))
""")
    probe.popen.send_signal(signal.SIGCONT)
    heard = stopped(probe)["net.rx"]
    assert heard + int(re.search(r"kernel dropped (\d+) packets", probe.stderr)[1]) == 40000


def test_failures_to_capture_name_the_remedy(near, far):
    powerless = near.run("setpriv", "--bounding-set=-net_raw", "earshot-net", "--ready-fd", 1, status=1)
    (message,) = powerless.stderr.splitlines()
    assert "setcap cap_net_raw+ep " + shutil.which("earshot-net") in message and not powerless.stdout
    assert "no interface eth9" in near.run("earshot-net", "-i", "eth9", status=1).stderr
    probe = near.listen("-i", "eth0")
    near.run("ip", "link", "delete", "eth0")
    assert probe.wait() == 1 and "eth0" in probe.stderr


@pytest.mark.parametrize("name", LINKS)
def test_reads_each_link_as_tcpdump_does(name):
    link, header = LINKS[name]
    done = play(capture((0, header + datagram(QUERY, 53)), link=link))
    assert counts_of(done) == {"net.tx": 1, "net.dns": 1}
    assert notes_of(done, "net.tx") == {f"{NEAR}:40000 > {FAR}:53, 53 bytes"}
    labels = {(each.unit, each.detail) for batch in batches_of(done) for each in batch.runs}
    assert labels == {("size", f"{FAR}:53"), ("", "db.test")}
    decoded = run("tcpdump", "-nr", "-", input=Path("in.pcap").read_bytes()).stdout
    assert f"{NEAR}.40000 > {FAR}.53: 1+ A? db.test." in decoded


def test_a_file_keeps_its_rhythm_even_where_its_clock_steps_back():
    times_us = [0, 1000, 1700, 40000, 150000]
    twice = [(us - back, datagram(b"x")) for back in (0, 10**9) for us in times_us]
    done = play(capture(*twice))
    assert times_of(done) == pytest.approx([1000 * (us + on) for on in (0, 150000) for us in times_us], abs=1000)


def test_the_opener_sends_unless_told_otherwise():
    data = capture((0, datagram(b"?")), *[(1, datagram(b"!", ends=(FAR, NEAR)))] * 2)
    assert counts_of(play(data)) == {"net.tx": 1, "net.rx": 2}
    assert counts_of(play(data, "--local", FAR)) == {"net.tx": 2, "net.rx": 1}
    assert counts_of(play(data, "src", NEAR)) == {"net.tx": 1}


def test_a_silent_pipe_holds_up_neither_events_nor_signals(spawn, sink):
    probe = spawn("earshot-net", "-r", "-", stdin=subprocess.PIPE, bufsize=0)
    probe.popen.stdin.write(capture((0, datagram(b"x")), (1, datagram(b"y")))[:-5])
    wait_until(lambda: sink.counts() == {"net.tx": 1}, "the whole packet")
    assert probe.stop() == 0 and not probe.stderr


def test_bad_input_is_named_and_what_is_whole_still_plays():
    data = capture((0, datagram(b"x")), (1, datagram(b"y")))
    cut = play(data[:-5], status=1)
    assert "in.pcap: truncated" in cut.stderr and counts_of(cut) == {"net.tx": 1}
    assert "in.pcap as pcap or pcapng" in play(b"a text file\n", status=1).stderr
    assert "802.11" in play(capture(link=105), status=1).stderr
    assert 'filter "tcp prot 80"' in play(data, "tcp prot 80", status=2).stderr
    assert "one interface or one file" in play(data, "-i", "lo", status=2).stderr
    assert '"desk"' in play(data, "--local", "desk", status=2).stderr
