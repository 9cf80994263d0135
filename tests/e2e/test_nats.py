"""Relays and servers on real nats-servers: subjects, secrets and outages."""

import itertools
import os
import re
import signal
import socket
import time
from pathlib import Path

import pytest
from harness import network
from harness.audio import read_wav
from harness.identities import Nkey, certify
from harness.nats import Client, Cluster, Node, free_tcp_ports
from harness.processes import run
from harness.server import Server
from harness.waiting import PATIENCE_S, wait_until
from harness.wire import Batch, Run, plain

CONNECTED = "connected to NATS"
SECRET = 'open"\\sesame'
SENDERS = itertools.count(1)


@pytest.fixture
def listen(spawn):
    """listen(url, *flags) starts a server on ports of its own."""
    numbers = itertools.count()
    return lambda url, *flags: Server(spawn, network.free_port(), ("--nats", url, "-o", f"{next(numbers)}.wav", *flags))


class Relay:
    def __init__(self, spawn, url, *flags):
        self.port = network.free_port()
        self.process = spawn("earshot-relay", "--listen", self.port, "--nats", url, "--interval", 50, *flags)

    def send(self, source, count, type="tick"):
        network.send(self.port, batch(source, count, type))

    def reach(self, server, source):
        """Sends until the server has heard the source. A cluster passes a subscription on in its own time."""
        server.process.wait_until(lambda: self.send(source, 1) or source in counts(server), f"hearing {source}")


def batch(source, count, type="tick"):
    return Batch([Run(type, count)], sender=next(SENDERS), source=source, goodbye=True)


def counts(server, type="tick"):
    return {cog["source"]: cog["count"] for cog in server.stats()["cogs"] if cog["type"] == type}


def wait_for_connection(*ends, number=1):
    for end in ends:
        end.process.wait_until(lambda: end.process.stderr.count(CONNECTED) >= number, f"connection {number}")


def assert_plays_again(server, client):
    before = server.settle()["played"]
    wait_until(lambda: client.publish("earshot.fresh", batch("fresh", 1)) or server.settle()["played"] > before,
               "playing")


def test_two_servers_hear_one_fleet_with_their_own_subjects_and_mixes(spawn, listen):
    node = Node(spawn)
    everything = listen(node.url, "--map", "tick=geiger", "--allow", "127.0.0.1")
    web = listen(node.url, "--subject", "earshot.web.>", "--subject", "earshot.*.my_app")
    web.ctl("mute", "master", "on")
    relay = Relay(spawn, node.url)
    for end in (everything, web, relay):
        end.process.wait_for("cannot connect to NATS")
    node.start()
    wait_for_connection(everything, web, relay)

    sent = {"db/postgres": 7, "web/nginx": 100, "db/my app": 20, "*/>": 3}
    for source, count in sent.items():
        relay.send(source, count)
    everything.settle(received=130)
    web.settle(received=120)
    assert counts(everything) == sent
    assert counts(web) == {"web/nginx": 100, "db/my app": 20}

    everything.send(plain((0, 0.5)))
    with Client(node) as client:
        client.publish("earshot.db", plain((0, 0.5)), b"")
        assert everything.settle(received=131, invalid=2)["received"] == 131
        assert_plays_again(everything, client)
    for end in (everything, web, relay):
        assert end.process.stop() == 0
        assert end.process.stderr.count("nothing answers") == 1 and "lost NATS" not in end.process.stderr
    assert abs(read_wav("0.wav")[0]).max() > 0.001 > abs(read_wav("1.wav")[0]).max()


def password(monkeypatch):
    certify("ca")
    certify("node", "ca", "IP:127.0.0.1")
    certify("me", "ca")
    Path("password").write_text(SECRET + "\n")
    for name, value in dict(USER="me", PASSWORD_FILE="password", CA="ca.pem", CERT="me.pem", KEY="me.key").items():
        monkeypatch.setenv(f"NATS_{name}", value)
    tls = 'tls { cert_file: "node.pem", key_file: "node.key", ca_file: "ca.pem", verify: true, timeout: 20 }'
    return f"{tls}\nauthorization {{ user: me, password: '{SECRET}' }}", "sesame"


def token(monkeypatch):
    monkeypatch.setenv("NATS_TOKEN", SECRET)
    return f"authorization {{ token: '{SECRET}' }}", "sesame"


def nkey(monkeypatch):
    user = Nkey("U")
    Path("me.nk").write_text(f"{user.seed}\n{user.public}\n")
    monkeypatch.setenv("NATS_NKEY", "me.nk")
    return f"authorization {{ users: [{{ nkey: {user.public} }}] }}", user.seed


def creds(monkeypatch):
    operator, account, user = map(Nkey, "OAU")
    unlimited = dict(subs=-1, data=-1, payload=-1)
    parts = {"NATS USER JWT": account.issue(user, type="user", **unlimited), "USER NKEY SEED": user.seed}
    Path("me.creds").write_text("".join(f"-----BEGIN {k}-----\n{v}\n------END {k}------\n\n" for k, v in parts.items()))
    monkeypatch.setenv("NATS_CREDS", "me.creds")
    admitted = operator.issue(account, type="account", limits=dict(conn=-1, **unlimited))
    trust = f'operator: "{operator.issue(operator, type="operator")}"\nresolver: MEMORY'
    return f'{trust}\nresolver_preload {{ {account.public}: "{admitted}" }}', user.seed


@pytest.mark.parametrize("login", [password, token, nkey, creds])
def test_credentials_admit_both_ends_and_never_show(spawn, listen, monkeypatch, login):
    config, secret = login(monkeypatch)
    node = Node(spawn, config).start()
    server, relay = listen(node.url), Relay(spawn, node.url)
    relay.reach(server, "web/nginx")
    for process in (server.process, relay.process):
        assert secret not in Path(f"/proc/{process.pid}/cmdline").read_text() + process.stdout + process.stderr


@pytest.mark.parametrize("login, file", [(password, "password"), (nkey, "me.nk"), (creds, "me.creds")])
def test_credentials_may_be_saved_on_windows(spawn, monkeypatch, login, file):
    node = Node(spawn, login(monkeypatch)[0]).start()
    line_end = "\r\n" if login is password else " \r\n"
    Path(file).write_text(Path(file).read_text().replace("\n", line_end), encoding="utf-8-sig")
    wait_for_connection(Relay(spawn, node.url))


def test_a_wrong_password_is_told_once_and_can_be_mended(spawn, listen, monkeypatch):
    node = Node(spawn, password(monkeypatch)[0]).start()
    Path("password").write_text("wrong-sesame")
    server = listen(node.url)
    wait_until(lambda: node.process.stderr.count("authentication error") >= 3, "three attempts")
    Path("mended").write_text(SECRET)
    Path("mended").rename("password")
    wait_for_connection(server)
    assert server.process.stderr.count("refuses the credentials") == 1
    assert "sesame" not in server.process.stderr


@pytest.mark.parametrize(
    "variable, host, signer, cause",
    [
        ("NATS_CA", "DNS:elsewhere.example", "ca", "mismatch"),
        ("SSL_CERT_FILE", "DNS:elsewhere.example", "ca", "mismatch"),
        ("NATS_CA", "IP:127.0.0.1", "stranger", "issuer"),
        ("NATS_CA", None, None, "does not offer TLS"),
    ],
)
def test_a_node_that_cannot_prove_its_name_is_refused(spawn, listen, monkeypatch, variable, host, signer, cause):
    certify("ca")
    certify("stranger")
    certify("node", signer, host)
    monkeypatch.setenv(variable, "ca.pem")
    node = Node(spawn, 'tls { cert_file: "node.pem", key_file: "node.key" }' if host else "").start()
    server = listen(node.url)
    server.process.wait_for(cause)
    assert CONNECTED not in server.process.stderr


def test_a_subject_that_no_relay_uses_draws_a_warning(listen):
    subjects = ("web-1.>", "earshot", "*", "earshot.web-1.>", "*.web-1.app", ">")
    server = listen(f"127.0.0.1:{free_tcp_ports(1)[0]}", *(f"--subject={subject}" for subject in subjects))
    warned = [line.split('"')[1] for line in server.process.stderr.splitlines() if "may hear nothing" in line]
    assert warned == ["web-1.>", "earshot", "*"]


@pytest.mark.parametrize("command", ["earshot-relay {}", "earshot-relay --nuts={}", "earshot serve --listen {}"])
def test_a_url_in_the_wrong_place_is_quoted_without_its_secret(command):
    refused = run(*command.format("nats://me:open@sesame@127.0.0.1:1").split(), status=2)
    assert "nats://*@127.0.0.1:1" in refused.stderr and "sesame" not in refused.stderr


def test_a_forbidden_subject_is_told(spawn, listen, monkeypatch):
    monkeypatch.setenv("NATS_USER", "me")
    monkeypatch.setenv("NATS_PASSWORD", "sesame")
    user = '{ user: me, password: sesame, permissions: { subscribe: "other", publish: "other" } }'
    node = Node(spawn, f"authorization {{ users: [{user}] }}").start()
    server, relay = listen(node.url), Relay(spawn, node.url)
    wait_for_connection(relay)
    relay.send("web/nginx", 1)
    server.process.wait_for("does not permit this user to subscribe")
    relay.process.wait_for("does not permit this user to publish")


@pytest.mark.parametrize("command", [("earshot", "serve", "-o", "out.wav", "--osc", "0"), ("earshot-relay",)])
def test_bad_settings_are_refused_without_quoting_a_secret(spawn, command):
    address = Node(spawn).address
    Path("junk").write_text("sesame")
    Path("seed").write_text(Nkey("U").seed)
    for url, variables, status, cause in [
        (f"nats://me:sesame@{address}", {}, 2, "NATS_PASSWORD"),
        (f"{address},sesame@{address}", {}, 2, "NATS_TOKEN"),
        (address, {"NATS_CREDS": "sesame"}, 1, "NATS_CREDS names: No such file"),
        (address, {"NATS_PASSWORD": "sesame"}, 1, "needs NATS_USER"),
        (address, {"NATS_TOKEN": "sesame", "NATS_TOKEN_FILE": "junk"}, 1, "not both"),
        (address, {"NATS_TOKEN": "sesame".ljust(2049, "x")}, 1, "limit of 2048"),
        (address, {"NATS_NKEY": "junk"}, 1, "no user's seed"),
        (address, {"NATS_NKEY": "seed"}, 1, "public key"),
        (address, {"NATS_CREDS": "seed"}, 1, "no user's JWT"),
        (address, {"NATS_CA": "junk"}, 1, "no PEM certificate"),
        (address, {"NATS_KEY": "junk"}, 1, "go together"),
    ]:
        said = run(*command, "--listen", 0, "--nats", url, env=os.environ | variables, status=status).stderr
        assert cause in said and "sesame" not in said
    assert not Path("out.wav").exists()


def test_subjects_need_nats_and_have_a_limit(spawn, listen):
    url = Node(spawn).url
    subjects = [f"--subject=earshot.{number}" for number in range(65)]
    assert "needs --nats" in run("earshot", "serve", subjects[0], status=2).stderr
    assert "the limit is 64" in run("earshot", "serve", "--nats", url, *subjects, status=2).stderr
    assert listen(url, *subjects[:64]).process.stop() == 0


def test_libnats_is_loaded_only_when_wanted(serve):
    assert "libnats" not in Path(f"/proc/{serve('-o', 'out.wav').process.pid}/maps").read_text()


def test_a_node_of_a_cluster_is_killed_and_restarted(spawn, listen):
    first, *others = Cluster(spawn).nodes
    # They are told of one node, and learn of the rest.
    server, relay = listen(first.url), Relay(spawn, first.url)
    relay.reach(server, "before")
    first.kill()
    wait_for_connection(server, relay, number=2)
    relay.reach(server, "without")
    first.start()
    for node in others:
        node.kill()
    wait_until(lambda: all(end.process.stderr.count(f"{CONNECTED} at {first.address}") >= 2 for end in (server, relay)))
    relay.reach(server, "after")
    relay.send("exact", 1000)
    assert wait_until(lambda: counts(server).get("exact")) == 1000


@pytest.mark.parametrize("whose", ["relay's", "server's"])
def test_totals_that_a_dying_node_held_are_counted_once(spawn, listen, whose):
    relays_node, servers_node, _ = Cluster(spawn).nodes
    server, relay = listen(servers_node.url), Relay(spawn, relays_node.url, "--totals", "rack")
    wait_for_connection(server, relay)
    server.process.wait_until(lambda: relay.send("host", 1, "first") or counts(server, "first"), "hearing the rack")
    relay.send("host", 7)
    wait_until(lambda: counts(server))

    def has_forwarded():
        relay.process.popen.send_signal(signal.SIGUSR1)
        found = re.findall(r"received=(\d+) forwarded=(\d+)", relay.process.stderr)
        return any(int(received) > 10_000 and received == forwarded for received, forwarded in found)

    dying = relays_node if whose == "relay's" else servers_node
    dying.process.popen.send_signal(signal.SIGSTOP)
    os.waitpid(dying.process.pid, os.WUNTRACED)
    relay.send("host", 10_000)
    wait_until(has_forwarded)
    dying.kill()
    wait_until(lambda: sum(counts(server).values()) > 7, "the missed totals")
    stats = server.settle()
    assert stats["duplicates"] > 0 and stats["dropped"] >= 10_000, "counted, and not played"
    assert sum(counts(server).values()) == 10_007


def test_both_ends_leave_a_node_that_stands_still(spawn, listen):
    first = Cluster(spawn).nodes[0]
    server, relay = listen(first.url), Relay(spawn, first.url)
    relay.reach(server, "before")
    first.process.popen.send_signal(signal.SIGSTOP)
    relay.reach(server, "after")
    for end in (server, relay):
        assert "it has stopped answering" in end.process.stderr
        assert end.process.stop() == 0


def test_a_node_that_stands_still_in_the_tls_handshake_is_given_up(spawn):
    with socket.create_server(("127.0.0.1", 0)) as node:
        node.settimeout(PATIENCE_S)
        relay = Relay(spawn, f"tls://127.0.0.1:{node.getsockname()[1]}")
        with node.accept()[0] as link:
            link.sendall(b'INFO {"tls_required": true, "max_payload": 1048576}\r\n')
            assert link.recv(1) == b"\x16", "a handshake begins"
            relay.process.wait_for("it does not answer in time")
            node.accept()[0].close()
    assert relay.process.stop() == 0


def test_the_only_node_left_is_found_again_though_it_was_never_given(spawn, listen):
    first, second, third = Cluster(spawn).nodes
    server = listen(first.url)
    wait_for_connection(server)
    third.kill()
    first.kill()
    wait_for_connection(server, number=2)
    second.kill()
    second.start()
    wait_for_connection(server, number=3)


def test_an_outage_leaves_no_backlog_and_a_restarted_server_hears_again(spawn, listen):
    node = Node(spawn).start()
    server, relay = listen(node.url), Relay(spawn, node.url)
    relay.reach(server, "before")
    node.kill()
    for end in (server, relay):
        end.process.wait_for("lost NATS")
    relay.send("meanwhile", 1000)
    # The server must be subscribed before the relay is back, or a backlog would pass unseen.
    time.sleep(0.5)
    relay.process.popen.send_signal(signal.SIGSTOP)
    node.start()
    wait_for_connection(server, number=2)
    relay.process.popen.send_signal(signal.SIGCONT)
    relay.reach(server, "after")
    assert "meanwhile" not in counts(server)
    assert server.process.stderr.count("lost NATS") == 1

    server.process.stop(signal.SIGKILL)
    relay.reach(listen(node.url), "restarted")


@pytest.mark.parametrize("frozen", ["server", "node"])
def test_what_piled_up_during_a_freeze_is_counted_and_not_played(spawn, listen, frozen):
    node = Node(spawn).start()
    server = listen(node.url)
    wait_for_connection(server)
    process = (server if frozen == "server" else node).process
    with Client(node) as client:
        process.popen.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        # From senders that it has never heard, whose clocks cannot show that they are late.
        client.publish("earshot.old", *(batch("old", 10) for _ in range(100)))
        time.sleep(1.6)
        process.popen.send_signal(signal.SIGCONT)
        # On a slow machine it may have hung up first, and then it gets none of them.
        wait_until(lambda: server.stats()["received"] == 1000 or "lost NATS" in server.process.stderr)
        assert server.settle()["played"] == 0
        assert_plays_again(server, client)


def test_messages_that_find_no_room_are_counted(spawn, listen):
    node = Node(spawn).start()
    # With this many subjects, each has room for a thousand messages.
    server = listen(node.url, *(f"--subject=earshot.{number}" for number in range(64)))
    wait_for_connection(server)
    n_sent = 0

    def is_all_counted():
        stats = server.stats()
        return stats["invalid"] + stats["overruns"] == n_sent and stats

    with Client(node) as client:

        def overrun():
            nonlocal n_sent
            server.process.popen.send_signal(signal.SIGSTOP)
            client.publish("earshot.0", *[b"?"] * 20_000)
            client.flush()
            n_sent += 20_000
            server.process.popen.send_signal(signal.SIGCONT)
            return wait_until(is_all_counted, "counting every message")["overruns"]

        wait_until(overrun, "an overrun")


def test_the_node_that_stood_still_is_not_the_first_to_be_tried_again(spawn):
    first = Cluster(spawn).nodes[0]
    # Each starts its round at a random place.
    relays = [Relay(spawn, first.url) for _ in range(12)]
    for relay in relays:
        wait_for_connection(relay)
    first.process.popen.send_signal(signal.SIGSTOP)
    for relay in relays:
        relay.process.wait_for("lost NATS")
    first.process.popen.send_signal(signal.SIGCONT)
    for relay in relays:
        wait_for_connection(relay, number=2)
        assert relay.process.stderr.count(f"{CONNECTED} at {first.address}\n") == 1
