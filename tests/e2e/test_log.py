"""earshot-log, against grep, nginx and Python's own logging."""

import gzip
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from harness import wire
from harness.processes import run
from harness.waiting import wait_until

NGINX = shutil.which("nginx", path=os.defpath + ":/usr/sbin:/usr/local/sbin")

SERVICE = """
import logging, random
logging.basicConfig(level=10, format="%(asctime)s %(name)s %(levelname)s %(message)s")
random.seed(1)
for i in range(3000):
    try:
        int("error")
    except ValueError:
        level = random.choice([10, 20, 20, 30, 40])
        logging.log(level, "error %d took %dms", i, i % 7, exc_info=level == 40)
"""

NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    split_clients $request_id $kind { 70%% 2; 10%% 3; 10%% 4; * 5; }
    server {
        listen 127.0.0.1:%d;
        access_log access.log;
        if ($kind = 3) { return 304; }
        if ($kind = 4) { return 404; }
        if ($kind = 5) { return 503; }
        return 200 "error";
    }
}
"""


@pytest.fixture(autouse=True)
def built(prefix):
    if not (prefix / "bin/earshot-log").exists():
        pytest.skip("built without PCRE2")


@pytest.fixture
def follow(spawn):
    def start(*arguments):
        probe = spawn("earshot-log", "--ready-fd", 1, *arguments)
        probe.wait_until(lambda: probe.stdout, "being ready")
        return probe

    return start


def grep_count(pattern, *paths):
    return sum(map(int, run("grep", "-hcE", pattern, *paths).stdout.split()))


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def wait_for(sink, **levels):
    expected = {f"log.{level}": count for level, count in levels.items()}
    wait_until(lambda: sink.counts() == expected, expected)


def ticks(sink):
    """Seconds from the first, with types."""
    found = sorted((b.start_ns + at, r.type) for b in sink.batches() for r in b.runs for at, _ in r.ticks)
    return [(round((ns - found[0][0]) / 1e9, 6), type) for ns, type in found]


def test_counts_agree_with_grep(sink):
    log = run(sys.executable, "-c", SERVICE).stderr
    Path("app.log").write_text(log)
    run("earshot-log", "--match", r"slow=took ([56])ms", input=log)
    words = {"log.debug": " DEBUG ", "log.info": " INFO ", "log.warn": " WARNING ", "log.error": " ERROR "}
    patterns = {**words, "slow": "took [56]ms"}
    assert sink.counts() == {type: grep_count(pattern, "app.log") for type, pattern in patterns.items()}
    peak = max(sink.runs("slow"), key=lambda found: found.peak)
    assert peak.note.endswith("took 6ms") and peak.peak == pytest.approx(np.log10(6000) / 7)


@pytest.mark.skipif(not (NGINX and shutil.which("wrk")), reason="needs nginx and wrk")
def test_counts_agree_with_nginx_under_load_and_rotation(sink, spawn, follow):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    Path("nginx.conf").write_text(NGINX_CONF % port)
    nginx = spawn(NGINX, "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr")
    nginx.wait_until(Path("nginx.pid").exists, "listening")
    probe = follow("access.log")
    wrk = spawn("wrk", "-t1", "-c4", "-d1s", f"http://127.0.0.1:{port}/")
    probe.wait_until(lambda: os.path.getsize("access.log") > 10_000, "requests")
    os.rename("access.log", "access.log.1")
    nginx.popen.send_signal(signal.SIGUSR1)
    assert (wrk.wait(), nginx.stop(), probe.stop()) == (0, 0, 0)
    logs = ["access.log", "access.log.1"]
    assert sink.counts() == {f"http.{n}xx": grep_count(f'" {n}[0-9][0-9] ', *logs) for n in (2, 3, 4, 5)}
    assert sink.batches()[0].source.endswith("/access.log")


@pytest.mark.skipif(not NGINX, reason="needs nginx")
@pytest.mark.parametrize("mode", ["--from-start", "--replay"])
@pytest.mark.parametrize(
    "format",
    [
        """'$remote_addr - - [$time_local] "$request" $status $body_bytes_sent "-" "-" $request_time'""",
        """escape=json '{"ts":$msec,"method":"$request_method","uri":"$request_uri", """
        """ "status":$status,"rt":$request_time}'""",
    ],
    ids=["text", "json"],
)
def test_nginx_gives_routes_and_no_request_takes_a_microsecond(sink, spawn, follow, format, mode):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    conf = (NGINX_CONF % port).replace("70% 2; 10% 3; 10% 4; * 5;", "* 2;").replace("access.log;", "access.log timed;")
    Path("nginx.conf").write_text(conf.replace("server {", f"log_format timed {format}; server {{"))
    nginx = spawn(NGINX, "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr")
    nginx.wait_until(Path("nginx.pid").exists, "listening")
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for n in range(20):
        client.open(f"http://127.0.0.1:{port}/users/{n}?tab={n}").close()
        client.open(f"http://127.0.0.1:{port}/api/checkout", data=b"").close()
    assert nginx.stop() == 0 and "0.000" in Path("access.log").read_text()
    probe = follow(mode, *["--speed", 100] * (mode == "--replay"), "access.log")
    wait_until(lambda: sink.counts()["http.2xx"] == 40, "the requests")
    probe.stop()
    assert sink.labels("http.2xx") == {("duration", "GET /users/{id}"): 20, ("duration", "POST /api/checkout"): 20}
    assert min(heard.mean for heard in sink.runs()) == pytest.approx(3 / 7, abs=1e-4)


@pytest.mark.parametrize("mode", [[], ["--replay"]])
def test_a_type_has_one_unit_and_an_error_has_its_logger(sink, mode):
    log = "2025-06-03 08:15:00,001 shop.db ERROR on carts took 5ms\n2025-06-03 08:15:00,002 shop ERROR on users\n"
    run("earshot-log", *mode, "--match", r"db.query=on (?<detail>\w+)(?: took (\d+))?", input=log)
    assert sink.labels("log.error") == {("", "shop.db"): 1, ("", "shop"): 1}
    assert sink.labels("db.query") == {("duration", "carts"): 1, ("duration", ""): 1}


@pytest.mark.parametrize("mode", [[], ["--replay"]])
def test_it_says_once_that_requests_have_no_duration_until_told_where(sink, mode):
    log = '::1 - - [03/Jun/2025:08:15:00.000 +0000] "GET / HTTP/1.1" 200 64 "-" "-" 1000\n' * 3
    assert run("earshot-log", *mode, input=log).stderr.count("found no duration") == 1
    log = log.replace(" 200 ", " 404 ")
    assert run("earshot-log", *mode, "--duration", "last:us", input=log).stderr == ""
    assert sink.counts() == {"http.2xx": 3, "http.4xx": 3}
    assert sink.runs("http.4xx")[0].peak == pytest.approx(3 / 7)


def test_a_renamed_file_is_read_until_its_writer_moves(sink, follow):
    append("a.log", "ERROR old\nERROR half")
    probe = follow("a.log", "a.log.1")
    append("a.log", " a line\nINFO 1\n")
    os.rename("a.log", "a.log.1")
    append("a.log", "WARN 2\n")
    wait_for(sink, info=1, warn=1)
    append("a.log.1", "INFO 3\n")
    wait_for(sink, info=2, warn=1)
    append("a.log", "DEBUG no end")
    assert probe.stop() == 0
    wait_for(sink, info=2, warn=1, debug=1)


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("n_after", [1, 3, 50])
def test_truncation_is_noticed_even_if_the_file_has_regrown(sink, follow, mode, n_after):
    with open("a.log", mode, buffering=0) as writer:
        writer.write(b"INFO a\n" * 3)
        probe = follow("--from-start", "a.log")
        wait_for(sink, info=3)
        probe.popen.send_signal(signal.SIGSTOP)
        os.truncate("a.log", 0)
        writer.write(b"WARN b\n" * n_after)
        probe.popen.send_signal(signal.SIGCONT)
        wait_for(sink, info=3, warn=n_after)


def test_a_file_that_appears_later_is_read_from_its_start(sink, follow):
    probe = follow("logs/a.log")
    assert "logs/a.log: No such file or directory; waiting" in probe.stderr
    os.mkdir("logs")
    append("logs/a.log", "INFO a\nERROR b\n")
    wait_for(sink, info=1, error=1)


@pytest.mark.parametrize("flags", [[], ["--replay"]])
def test_tee_is_exact_through_junk_and_endless_lines(sink, flags):
    junk = random.Random(1).randbytes(200_000) + b"x" * 300_000
    data = b"\xef\xbb\xbf2024-05-01T12:00:00.001Z \x1b[33mWARN\x1b[0m a\r\n" + junk + b"\nERROR no end"
    done = run("earshot-log", "--tee", *flags, input=data)
    assert done.stdout.encode(errors="surrogateescape") == data
    assert (sink.counts()["log.warn"], sink.counts()["log.error"]) == (1, 1)


def test_the_writer_outlives_the_reader_of_tee(sink):
    run("bash", "-o", "pipefail", "-c", "seq 200000 | earshot-log --tee | head -1")
    assert sink.counts() == {"log.line": 200_000}


def test_the_writer_outlives_a_stopped_probe_and_loses_nothing(sink, spawn):
    writer = spawn("seq", 400_000, stdout=subprocess.PIPE)
    probe = spawn("earshot-log", "--tee", stdin=writer.popen.stdout, stdout=subprocess.PIPE)
    writer.popen.stdout.close()
    probe.wait_until(sink.runs, "sending")
    assert probe.stop() == 0
    assert probe.popen.stdout.read().decode() == run("seq", 400_000).stdout
    assert writer.wait() == 0


def test_replay_merges_logs_and_keeps_their_rhythm(sink):
    append("a.log", "2024-05-01T23:59:59.900Z INFO a\n2024-05-02T00:00:00.300Z ERROR b\n\tat a.B(c)\n")
    append("b.log", '{"ts":1714608000.100,"level":"warn"}\n{"ts":1714694400.000,"level":"debug"}\n')
    done = run("earshot-log", "--replay", "--speed", 2, "--max-gap", 0.25, "a.log", "b.log")
    times, types = zip(*ticks(sink))
    assert types == ("log.info", "log.warn", "log.error", "log.debug")
    # A probe that is held up starts afresh rather than play a backlog, which only ever widens a gap.
    assert all(np.diff(times) > np.array([0.1, 0.1, 0.25]) - 1e-5)
    assert np.isclose(np.diff(times), [0.1, 0.1, 0.25], atol=1e-5).sum() >= 2
    assert "silences are cut to 0.25 s" in done.stderr


def test_replay_scatters_the_lines_of_one_second(sink):
    run("earshot-log", "--replay", "--speed", 4, input="May  1 12:00:00 web app: a\n" * 500)
    times = [time for time, _ in ticks(sink)]
    gaps = np.diff(times)
    assert len(times) == 500 and 0.24 < times[-1] <= 0.25
    assert gaps.std() == pytest.approx(gaps.mean(), rel=0.2)


def test_replay_counts_a_second_that_is_too_full_to_hold():
    log = "May  1 12:00:00 web app: a\n" * 300_000
    done = run("earshot-log", "--replay", "--speed", 100, "--server", "-", input=log)
    batches = wire.decode_stream(done.stdout.encode(errors="surrogateescape"))
    assert sum(found.count for batch in batches for found in batch.runs) == 300_000


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        (["--match", "slow"], 2, "is not TYPE=REGEX"),
        (["--match", "a=(b"], 2, "missing closing parenthesis"),
        (["--speed", "2"], 2, "--speed needs --replay"),
        (["--tee", "--server", "-"], 2, "cannot share standard output"),
        (["."], 1, "Is a directory"),
        (["--replay", "absent"], 1, "absent: No such file"),
        (["--replay", "a.gz"], 1, "zcat"),
        (["--replay"], 1, "no line has a timestamp"),
    ],
)
def test_mistakes_are_named(arguments, status, cause):
    Path("a.gz").write_bytes(gzip.compress(b"INFO a\n"))
    assert cause in run("earshot-log", *arguments, status=status, input="INFO a\n").stderr
