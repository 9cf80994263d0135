"""The web server: who gets in, its limits, its sound, and the ways to reach it."""

import contextlib
import os
import pty
import select
import shlex
import shutil
import signal
import socket
import ssl
import stat
from pathlib import Path

import numpy as np
import pytest

from harness import pacing, web, wire
from harness.audio import RATE, spectrum_db
from harness.identities import certify
from harness.processes import run
from harness.sshd import ssh_command
from harness.waiting import wait_until

NGINX = shutil.which("nginx", path=os.defpath + ":/usr/sbin:/usr/local/sbin")
NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    access_log off;
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate proxy.pem; ssl_certificate_key proxy.key;
        %s
    }
}
"""
PATHS = ("/", "/link", "/anything")
SOCKETS = ("/updates", "/sound")


@pytest.fixture(autouse=True)
def closing():
    yield
    web.close_all()


@pytest.fixture
def start(serve):
    def start(*flags, address=0):
        server = serve("--web", address, *flags)
        server.full, server.look = web.wait_for_links(server.process)
        return server

    return start


def packets(listener, n):
    return [web.Packet(listener.recv()) for _ in range(n)]


def is_closed(line):
    try:
        return bool(select.select([line], [], [], 0)[0]) and not line.recv(1 << 20)
    except ConnectionResetError:
        return True


def check_all_passes(server, link, **options):
    assert b"<script>" in link.ask().body
    assert link.ask("/nowhere", b"{}", Origin=options["origin"]).status == 404
    assert link.socket("/updates", **options).recv() == b"\1"
    listener = link.socket("/sound", **options)
    server.send(wire.plain((1, 0.5)))
    wait_until(lambda: packets(listener, 1)[0].frames.any(), "sound")


def test_without_jack_it_keeps_its_own_time_on_loopback(start):
    server = start()
    assert "keeps its own time" in server.process.stderr and not os.listdir()
    check_all_passes(server, server.full, origin=f"http://127.0.0.1:{server.full.port}")
    bound = {line.split()[3].rpartition(":")[0] for line in
             run("ss", "-Hltn", f"sport = {server.full.port}").stdout.splitlines()}
    has_v6 = "0" * 31 + "1" in Path("/proc/net/if_inet6").read_text() if Path("/proc/net/if_inet6").exists() else False
    assert bound == {"127.0.0.1", *["[::1]"] * has_v6}
    assert not has_v6 or server.full.ask(address="::1", Host=f"[::1]:{server.full.port}").status == 200
    headers = server.full.ask().headers
    assert (headers["referrer-policy"], headers["cache-control"]) == ("no-referrer", "no-store")
    assert headers["x-content-type-options"] == "nosniff"
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    server.full.socket("/sound").recv()
    assert server.process.stop() == 0


def test_a_request_without_the_token_gets_nothing(start):
    full = start().full
    for token in ("", "0" * 32, full.token[:-1], full.token + "0", full.token + "0" * 100):
        stranger = web.Link(full.port, token)
        for path in PATHS:
            for body in (None, b"{}"):
                response = stranger.ask(path, body)
                assert response.status == 403 and response.body.startswith(b"This link is"), (token, path)
        assert [stranger.socket(path) for path in SOCKETS] == [403, 403]


def test_another_origin_or_name_gets_nothing_even_with_the_token(start):
    full = start("--web-host", "earshot.test").full
    machine = socket.gethostname()
    for origin in ("http://other.test", "null", "http://127.0.0.1:1", "http://earshot.test:1",
                   f"http://127.0.0.1:{full.port}.other.test", f"ftp://127.0.0.1:{full.port}", "http://" + "a" * 999):
        assert {full.ask(path, body, Origin=origin).status for path in PATHS for body in (None, b"{}")} == {403}
        assert [full.socket(path, origin=origin) for path in SOCKETS] == [403, 403]
    for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test", f"{machine}.other.test", "", "a" * 999):
        response = full.ask(Host=host, Origin=f"http://{host}")
        assert response.status == 403 and b"--web-host" in response.body, host
    assert full.socket("/sound", host="other.test", origin="http://other.test") == 403
    for host in ("localhost:9", "192.0.2.1", "[2001:db8::1]:80", f"{machine}:9", "EARSHOT.test:8080"):
        assert full.ask(Host=host, Origin=f"http://{host}").status == 200, host


def test_the_second_link_only_listens_and_looks(start):
    server = start()
    assert [link.ask("/link").body for link in (server.full, server.look)] == [b"control\n", b"look\n"]
    assert [link.socket("/updates").recv() for link in (server.full, server.look)] == [b"\1", b"\0"]
    assert len(packets(server.look.socket("/sound"), 1)[0].frames) == web.PACKET_FRAMES
    page = server.look.ask()
    assert page.status == 200 and server.full.token.encode() not in page.body
    for body in (b"", b"{}"):
        assert [link.ask("/nowhere", body).status for link in (server.full, server.look)] == [404, 403]
    assert {server.look.ask("/nowhere", method=method).status for method in ("PUT", "DELETE", "OPTIONS")} == {405}


def test_a_token_file_keeps_the_links_over_a_restart(start):
    def tokens(*flags):
        server = start(*flags)
        assert server.process.stop() == 0
        return [server.full.token, server.look.token]

    kept = tokens("--web-tokens", "tokens")
    assert stat.S_IMODE(os.stat("tokens").st_mode) == 0o600 and Path("tokens").read_text().split() == kept
    assert tokens("--web-tokens", "tokens") == kept
    Path("tokens").write_bytes(f"\ufeff\r\n{kept[0]}\r\n\r\n {kept[1]}".encode())
    assert tokens("--web-tokens", "tokens") == kept
    assert len({*kept, *tokens(), *tokens()}) == 6
    for text in ("", "short\nwords\n", f"{kept[0]}\n", f"{kept[0]}\n{kept[0]}\n", f"{kept[0]}&\n{kept[1]}\n"):
        Path("tokens").write_text(text)
        done = run("earshot", "serve", "--supervised", "--listen", 0, "--osc", 0, "--web", 0, "--web-tokens", "tokens",
                   status=2)
        assert "two different tokens" in done.stderr and Path("tokens").read_text() == text


def test_sizes_have_limits(start):
    full = start().full
    assert [full.ask("/nowhere", b"x" * size).status for size in (4096, 4097)] == [404, 413]
    assert full.ask("/nowhere", b"", **{"Transfer-Encoding": "chunked"}).status == 411
    assert [full.ask(path + "x" * 1024).status for path in ("/", "/?a=")] == [414, 414]
    assert full.ask(Cookie="x" * 8000).status == 200
    with contextlib.suppress(ConnectionError):
        assert full.ask(Cookie="x" * 17000).status >= 400
    talker = full.socket("/updates")
    talker.send("hello")
    wait_until(lambda: is_closed(talker.sock), "closing a page that talks", timeout=5)
    assert full.ask().status == 200


def test_connections_have_limits_and_idle_ones_keep_nobody_out(start):
    full = start().full
    pages = [full.socket("/updates") for _ in range(64)]
    assert full.socket("/updates") == 503
    pages.pop().close()
    pages.append(wait_until(lambda: (page := full.socket("/updates")) != 503 and page, "room for a page"))
    idle = [full.connect() for _ in range(300)]
    idle[-1].sendall(b"GET / HTTP/1.1\r\nHost: local")
    idle[-2].sendall(f"POST /x?token={full.token} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nx".encode())
    assert full.ask().status == 200
    assert len(pages) + sum(not is_closed(line) for line in idle) <= 256
    assert not any(is_closed(page.sock) for page in pages) and not is_closed(idle[-1])

    # Of the pages, only this one is read, and so answers pings.
    attentive = pages.pop()
    waiting = idle + [page.sock for page in pages]

    def all_are_closed():
        assert attentive.recv()
        waiting[:] = [line for line in waiting if not is_closed(line) and not is_closed(line)]
        return not waiting

    wait_until(all_are_closed, "closing idle connections", timeout=20)
    attentive.ping()
    while attentive.recv_data(control_frame=True)[0] != 0xA:
        pass


def test_a_slow_listener_loses_sound_and_holds_up_nobody(start):
    full = start().full
    slow, quick = full.socket("/sound"), full.socket("/sound")
    heard = [packet.number for packet in packets(quick, 80)]
    assert heard == list(range(heard[0], heard[0] + 80))
    late = [packet.number for packet in packets(slow, 31)]
    assert late[29] < heard[30] and late[30] >= heard[-1] - 1


@pytest.mark.parametrize("period, rate", [(16, 48000), (1000, 44100), (4096, 96000)])
def test_any_rate_and_period_comes_out_at_48_khz(jackd, start, period, rate):
    jackd.stop()
    jackd.start(period, rate)
    # The usual whistle's own harmonics come near the level that stands for a click.
    Path("pure.ini").write_text("[effect whistle]\nbrightness = 0\nair = 0\ntrill = 0\n[map]\n* = whistle\n")
    server = start("--preset", "./pure.ini")
    with pacing.ticking(server.port, "tone", [2_000_000]):
        listener = server.full.socket("/sound")
        sent = []

        def read(stopping):
            while not stopping.is_set():
                sent.extend(packets(listener, 1))

        with pacing.meanwhile(read):
            recorded = jackd.record(["earshot:out_L"], 1)[:, 0] if period > 16 else None
            wait_until(lambda: len(sent) >= 40, "a second of sound")
    frames = np.concatenate([packet.frames for packet in sent])[-RATE // 2:]
    assert not len(web.gaps(frames))
    frequencies, levels = spectrum_db(frames[:, 0])
    assert levels[frequencies > 12000].max() < -60, "it clicks"
    if recorded is not None:
        expected, expected_levels = spectrum_db(recorded[-rate // 2:], rate)
        assert frequencies[levels.argmax()] == pytest.approx(expected[expected_levels.argmax()], rel=0.02)


def test_through_an_ssh_tunnel_on_another_port(start, spawn, tmp_path):
    server, near = start(), web.free_tcp_port()
    ssh, *rest = shlex.split(ssh_command(tmp_path, os.environ["PATH"]))
    web.wait_for_port(spawn(ssh, "-N", "-L", f"{near}:localhost:{server.full.port}", *rest), near)
    check_all_passes(server, web.Link(near, server.full.token), origin=f"http://127.0.0.1:{near}")


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_behind_nginx_with_tls_as_the_manual_has_it(start, spawn, tmp_path):
    front = web.free_tcp_port()
    server = start("--web-host", f"earshot.test:{front}")
    certify("proxy", host="DNS:earshot.test")
    Path("nginx.conf").write_text(NGINX_CONF % (front, web.nginx_location(server.full.port)))
    web.wait_for_port(spawn(NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"), front)
    link = web.Link(front, server.full.token, "/earshot", ssl.create_default_context(cafile="proxy.pem"))
    check_all_passes(server, link, origin=f"https://earshot.test:{front}")
    assert link.socket("/sound", origin="https://other.test") == 403
    assert web.Link(front, "", "/earshot", link.tls).ask().status == 403


def test_run_prints_its_links_and_waits_for_nobody_in_a_script(spawn):
    for words in (["--web"], ["--web", "--"], ["--web", "0"], ["--web=0"], ["--web", "127.0.0.1:0", "--"]):
        done = run("earshot", "run", "--probes", "none", *words, "sh", "-c", "echo out; exit 7", status=7)
        assert done.stdout == "out\n" and web.links(done.stderr) and not os.listdir()
    assert "--web" in run("earshot", "run", "--web", "--server", "7440", "true", status=2).stderr
    demo = spawn("earshot", "demo", "--web", "stall")
    listener = web.wait_for_links(demo)[0].socket("/sound")
    wait_until(lambda: packets(listener, 1)[0].frames.any(), "sound")


def test_run_at_a_terminal_waits_for_a_listener_and_keeps_the_page(spawn):
    ours, theirs = pty.openpty()
    screen = bytearray()

    def shows(text):
        def is_shown():
            if select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 4096))
            return text.encode() in screen

        wait_until(is_shown, text)

    def start():
        screen.clear()
        command = ("earshot", "run", "--probes", "none", "--web", "0", "--", "sh", "-c", "echo >>ran; exit 7")
        process = spawn("setsid", "--ctty", *command, stdin=theirs, stdout=theirs, stderr=theirs,
                        start_new_session=False)
        shows("press Listen to start")
        return process, web.links(screen.decode())[0]

    process, link = start()
    os.write(ours, b"\3")
    assert process.wait() == -signal.SIGINT and not os.listdir()

    for begin, end in ((lambda: link.socket("/sound"), b"\3"), (lambda: os.write(ours, b"\n"), b"\n")):
        process, link = start()
        assert link.ask().status == 200 and not os.listdir()
        begin()
        shows("the page stays open")
        assert link.ask().status == 200 and process.running
        os.write(ours, end)
        assert process.wait() == 7
        os.remove("ran")
        with pytest.raises(ConnectionRefusedError):
            link.ask()
