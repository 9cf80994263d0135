"""The OSC table: what each address does and refuses, and what subscribers are told."""

import contextlib
import json
import math
import re
import socket
import time

import pytest
from harness import wire
from harness.audio import read_wav
from harness.controller import Controller, bundle, message
from harness.pacing import ticking
from harness.processes import run
from harness.waiting import wait_until

approx = pytest.approx


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        yield lambda *where: stack.enter_context(contextlib.closing(Controller(*where)))


@pytest.fixture
def server(serve):
    return serve("-o", "out.wav")


@pytest.fixture
def client(server, connect):
    return connect(server.osc_port)


def effects_of_cogs(server):
    return {cog["type"]: cog["effect"] for cog in server.stats()["cogs"]}


def test_every_number_type_moves_a_fader(client):
    for tags, value in [("f", 0.25), ("d", 0.75), ("i", 1), ("h", 0), ("T", True), ("F", False)]:
        assert client.order("/effect/bell/pan", value, tags=tags) == []
        assert client.get("/effect/bell/pan") == {"/effect/bell/pan": value}


def test_gain_and_db_are_one_level(client):
    client.send("/master/gain", 0.5)
    client.send("/effect/WOOD/db", 6)
    client.send("/effect/rain/gain", 0)
    state = client.get()
    levels = [state["/master/db"], state["/effect/wood/gain"], state["/effect/rain/db"]]
    assert levels == approx([-12.06, 1, -120], 1e-3)


def test_patterns_go_part_by_part(client):
    def muted(pattern):
        client.send("/effect/*/mute", 0)
        errors = client.order(pattern, 1)
        names = {address.split("/")[2] for address, on in client.get("/effect/*/mute").items() if on}
        assert bool(errors) == (not names)
        return names

    assert muted("/effect/w*/mute") == {"whistle", "wind", "wood"}
    assert muted("/eff?ct/{bell,rain}/mu[r-u]e") == {"bell", "rain"}
    assert muted("/effect/[!bw]*/mute") == {"geiger", "gear", "rain"}
    assert muted("/effect*mute") == muted("/effect/" + "*?" * 40 + "x/mute") == muted("/effect/[a/mute") == set()


def nested(depth):
    packet = message("/master/mute", 1)
    for _ in range(depth):
        packet = bundle(packet)
    return packet


def test_a_refusal_names_its_cause_and_changes_nothing(client):
    mute = message("/master/mute", 1)
    before = client.get()
    for packet, cause in [
        (message("/master/gain", math.nan), "finite"),
        (message("/master/db", math.inf), "finite"),
        (message("/master/gain", "loud"), "number"),
        (message("/master/gain"), "number"),
        (message("/master/gain", 0.5, 0.5), "one"),
        (message("/master/gain", 127), "0 to 1"),
        (message("/master/db", 25), "24 dB"),
        (message("/master/root", 12), "0 to 11"),
        (message("/master/scale", 0.5), "index"),
        (message("/master/scale", "blues"), "dorian"),
        (message("/master/meter", 1.0), "only be read"),
        (message("/effect/tuba/gain", 1.0), "bagpipes"),
        (message("/effect/bell/colour", 1.0), "no such address"),
        (message("/nonsense", 1.0), "no such address"),
        (message("/cog/1/solo", 1), "no cog"),
        (message("/cog/17/mute", 1), "no such address"),
        (message("/map"), "two strings"),
        (message("/map/fs.read/tuba", 1), "tuba"),
        (message("/add", "../x", "bell"), "name"),
        (message("/add", "bell", "wood"), "already"),
        (message("/remove", "tuba"), "tuba"),
        (message("/subscribe", 65536), "port"),
        (message("/effect/" + "*" * 200 + "/mute", 1), "128"),
        (b"/master/mute\0\0\0\0,b\0\0", "blob"),
        (mute[:-1], "malformed"),
        (b"hello", "not an OSC"),
        (nested(9), "8 deep"),
        (bundle(mute, ahead_s=11), "10 s"),
        (bundle(mute, mute)[:-4], "malformed"),
        (bundle(mute, *[message("/*/*/pan", 0.5)] * 65), "64"),
        (bundle(mute, *[message("/get")] * 65), "64"),
        (bundle(mute, *[message("/preset/load/calm")] * 65), "64"),
    ]:
        (error,) = client.order(packet)
        assert cause in error
    assert client.get() == before
    assert client.order(nested(8)) == [] and client.get("/master/mute") == {"/master/mute": 1}


def test_releases_and_chatter_do_nothing(server, client):
    server.send(wire.plain((1, 0.5)))
    server.settle(received=1)
    before = client.get("/{master,effect}/*/{gain,mute}")
    for packet in [("/ping",), ("/accxyz", 0.1, 0.2, 0.9), ("/mixer",), ("/pager1", 2), ("/effect/bell/gain/z", 1)]:
        assert client.order(*packet) == []
    for packet in [("/map/fs.io/bell/z", 1), ("/map/fs.io/bell", 0.0), ("/subscribe", 0.0), ("/stats", False)]:
        assert client.order(*packet) == []
    assert {address for address, _ in client.heard} == {"/get", "/synced"}
    assert client.get("/{master,effect}/*/{gain,mute}") == before and effects_of_cogs(server) == {"fs.io": "wood"}
    assert client.order("/map/fs.*/bell", 1.0) == [] and effects_of_cogs(server) == {"fs.io": "bell"}


def test_a_time_tag_puts_a_bundle_off(client):
    sent = time.monotonic()
    client.send(bundle(message("/master/root", 2), bundle(message("/master/root", 3), ahead_s=0.6), ahead_s=0.3))
    client.send(bundle(message("/master/root", 1), ahead_s=-5))
    for root, earliest in [(2, 0.3), (3, 0.6)]:
        wait_until(lambda: client.get("/master/root")["/master/root"] >= root, "the bundle")
        assert time.monotonic() - sent >= earliest - 0.001
    for _ in range(1024):
        assert client.order(bundle(message("/ping"), ahead_s=9.9)) == []
    assert "1024" in client.order(bundle(message("/ping"), ahead_s=9.9))[0]


def test_effects_come_and_go_up_to_the_limit(server, client):
    server.send(wire.plain((1, 0.5)))
    server.settle(received=1)
    for n in range(56):
        assert client.order("/add", f"e{n}", "bell") == []
    assert "64" in client.order("/add", "more", "bell")[0]
    client.order("/map", "fs.io", "e7")
    assert effects_of_cogs(server) == {"fs.io": "e7"}
    assert client.order("/remove", "e7") == client.order("/add", "more", "wind") == []
    assert effects_of_cogs(server) == {"fs.io": "wood"} and client.get()["/effect/more/kind"] == "wind"


def settled_addresses(server, subscriber):
    """What it has been sent by the time that a later change has reached it, and another after that."""
    for _ in range(2):
        marker = subscriber.drain().get("/effect/wind/pan", 0) * 0.9 + 0.01
        server.ctl("pan", "wind", marker)
        subscriber.wait_for("/effect/wind/pan", lambda pan: pan == approx(marker))
    addresses = {address for address, _ in subscriber.heard} - {"/effect/wind/pan", "/synced"}
    subscriber.heard.clear()
    return addresses


def test_subscribers_get_the_state_then_changes_but_no_echo(server, client, connect):
    other = connect(server.osc_port)
    state = connect(server.osc_port).get()
    for subscriber in (client, other):
        subscriber.send("/subscribe", 1.0)
        subscriber.wait_for("/preset/name")
        assert subscriber.state == state
    for subscriber in (client, other):
        settled_addresses(server, subscriber)

    client.order("/effect/bell/gain", 0.5)
    assert settled_addresses(server, client) == {"/effect/bell/db"}
    assert settled_addresses(server, other) == {"/effect/bell/db", "/effect/bell/gain"}
    client.order("/effect/w[io]*/mute", 1)
    assert settled_addresses(server, client) == {"/effect/wind/mute", "/effect/wood/mute"}
    client.order("/cog/3/mute", 1)
    assert settled_addresses(server, client) == {"/error", "/cog/3/mute"}

    other.heard.clear()
    for step in range(1000):
        client.order("/effect/bell/pan", step / 1000)
    other.wait_for("/effect/bell/pan", lambda pan: pan == approx(0.999))
    assert len(other.heard) < 200


def test_the_stalest_of_17_subscribers_makes_way(server, connect):
    subscribers = [connect(server.osc_port) for _ in range(17)]
    for subscriber in subscribers[:16]:
        subscriber.order("/subscribe", subscriber.port)
    subscribers[0].order("/ping")
    subscribers[16].order("/subscribe", subscribers[16].port)
    server.ctl("root", "A")
    for subscriber in subscribers[:1] + subscribers[2:]:
        subscriber.wait_for("/master/root", lambda root: root == 9)
    assert subscribers[1].drain().get("/master/root") != 9


def test_a_tablet_is_subscribed_at_its_reply_port(serve, connect):
    tablet = connect()
    server = serve("-o", "out.wav", "--osc-reply", tablet.port)
    connect(server.osc_port).order("/ping")
    tablet.wait_for("/preset/name")
    settled_addresses(server, tablet)
    connect(server.osc_port).order("/effect/bell/pan", 0.1)
    assert settled_addresses(server, tablet) == set()
    connect(server.osc_port).order("/effect/bell/pan", 2.0)
    assert "0 to 1" in tablet.wait_for("/error")


def test_strips_hold_cogs_and_meters_show_the_sound(server, client):
    client.send("/subscribe")
    with ticking(server.port, "fs.[odd]=", [2_000_000]):
        assert client.wait_for("/cog/1/name", bool) == "fs.[[]odd]?@host/test"
        client.wait_for("/cog/1/rate", lambda rate: re.fullmatch(r"(49\d|50\d)/s", rate))
        client.wait_for("/effect/wood/meter", lambda level: level > 0.3)
        slot = client.state["/cog/1/effect"]
        assert client.wait_for("/cog/1/effect-name", bool) == client.wait_for(f"/slot/{slot}/name") == "wood"

        for control, value in [("effect", 0), ("ratio", 0.25), ("pitch", 0.75)]:
            assert client.order(f"/cog/1/{control}", value) == []
        state = client.get("/cog/1/*")
        assert [state[f"/cog/1/{key}"] for key in ("effect-name", "ratio", "pitch")] == ["geiger", approx(0.25), 0.75]
        client.wait_for("/effect/geiger/meter", lambda level: level > 0.3)

        client.order("/cog/2/pin", "db.*")
        for switch in ("/cog/1/mute", "/cog/2/solo"):
            client.order(switch, 1)
            client.wait_for("/master/meter", lambda level: level == 0)
            client.order(switch, 0)
            client.wait_for("/master/meter", lambda level: level > 0.3)
    client.wait_for("/cog/1/rate", lambda rate: rate == "0/s")
    assert client.state["/cog/1/name"] and server.settle()["dropped"] == 0
    client.order("/cog/*/release", 1)
    client.wait_for("/cog/1/name", lambda name: not name)


@pytest.mark.parametrize("order", ["gain wood 0", "mute master", "solo bell", "mute wood on"])
def test_silenced_means_digital_silence(server, order):
    server.ctl(*order.split())
    server.send(wire.plain((1, 1)))
    server.settle(played=1)
    server.process.stop()
    assert not read_wav("out.wav")[0].any()


def test_ctl_has_verbs_and_gives_the_servers_reason(server):
    for order in ["db bell -6", "effect bell pan 0,25", "scale minor", "master habituate 0.5", "set /effect/r*/solo"]:
        server.ctl(*order.split())
    server.ctl("map", "fs.*", "rain", "ratio=10", "db=-3")
    server.ctl("cog", 4, "pin", "fs.read")
    state = json.loads(server.ctl("get", "--json").stdout)
    expected = {"/effect/bell/db": -6, "/effect/bell/pan": 0.25, "/master/scale": 3, "/master/habituate": 0.5}
    expected |= {"/effect/rain/solo": 1, "/cog/4/ratio": 0.25, "/cog/4/effect-name": "rain"}
    assert {address: state[address] for address in expected} == expected
    assert server.ctl("get", "/effect/bell/d[b]").stdout == "/effect/bell/db -6\n"
    assert "0 to 1" in server.ctl("gain", "bell", 2, status=1).stderr
    assert "EFFECT" in server.ctl("gain", "bell", status=2).stderr


def test_ctl_suggests_allow_when_the_port_is_open_but_silent():
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        address = "127.0.0.1:%d" % silent.getsockname()[1]
        assert "--allow" in run("earshot", "ctl", "--osc", address, "stats", status=1).stderr


def test_allow_limits_events_and_osc(serve, connect):
    server = serve("-o", "out.wav", "--allow", "127.0.0.0/31", "--allow", "fd00::/8")
    stranger = connect(server.osc_port, "127.0.0.2")
    stranger.send("/master/mute", 1)
    stranger.send("/stats")
    stranger.server_port = server.port
    stranger.send(wire.plain((0, 1)))
    server.send(wire.plain((1, 1)))
    assert [cog["type"] for cog in server.settle(received=1, invalid=1)["cogs"]] == ["fs.io"]
    assert server.ctl("get", "/master/mute").stdout == "/master/mute 0\n" and not stranger.drain()
    assert "network" not in server.process.stderr
    assert "10.0.0.0/33" in run("earshot", "serve", "--allow", "10.0.0.0/33", status=2).stderr


def test_tablet_opens_osc_and_says_what_to_type(spawn):
    if run("unshare", "--net", "ip", "link", "add", "type", "veth", status=None).returncode:
        pytest.skip("needs a network namespace")
    script = "ip link set lo up; ip link add type veth; ip addr add 192.0.2.7/24 dev veth0; ip link set veth0 up;"
    script += "ip link set veth1 up; until ip link show veth0 | grep -q 'state UP'; do sleep 0.05; done;"
    server = spawn("unshare", "--net", "sh", "-c", script + "exec earshot serve --tablet -o out.wav")
    server.wait_for("host 192.0.2.7, send port 7441, receive port 9000")
    assert "open to the network" in server.stderr and "events on 127.0.0.1" in server.stderr
    run("nsenter", f"--net=/proc/{server.pid}/ns/net", "earshot", "ctl", "--osc", "192.0.2.7", "mute", "master")


def test_the_manual_lists_every_address_and_no_other(client, prefix, request):
    page = (prefix / "share/man/man7/earshot-osc.7").read_text()
    listed = {a for line in re.findall(r"^\.It Li (.*)", page, re.M) for a in re.findall(r"(?<!\S)/\S+", line)}
    parameters = set(re.findall(r"^  (\w+) ", run("earshot", "effects").stdout, re.M))

    def general(address):
        address = re.sub(r"^/effect/\w+/", "/effect/NAME/", re.sub(r"/\d+/", "/N/", address))
        return "/effect/NAME/PARAMETER" if "NAME" in address and address.split("/")[3] in parameters else address

    source = (request.config.rootpath / "../../src/server/commands/osc_dispatch.c").read_text()
    commands = set(re.findall(r'^\t\{ "(/[^"]*)"', source, re.M))
    readable = set(map(general, client.get()))
    assert "/map" in commands and commands | readable <= listed
    for address in listed - readable:
        (error,) = client.order(address.replace("/N/", "/1/"), "", "", "", "") or [""]
        assert "no such address" not in error


def test_a_bundle_draws_a_limited_number_of_replies(client):
    lists = ("/routes", 0), ("/rules",)
    for address, *values in (("/top", 0), ("/TOP", 0), ("/stats/cogs", 0), ("/stats",), ("/what",), ("/get",), *lists):
        for n_asked, n_answered in ((64, 64), (65, 0)):
            client.heard.clear()
            errors = client.order(bundle(*[message(address, *values)] * n_asked))
            assert sum(at == address.lower() for at, _ in client.heard) == n_answered, address
            assert len(errors) == (not n_answered)
