"""earshot-otlp, with requests of our own. otlp_sdks.py has those of real SDKs."""

import collections
import contextlib
import gzip
import http.server
import json
import random
import shutil
import socket
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from harness import otlp
from harness.otlp import Probe, export, message, span
from harness.processes import run
from harness.waiting import wait_until

GZIP = {"Content-Encoding": "gzip"}
MIB = 1 << 20


@pytest.fixture(autouse=True)
def installed(isolated):
    if not shutil.which("earshot-otlp"):
        pytest.skip("earshot-otlp is not built")


@pytest.fixture
def probe(spawn, sink):
    return Probe(spawn, "--delay", 0.1)


@pytest.fixture
def collector(monkeypatch):
    """Keeps each request in .requests, and answers with .statuses in turn once .may_answer is set."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            server.may_answer.wait()
            with contextlib.suppress(OSError):
                self.send_response(server.statuses.pop(0) if server.statuses else 200)
                self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.statuses, server.may_answer = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.may_answer.set()
        server.shutdown()


def errors(sink):
    counts = collections.Counter()
    for each in sink.runs("otlp.error"):
        counts[each.detail] += each.count
    return counts


def times_ns(sink, source):
    batches = [batch for batch in sink.batches() if batch.source == source]
    return sorted(b.start_ns + at for b in batches for r in b.runs if r.type == "http.2xx" for at, _ in r.ticks)


def json_span(id, parent, kind, duration_ns, service):
    end_ns = time.time_ns()
    record = {"traceId": "ab" * 16, "spanId": f"{id:016x}", "parentSpanId": f"{parent:016x}", "name": "GET"}
    record |= {"kind": kind, "startTimeUnixNano": str(end_ns - duration_ns), "endTimeUnixNano": str(end_ns)}
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [record]}]}]})


def test_every_form_of_request_is_heard(probe, sink):
    body = export([span(status=503)])
    assert probe.post(body).status == 200
    assert probe.post([body[:9], body[9:]]).status == 200
    assert probe.post(gzip.compress(body[:9]) + gzip.compress(body[9:]), headers=GZIP).status == 200
    assert probe.call(message(body)) == (0, message(b""))
    assert probe.call(message(body), port=probe.port)[0] == 0
    assert probe.call(message(gzip.compress(body), True), headers={"grpc-encoding": "gzip"})[0] == 0
    assert probe.post(export([otlp.log(17, "no stock")]), "/v1/logs").status == 200
    assert probe.call(message(export([otlp.log(17, "no stock")])), otlp.GRPC_LOGS)[0] == 0
    assert probe.post(b"any metrics", "/v1/metrics").status == 200
    assert probe.post(b"").status == 200
    assert "took 6 spans and 2 log records in 10 requests" in probe.stop()
    assert (sink.counts()["http.5xx"], sink.counts()["log.error"], errors(sink)) == (6, 2, {})
    heard = sink.runs("http.5xx")[0]
    assert "/cart" in heard.detail and "ab" * 16 in heard.note and heard.unit == "duration"


def test_a_parent_in_protobuf_joins_its_child_in_json(probe, sink):
    answer = probe.post(json_span(2, 1, otlp.SERVER, 10**7, "stock"), type=otlp.JSON + "; charset=utf-8")
    assert (answer.status, answer.headers["Content-Type"], answer.body) == (200, otlp.JSON, b"{}")
    probe.post(export([span(id=1, kind=otlp.CLIENT, duration_ns=11 * 10**7)]))
    probe.stop()
    [gap] = sink.runs("trace.gap")
    assert (gap.detail, 1e-6 * 1e7**gap.peak) == ("shop", pytest.approx(0.1, rel=0.01))


def test_each_service_is_a_sender_that_outlives_its_silence(probe, sink):
    probe.post(export([span()], "shop") + export([span()], "stock"))

    def heartbeats(source):
        return [batch for batch in sink.batches() if batch.source == source and not batch.runs]

    wait_until(lambda: len(heartbeats("pod-1/stock")) >= 3, "heartbeats")
    probe.stop()
    senders = collections.defaultdict(list)
    for batch in sink.batches():
        senders[batch.sender].append(batch)
    assert sorted(each[0].source for each in senders.values()) == sorted(
        ["pod-1/shop", "pod-1/stock", f"{socket.gethostname()}/earshot-otlp"]
    )
    for batches in senders.values():
        assert [batch.sequence for batch in batches] == list(range(len(batches))) and batches[-1].goodbye


def test_late_batches_keep_their_rhythm_whatever_the_clock(spawn, sink):
    probe = Probe(spawn, "--delay", 4)
    now_ns, sent_ns = time.time_ns(), time.monotonic_ns()
    ages_ns = np.array([900, 870, 600, 333, 100, 0]) * 10**6
    skews_s = {"right": 0, "ahead": 3600, "behind": -3600}
    for ages in (ages_ns[:3], ages_ns[3:]):
        for name, skew_s in skews_s.items():
            probe.post(export([span(now_ns + skew_s * 10**9 - int(age)) for age in reversed(ages)], name))
    wait_until(lambda: sink.counts()["http.2xx"] == 18, "the spans")
    for name in skews_s:
        assert list(np.diff(times_ns(sink, f"pod-1/{name}"))) == list(-np.diff(ages_ns)), name
    assert times_ns(sink, "pod-1/right")[-1] - sent_ns == pytest.approx(4e9, abs=3e8)


def test_stopping_loses_nothing_that_waits(spawn, sink):
    probe = Probe(spawn, "--delay", 60, "--omit", "trace.own")
    probe.post(export([span(id=i + 1) for i in range(1000)]))
    probe.stop()
    assert sink.counts() == {"http.2xx": 1000}


def test_refusals_name_their_cause_and_are_counted(probe, sink):
    good = export([span()])
    assert b"not OTLP's protobuf" in probe.post(good[:-1]).body
    assert probe.post(export([span(), span(trace=b"short")])).status == 400
    assert "JSON" in json.loads(probe.post("{", type=otlp.JSON).body)["message"]
    assert probe.post(gzip.compress(good)[:-1], headers=GZIP).status == 400
    assert probe.post(good, "/v2/traces").status == 404
    assert probe.post(good, method="PUT").status == 405
    assert probe.post(good, type="text/plain").status == 415
    assert probe.post(good, headers={"Content-Encoding": "br"}).status == 415
    assert probe.post([bytes(MIB)] * 64 + [b"\0"]).status == 413
    assert probe.post(gzip.compress(bytes(MIB)) * 65, headers=GZIP).status == 413
    assert probe.post(None, headers={"Content-Length": 65 * MIB, "Expect": "100-continue"}).status == 413
    assert [probe.call(data)[0] for data in (message(good[:-1]), message(good)[:-1], message(good, True))] == [3] * 3
    assert probe.call(b"\0\xff\xff\xff\xff")[0] == 8
    assert probe.call(message(good), "/other.Service/Export")[0] == 12
    assert "requests refused with 400: 7" in probe.stop()
    assert errors(sink) == {"400": 7, "404": 2, "405": 1, "413": 4, "415": 2}
    assert not sink.counts()["http.2xx"]


def test_unknown_fields_change_nothing_and_a_damaged_request_is_all_or_nothing(probe, sink):
    chance, n_taken = random.Random(1), 0
    for _ in range(100):
        unknown = [otlp.field(chance.randrange(20, 999), chance.randbytes(chance.randrange(40))) for _ in range(3)]
        spans = [unknown[0] + span(id=chance.getrandbits(64)) + unknown[1] for _ in range(chance.randrange(1, 9))]
        body = export(spans)
        cut = chance.randrange(1, len(body))
        assert probe.post([body[:cut], body[cut:] + unknown[2]]).status == 200
        assert probe.post(body[:cut]).status == 400
        n_taken += len(spans)
    probe.stop()
    assert (sink.counts()["http.2xx"], errors(sink)) == (n_taken, {"400": 100})


def test_a_small_body_cannot_ask_for_endless_memory(probe):
    assert probe.post(gzip.compress(b"[" + b"{}," * 5_000_000), type=otlp.JSON, headers=GZIP).status == 413


def test_slow_and_silent_clients_hold_up_nobody(probe, sink):
    body = export([span()])
    head = b"POST /v1/traces HTTP/1.1\r\nHost: a\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n"
    whole = head % (otlp.PROTOBUF.encode(), len(body)) + body
    with contextlib.ExitStack() as stack:
        for start in [b"", whole[:20], whole[:-1], otlp.grpc_call(message(body))[:-1], b"P"] * 40:
            client = stack.enter_context(probe.connect())
            client.sendall(start)
        assert (probe.post(body).status, probe.call(message(body))[0]) == (200, 0)
        client.sendall(whole[1:])
        assert client.recv(100).startswith(b"HTTP/1.1 200")
    probe.stop()
    assert sink.counts()["http.2xx"] == 3


def test_all_is_forwarded_as_it_came(spawn, sink, collector):
    collector.may_answer.set()
    collector.statuses = [503, 200, 200, 401]
    probe = Probe(spawn, "--delay", 0, "--forward", collector.url + "/")
    zipped = gzip.compress(export([span()]))
    probe.post(zipped, headers={**GZIP, "Authorization": "Bearer a"})
    wait_until(lambda: len(collector.requests) == 2, "a second try")
    probe.call(message(export([])), otlp.GRPC_LOGS, {"api-key": "b"})
    probe.post(b"bad")
    probe.post(b"{}", "/v1/metrics", otlp.JSON)
    wait_until(lambda: errors(sink)["forward"], "the collector's refusal")
    assert "requests not forwarded: 1" in probe.stop()
    names = ("Content-Type", "Content-Encoding", "Authorization", "api-key")
    assert len(collector.requests) == 4
    assert {(path, *map(headers.get, names), body) for path, headers, body in collector.requests} == {
        ("/v1/traces", otlp.PROTOBUF, "gzip", "Bearer a", None, zipped),
        ("/v1/logs", otlp.PROTOBUF, None, None, "b", export([])),
        ("/v1/metrics", otlp.JSON, None, None, None, b"{}"),
    }


def test_a_stalled_collector_stalls_nothing_until_the_queue_is_full(spawn, sink, collector):
    probe = Probe(spawn, "--delay", 0, "--forward", collector.url)
    assert probe.post(export([span()])).status == 200
    wait_until(lambda: sink.counts()["http.2xx"], "the span")
    assert probe.post(bytes(32 * MIB), "/v1/metrics").status == 200
    refusal = probe.post(export([span()]))
    assert (refusal.status, refusal.headers["Retry-After"]) == (429, "1")
    assert probe.call(message(export([span()])))[0] == 14
    wait_until(lambda: errors(sink) == {"429": 2}, "the counts")
    collector.may_answer.set()
    wait_until(lambda: probe.post(b"").status == 200, "room")


def test_forwarding_to_itself_goes_round_once(spawn, sink, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    probe = Probe(spawn, "--delay", 0, "--listen", f"127.0.0.1:{port}", "--forward", f"http://127.0.0.1:{port}")
    probe.post(export([span()]))
    wait_until(lambda: errors(sink) == {"400": 1, "forward": 1}, "the refusal")
    assert "leads back" in probe.stop()
    assert sink.counts()["http.2xx"] == 1


def test_a_taken_port_and_a_wrong_url_are_named(probe):
    assert "in use" in run("earshot-otlp", "--listen", 0, "--grpc", probe.port, status=1).stderr
    assert "--forward" in run("earshot-otlp", "--listen", 0, "--grpc", 0, "--forward", "shop", status=2).stderr


def test_run_points_the_command_at_the_probe(monkeypatch):
    monkeypatch.delenv("OTEL_BSP_SCHEDULE_DELAY", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    script = """if True:
        import http.client, os
        from harness import otlp
        client = http.client.HTTPConnection(os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"].removeprefix("http://"))
        client.request("POST", "/v1/traces", otlp.export([otlp.span(status=500)]), {"Content-Type": otlp.PROTOBUF})
        assert client.getresponse().status == 200 and os.environ["OTEL_BSP_SCHEDULE_DELAY"] == "200"
    """
    run("earshot", "run", "-o", "a.wav", "--record", "a.ear", "--probes", "otlp", "--", sys.executable, "-Bc", script)
    [row] = [row for row in run("earshot", "export", "a.ear").stdout.splitlines() if ",http.5xx," in row]
    assert "pod-1/shop" in row
    assert "command" in run("earshot", "run", "--probes", "otlp", "--pid", 1, status=2).stderr
