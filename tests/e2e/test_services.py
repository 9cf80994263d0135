"""what and diff name the service at fault in a chain of three, and not the callers that suffer from it."""

import json
import random
from pathlib import Path

import pytest
from harness.processes import run

CHAIN = [("front", "/home"), ("cart", "/cart"), ("stock", "/stock/{id}")]
EPOCH_NS = 1_700_000_000 * 10**9
SERVER, CLIENT = 2, 3


def attributes(values):
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def call(rng, trace, depth, start_ms, parent, fault, by_service):
    """Adds the spans of one service and of those after it, children first. Returns when it answers."""
    service, route = CHAIN[depth]

    def add(number, parent, kind, name, from_ms, to_ms, values):
        by_service.setdefault(service, []).append(
            {
                "traceId": f"{trace:032x}",
                "spanId": f"{trace:08x}{number:08x}",
                "parentSpanId": f"{trace:08x}{parent:08x}" if parent else "",
                "kind": kind,
                "name": name,
                "startTimeUnixNano": str(EPOCH_NS + int(from_ms * 1e6)),
                "endTimeUnixNano": str(EPOCH_NS + int(to_ms * 1e6)),
                "attributes": attributes({"http.request.method": "GET", **values}),
            }
        )

    end_ms = start_ms + rng.lognormvariate(0, 0.2) * (40 if fault == ("own", service) else 3)
    if depth + 1 < len(CHAIN) and fault != ("skip", service):
        is_delayed = fault in (("link", service), ("link", CHAIN[depth + 1][0]))
        gap_ms, sent_ms = rng.lognormvariate(0, 0.2) * (30 if is_delayed else 0.5), end_ms
        end_ms = call(rng, trace, depth + 1, sent_ms + gap_ms, 2 * depth + 2, fault, by_service) + gap_ms
        add(2 * depth + 2, 2 * depth + 1, CLIENT, "GET", sent_ms, end_ms, {})
    add(2 * depth + 1, parent, SERVER, f"GET {route}", start_ms, end_ms, {"http.route": route})
    return end_ms


def write_traces(path, seed, seconds, fault=None, fault_from_s=0):
    rng, lines, now_ms = random.Random(seed), [], 0
    while (now_ms := now_ms + rng.expovariate(30 / 1000)) < seconds * 1000:
        by_service = {}
        call(rng, len(lines) + 1, 0, now_ms, 0, fault if now_ms >= fault_from_s * 1000 else None, by_service)
        resources = [
            {
                "resource": {"attributes": attributes({"service.name": name, "k8s.pod.name": f"{name}-{seed}"})},
                "scopeSpans": [{"spans": spans}],
            }
            for name, spans in by_service.items()
        ]
        lines.append(json.dumps({"resourceSpans": resources}))
    Path(path).write_text("\n".join(lines) + "\n")


def service_of(cause):
    return cause["source"].rsplit("/")[-1]


def test_healthy_services_raise_nothing():
    write_traces("a.jsonl", 1, 30)
    write_traces("b.jsonl", 2, 30)
    assert json.loads(run("earshot", "what", "a.jsonl", "--json").stdout)["incidents"] == []
    assert json.loads(run("earshot", "diff", "a.jsonl", "b.jsonl", "--json").stdout)["causes"] == []


@pytest.mark.parametrize("fault", [("own", "stock"), ("own", "cart"), ("link", "cart")])
def test_what_names_the_slowed_service_within_ten_seconds(fault):
    write_traces("in.jsonl", 1, 30, fault, fault_from_s=20)
    (incident,) = json.loads(run("earshot", "what", "in.jsonl", "--json").stdout)["incidents"]
    first = incident["causes"][0]
    assert service_of(first) == fault[1] and abs(incident["start"] - 20) < 1
    assert dict(CHAIN)[fault[1]] in first["detail"] if fault[0] == "own" else "2 links" in incident["summary"]


@pytest.mark.parametrize("fault", [("own", "stock"), ("own", "cart"), ("link", "cart"), ("skip", "cart")])
def test_diff_names_the_service_at_fault(fault):
    write_traces("before.jsonl", 1, 20)
    write_traces("after.jsonl", 2, 20, fault)
    causes = json.loads(run("earshot", "diff", "before.jsonl", "after.jsonl", "--json").stdout)["causes"]
    assert service_of(causes[0]) == fault[1]
