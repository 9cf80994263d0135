"""earshot what FILE, on seeded streams whose faults are known."""

import json
import math
import random
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from harness.processes import run

SEEDS = [1, 2, 3]


class Stream:
    def __init__(self, seed=1):
        self.rng = random.Random(seed)
        self.rows = []

    def add(self, time, type, ms, detail="", source="web-1/shop", note=""):
        quality = min(max((math.log10(ms / 1000) + 6) / 7, 0), 1)
        self.rows.append((time, f"{type},{quality:.5f},{source},duration,{detail},{note}"))

    def flow(self, type, rate, start, end, ms=5, **names):
        """Arrivals at random, with durations scattered around ms, which may be a function of the time."""
        time = start
        while (time := time + self.rng.expovariate(rate)) < end:
            self.add(time, type, (ms(time) if callable(ms) else ms) * self.rng.lognormvariate(0, 0.3), **names)
        return self

    def write(self, start=None):
        def stamp(time):
            return (start + timedelta(seconds=time)).isoformat(timespec="microseconds") if start else f"{time:.6f}"

        rows = [(0, "test.begin,0.5,web-1/test,,,"), *sorted(self.rows)]
        Path("in.csv").write_text("time,type,quality,source,unit,detail,note\n"
                                  + "".join(f"{stamp(time)},{rest}\n" for time, rest in rows))
        return "in.csv"

    def incidents(self, *flags):
        return json.loads(run("earshot", "what", self.write(), "--json", *flags).stdout)["incidents"]


@pytest.fixture(params=SEEDS)
def stream(request):
    return Stream(request.param)


def named(cause):
    return cause["type"], cause["detail"], cause["change"]


def with_job(stream, times):
    stream.flow("http.request", 100, 0, 180)
    for time in times:
        stream.flow("fs.write", 400, time, time + 0.5, 1).flow("db.query", 200, time, time + 0.5, 8)
    return stream


def checkout_fault(seed=1):
    stream = Stream(seed).flow("http.request", 100, 0, 120, detail="GET /")
    stream.flow("http.request", 20, 0, 120, lambda t: 325 if 60 <= t < 98 else 5, detail="GET /api/checkout")
    return stream.flow("http.5xx", 12, 61, 98, detail="/api/checkout", note="\x1b[2Jupstream timed out")


def test_a_job_every_ten_seconds_is_one_line_that_recurs(stream):
    (incident,) = with_job(stream, range(5, 180, 10)).incidents()
    assert incident["repeats"] == 18 and "every 10 s, 18 times" in incident["summary"]


def test_a_job_that_fails_to_come_is_news(stream):
    first = with_job(stream, range(5, 130, 10)).incidents()[0]
    assert "missed its turn" in first["summary"] and 134 < first["start"] < 145


def test_a_freeze_is_one_incident_and_page_faults_do_not_lead_it(stream):
    for start, end in (0, 60), (64, 120):
        stream.flow("http.request", 100, start, end).flow("db.query", 200, start, end, 1)
        stream.flow("mem.fault", 300, start, end, 0.01).flow("sched.switch", 300, start, end, 0.1)
    stream.add(64, "http.request", 4000)
    stream.flow("mem.fault", 20000, 64, 64.2, 0.01)
    (incident,) = stream.incidents()
    assert incident["causes"][0]["type"] == "http.request"
    assert incident["start"] == pytest.approx(60, abs=0.3) and incident["end"] == pytest.approx(64, abs=1)


def test_the_route_that_changed_is_named_and_not_the_one_that_was_always_slow(stream):
    stream.flow("http.request", 188, 0, 120, detail="GET /").flow("http.request", 10, 0, 120, 900, detail="GET /report")
    stream.flow("http.request", 2, 0, 120, lambda t: 5 if t < 60 else 325, detail="GET /api/checkout")
    (incident,) = stream.incidents()
    first = incident["causes"][0]
    assert named(first) == ("http.request", "GET /api/checkout", "heavier") and first["unit"] == "seconds"
    assert (first["before"], first["after"]) == pytest.approx((0.005, 0.325), rel=0.2)
    assert "GET /report" not in json.dumps(incident)


@pytest.mark.parametrize("after_ms", [30, 40])
def test_a_small_step_is_found_within_five_seconds(stream, after_ms):
    stream.flow("http.request", 100, 0, 90, lambda t: 20 if t < 60 else after_ms)
    (incident,) = stream.incidents("--to", 65)
    assert named(incident["causes"][0]) == ("http.request", "", "heavier") and incident["ongoing"]
    assert incident["start"] == pytest.approx(60, abs=0.5)
    assert incident["causes"][0]["after"] == pytest.approx(after_ms / 1000, rel=0.1)


def test_a_creep_is_one_incident(stream):
    (incident,) = stream.flow("http.request", 50, 0, 720, lambda t: 5 + 95 * max(t - 120, 0) / 600).incidents()
    first = incident["causes"][0]
    assert first["before"] == pytest.approx(0.005, rel=0.3) and first["after"] > 0.06
    assert "gradually" in incident["summary"] and "slower" in incident["summary"]


def test_writes_that_stop_come_before_the_retries_a_tenth_of_a_second_later(stream):
    stream.flow("fs.write", 200, 0, 8.02, 1).flow("fs.write", 200, 16, 24, 1).flow("net.retry", 500, 8.13, 16, 1)
    (incident,) = stream.flow("actor.message", 100, 0, 24).incidents()
    writes, retries = incident["causes"]
    assert [named(writes), named(retries)] == [("fs.write", "", "stopped"), ("net.retry", "", "started")]
    assert (writes["at"], retries["at"]) == pytest.approx((8.02, 8.13), abs=0.04)


def test_people_read_the_time_of_day_the_length_and_the_causes_in_order(monkeypatch):
    monkeypatch.setenv("TZ", "IST-5:30")
    path = checkout_fault().write(datetime(2026, 3, 1, 8, 31, 11, 200000, timezone.utc))
    first, then, note = run("earshot", "what", path).stdout.splitlines()
    assert first.startswith("14:02:11  for 38 s  GET /api/checkout became ") and "times slower: " in first
    assert first.endswith("(web-1/shop, on rain)")
    assert then.startswith("          then      http.5xx started: ") and "a second, all on /api/checkout" in then
    assert note.strip() == "\\x1b[2Jupstream timed out"

    answer = json.loads(run("earshot", "what", path, "--json").stdout)
    (incident,) = answer["incidents"]
    assert list(incident) == "start end time summary repeats ongoing causes".split() and answer["unseen"] == []
    assert incident["time"].startswith("2026-03-01T14:02:11.") and incident["time"].endswith("+05:30")
    assert set(incident["causes"][0]) >= set("type source detail change unit before after note at".split())


def test_a_range_keeps_what_overlaps_it_and_says_when_that_is_nothing():
    stream = checkout_fault()
    (incident,) = stream.incidents("--from", 80, "--to", 90)
    assert incident["start"] == pytest.approx(60, abs=0.3) and incident["time"] is None and incident["ongoing"]
    assert stream.incidents("--since", "10s") == []
    assert run("earshot", "what", "in.csv", "--to", 50).stdout == "No incident in 50 s of in.csv.\n"


@pytest.mark.parametrize("flags", [("--map", "db.*=bell unit=duration"), ("--preset", "./units.ini")])
def test_a_rule_gives_a_file_its_units(flags):
    Path("units.ini").write_text("[map]\ndb.* = bell unit=duration\n")
    for name, after_ms in ("before.csv", 20), ("after.csv", 200):
        stream = Stream().flow("db.query", 100, 0, 20, 20).flow("db.query", 100, 20, 60, after_ms)
        Path(name).write_text(Path(stream.write()).read_text().replace(",duration,", ",,"))
    for command in ("what", "after.csv"), ("diff", "before.csv", "after.csv"):
        assert "heavier" in run("earshot", *command).stdout
        assert "times slower: 20 ms to " in run("earshot", *command, *flags).stdout
    assert "on bell" in run("earshot", "what", "after.csv", *flags).stdout
    run("earshot", "report", "after.csv", "--from", 19, "--to", 24, "-o", "out.html", *flags)
    assert "times slower: 20 ms to " in Path("out.html").read_text()


@pytest.mark.parametrize("arguments, status, words", [
    ("absent.csv", 1, "cannot read absent.csv"),
    ("in.csv --from 500", 1, "past the last event"),
    ("in.csv --follow", 2, "cannot go with a file"),
    ("in.csv --since 1m --from 2", 2, "only one"),
    ("--map a=unit=size", 2, "for a file"),
    ("in.csv --map a=unit=pints", 2, "pints"),
    ("in.csv --since soon", 2, "--since"),
])
def test_a_refusal_names_its_cause(arguments, status, words):
    Stream().flow("a", 10, 0, 2).write()
    assert words in run("earshot", "what", *arguments.split(), status=status).stderr


@pytest.mark.parametrize("high, changes", [
    ([(13.1, 1)] + [(20 + i / 100, 0.95) for i in range(18000)], {"outlier", "heavier"}),
    ([(89.7321, 1), (89.8321, 0.7), (89.9321, 0.9), (90.0321, 0.7), (90.1321, 0.9)], set()),
], ids=["then heavier for good", "a few in a row"])
def test_outliers_are_set_against_what_was_usual_before_them(high, changes):
    rows = [(i / 10, 0.4) for i in range(2000)] + high
    Path("in.csv").write_text("time,type,quality\n" + "".join(f"{time},db.q,{quality}\n" for time, quality in rows))
    incidents = json.loads(run("earshot", "what", "in.csv", "--json").stdout)["incidents"]
    causes = [cause for incident in incidents for cause in incident["causes"] if cause["unit"] == "quality"]
    assert all(cause["before"] == pytest.approx(0.4, abs=0.01) for cause in causes)
    assert {cause["change"] for cause in causes} >= changes
