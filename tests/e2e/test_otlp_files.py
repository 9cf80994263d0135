"""Files of OTLP/JSON lines as the input of the commands that read recordings."""

import csv
import io
import json
from pathlib import Path

import pytest

from harness.processes import run

EPOCH_NS = 1_700_000_000 * 10**9
TRACE = "0af7651916cd43dd8448eb211c80319c"
INTERNAL, SERVER, CLIENT, PRODUCER, CONSUMER = range(1, 6)
POD = {"service.name": "cart", "host.name": "node-1", "k8s.pod.name": "cart-7"}


def pairs(attributes):
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in attributes.items()
    ]


def span(index, kind=SERVER, attributes=None, failed=False, resource=POD, name="work"):
    """A line with one span of 10 ms, which ends index tenths of a second after the first."""
    end_ns = EPOCH_NS + index * 10**8
    record = {"traceId": TRACE, "spanId": f"{index + 1:016x}", "name": name, "kind": kind}
    record |= {"startTimeUnixNano": str(end_ns - 10**7), "endTimeUnixNano": str(end_ns)}
    record |= {"attributes": pairs(attributes or {}), "status": {"code": 2 * failed}}
    scopes = [{"spans": [record]}]
    return json.dumps({"resourceSpans": [{"resource": {"attributes": pairs(resource)}, "scopeSpans": scopes}]})


def log(**record):
    return json.dumps({"resourceLogs": [{"scopeLogs": [{"scope": {"name": "app"}, "logRecords": [record]}]}]})


def export(lines):
    rows = csv.DictReader(io.StringIO(run("earshot", "export", "-", input="\n".join(lines)).stdout))
    return [row for row in rows if not row["type"].startswith("trace.")]


def test_spans_are_named_by_old_and_new_conventions():
    new = {"http.request.method": "GET", "http.response.status_code": 200, "url.path": "/users/42"}
    old = {"http.method": "PUT", "http.status_code": "503", "http.target": "/users/42?key=x"}
    redis = {"db.system": "redis", "db.statement": "SET user:1 secret"}
    cases = [
        (SERVER, new | {"http.route": "/users/:name"}, False, "http.2xx", "GET /users/:name"),
        (SERVER, old, True, "http.5xx", "PUT /users/{id}"),
        (SERVER, new, True, "http.error", "GET /users/{id}"),
        (CLIENT, new | {"url.full": "http://me:secret@db:80/a/7?b"}, False, "call.http", "GET db:80/a/{id}"),
        (CLIENT, old, False, "call.error", "PUT /users/{id}"),
        (INTERNAL, new, False, "span.done", "work"),
        (CLIENT, {"db.system.name": "postgresql", "db.query.text": "SELECT 'a'"}, False, "db.query", "SELECT ?"),
        (CLIENT, {"db.system": "mysql", "db.statement": 'SELECT "a"'}, True, "db.error", "SELECT ?"),
        (CLIENT, redis, False, "cache.query", "SET"),
        (SERVER, {"rpc.system": "grpc"}, False, "rpc.request", "work"),
        (SERVER, {"rpc.system": "grpc"}, True, "rpc.error", "work"),
        (CLIENT, {"rpc.system": "grpc"}, False, "call.rpc", "work"),
        (CLIENT, {}, False, "call.other", "work"),
        (PRODUCER, {"messaging.destination.name": "orders"}, False, "queue.send", "orders"),
        (CONSUMER, {"messaging.destination": "orders"}, False, "queue.receive", "orders"),
        (0, {}, True, "span.error", "work"),
    ]
    rows = export([span(index, *case[:3]) for index, case in enumerate(cases)][::-1])
    assert [(row["type"], row["detail"]) for row in rows] == [case[3:] for case in cases]
    assert {(row["source"], row["unit"], row["note"]) for row in rows} == {
        ("cart-7/cart", "duration", f"trace {TRACE}")
    }
    assert 10 ** (7 * float(rows[0]["quality"]) - 6) == pytest.approx(0.01, rel=0.01)


def test_sources_without_a_pod_and_log_records():
    rows = export(
        [
            span(0, resource={"service.name": "cart", "host.name": "node-1"}),
            log(timeUnixNano=EPOCH_NS + 1000, severityNumber=18, traceId=TRACE, body={"stringValue": "no stock"}),
            log(timeUnixNano=EPOCH_NS + 2000, severityText="Warning"),
        ]
    )
    assert [(row["type"], row["source"], row["detail"], row["note"]) for row in rows] == [
        ("rpc.request", "node-1/cart", "work", f"trace {TRACE}"),
        ("log.error", "otlp/unknown_service", "app", f"trace {TRACE} no stock"),
        ("log.warn", "otlp/unknown_service", "app", ""),
    ]


def test_a_file_as_people_save_it_reads_like_a_clean_one():
    lines = [span(0), span(1, name="x" * 600_000), '{"resourceMetrics":[]}', span(2)]
    Path("clean.jsonl").write_text("\n".join(lines) + "\n")
    clean = run("earshot", "export", "clean.jsonl").stdout
    assert clean.count("rpc.request") == 3
    saved = "\ufeff\r\n" + "\r\n \r\n".join(lines)
    for encoding in ("utf-8", "utf-16-le"):
        Path("saved").write_bytes(saved.encode(encoding))
        assert run("sh", "-c", "cat saved | earshot export -").stdout == clean


def test_a_bad_line_is_refused_with_its_number():
    for text, cause in (
        (f"{span(0)}\r\n\r\n{span(1)[:-9]}", "a.jsonl:3: bad JSON"),
        (f"{span(0)[9:]}\n{span(1)}", "a.jsonl:1: bad JSON"),
        (f"{span(0)}\n{span(1).replace(TRACE, 'xyz')}", 'a.jsonl:2: "traceId" must be 32 hex digits'),
        (f"{span(0)}\n{span(1, name='x' * 2**24)}", "a.jsonl:2: the line is longer than 16 MiB"),
        (json.dumps(json.loads(span(0)), indent=1), "a.jsonl:1: each request must be on one line"),
        ('{"level":"info"}', "has no OpenTelemetry span"),
    ):
        Path("a.jsonl").write_text(text)
        done = run("earshot", "export", "a.jsonl", status=1)
        assert cause in done.stderr and not done.stdout
    Path("a.jsonl").write_text(f"{span(0)}\n{log()}")
    assert "a.jsonl:2: a span or log record without a time" in run("earshot", "export", "a.jsonl").stderr


def test_the_commands_read_it_with_its_time_of_day(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    Path("a.jsonl").write_text("\n".join(span(index) for index in range(30)))
    assert run("earshot", "export", "a.jsonl", "--from", "22:13:22").stdout.count("rpc.request") == 10
    Path("b.jsonl").write_text("\n".join(span(index, failed=index > 900) for index in range(1200)))
    assert "rpc.error" in run("earshot", "what", "b.jsonl").stdout
    assert json.loads(run("earshot", "diff", "a.jsonl", "a.jsonl", "--json").stdout)["causes"] == []
    run("earshot", "render", "a.jsonl", "-o", "a.wav")
    assert any(Path("a.wav").read_bytes()[1000:])
    run("earshot", "report", "a.jsonl", "-o", "a.html")
    assert "rpc.request" in Path("a.html").read_text()
