"""earshot diff, on seeded runs whose truth is known."""

import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

from harness.processes import run

HEADER = "time,type,quality,source,unit,detail\n"


class Run:
    def __init__(self, seed, seconds=30):
        self.random, self.seconds, self.rows = np.random.default_rng(seed), seconds, []

    def add(self, rate=100, ms=20, type="http.2xx", source="web-1/nginx", detail="", tail=0, drift=0, unit="duration"):
        """tail is the share that takes ten times as long. drift is noise that lasts for some seconds."""
        times = self.random.uniform(0, self.seconds, self.random.poisson(rate * self.seconds))
        seconds = ms / 1000 * self.random.lognormal(0, 0.25, len(times))
        seconds *= np.where(self.random.random(len(times)) < tail, 10, 1)
        seconds *= self.random.lognormal(0, drift, int(self.seconds) + 1)[(times / 4).astype(int)]
        for time, quality in zip(times, (np.log10(seconds) + 6) / 7):
            name = detail.format(self.random.integers(10**6)) if "{" in detail else detail
            self.rows.append(f"{time:.6f},{type},{quality:.5f},{source},{unit},{name}\n")
        return self

    def each(self, sources, **options):
        for source in sources:
            self.add(source=source, **options)
        return self


def diff(before, after, *flags, fails=False):
    for name, each in (("before.csv", before), ("after.csv", after)):
        Path(name).write_text(HEADER + "".join(each.rows))
    done = run("earshot", "diff", "before.csv", "after.csv", "--json", "--fail-over", "20%", *flags, status=int(fails))
    answer = json.loads(done.stdout)
    assert bool(answer["regressions"]) == ("regression:" in done.stderr) == fails
    return answer


def told(answer, *keys):
    return [tuple(cause[key] for key in keys) for cause in answer["causes"]]


def hosts(name, count=6):
    return [f"{name}-{i}/nginx" for i in range(count)]


def test_a_slowing_is_told_in_its_unit_and_fails():
    [cause] = diff(Run(1).add(), Run(2).add(ms=30), fails=True)["causes"]
    assert (cause["source"], cause["change"], cause["unit"]) == ("web-1/nginx", "heavier", "seconds")
    assert [cause["before"], cause["after"]] == pytest.approx([0.02, 0.03], rel=0.04)
    text = run("earshot", "diff", "before.csv", "after.csv", "--fail-over", "20", status=1).stdout
    assert "http.2xx became 1.5 times slower" in text.partition("Worse by more than 20%:")[2]
    run("earshot", "diff", "before.csv", "after.csv")
    run("earshot", "diff", "before.csv", "after.csv", "--fail-over", "60%")
    run("earshot", "diff", "after.csv", "before.csv", "--fail-over", "20%")


def test_runs_of_different_lengths_are_alike():
    assert not diff(Run(1, 20).add(), Run(2, 70).add())["causes"]


@pytest.mark.parametrize(
    "before, after, named",
    [
        (hosts("old"), hosts("new", 4), "*/nginx"),
        (["a/shop-1.2"], ["b/shop-1.3"], "*/shop-1.3"),
        (["a/apache"], ["a/nginx"], "*/nginx"),
        (["10.0.0.1", "10.0.0.2"], ["10.1.0.7", "10.1.0.8"], "*"),
    ],
)
def test_renamed_sources_are_compared(before, after, named):
    old = Run(1).each(before, rate=120 / len(before))
    assert not diff(old, Run(2).each(after, rate=120 / len(after)))["causes"]
    slow = diff(old, Run(3).each(after, rate=120 / len(after), ms=40), fails=True)
    assert told(slow, "source", "change") == [(named, "heavier")]


@pytest.mark.parametrize("name", ["web", "new"])
def test_one_sick_host_is_named_and_one_that_always_was_is_not(name):
    def fleet(seed, name, ms):
        return Run(seed).each(hosts(name), rate=20).add(20, ms, source=f"{name}-9/nginx")

    sick = diff(fleet(1, "web", 20), fleet(2, name, 100), fails=True)
    assert told(sick, "source", "change") == [(f"{name}-9/nginx", "heavier")]
    assert not diff(fleet(1, "web", 100), fleet(2, name, 100))["causes"]


def test_one_slowing_is_found_among_hundreds_of_cogs():
    def many(seed, ms):
        each = Run(seed)
        for i in range(400):
            each.add(5, ms if i == 123 else 20, type=f"job.{i}")
        return each

    assert told(diff(many(1, 20), many(2, 40), fails=True), "type") == [("job.123",)]


def test_only_the_tail_moved():
    [cause] = diff(Run(1).add(300), Run(2).add(300, tail=0.025), fails=True)["causes"]
    assert "at the 99th percentile" in cause["summary"] and cause["after"] > 4 * cause["before"]


@pytest.mark.parametrize("type, rate, ms, change", [("http.2xx", 100, 200, "heavier"), ("http.5xx", 60, 20, "faster")])
def test_a_fault_in_a_quarter_of_the_run_is_found(type, rate, ms, change):
    def usual(seed):
        return Run(seed).add().add(1, type="http.5xx")

    faulty = usual(2)
    if change == "heavier":
        faulty.rows = [row for row in faulty.rows if float(row.partition(",")[0]) > 8 or type not in row]
    faulty.rows += Run(3, 8).add(rate, ms, type=type).rows
    assert told(diff(usual(1), faulty, fails=True), "type", "change") == [(type, change)]
    assert diff(faulty, usual(1))["causes"]


def routes(seed, checkout_ms=5, reports=20):
    each = Run(seed).add(200 - reports, 5, detail="GET /users/{}").add(reports, 400, detail="GET /report")
    return each.add(2, checkout_ms, detail="GET /cart/{}/checkout")


def test_the_route_that_changed_is_named_at_one_percent():
    answer = diff(routes(1), routes(2, checkout_ms=325), fails=True)
    assert told(answer, "detail", "change") == [("GET /cart/{id}/checkout", "heavier")]


def test_a_shift_in_the_mix_is_no_slowing():
    answer = diff(routes(1), routes(2, reports=140))
    assert set(told(answer, "detail", "change")) == {("GET /report", "faster"), ("GET /users/{id}", "slower")}


def job(seed, seconds):
    each = Run(seed, seconds)
    for type in ("fs.read", "fs.write", "db.query", "job.done"):
        each.add(4000 / seconds, type=type)
    return each


def test_a_job_that_took_longer_is_told_once():
    [cause] = diff(job(1, 20), job(2, 30), fails=True)["causes"]
    assert cause["summary"] == "run became 1.5 times slower: 20 s to 30 s"
    assert told(diff(job(1, 30), job(2, 20)), "type", "change") == [("run", "lighter")]


def test_waiting_for_a_core_is_not_the_jobs_fault():
    [cause, _] = diff(job(1, 20), job(2, 30).add(50, 6.5, type="sched.wait"))["causes"]
    assert cause["type"] == "run" and "waiting for a core" in cause["note"]
    busier = job(2, 40).add(100, 6.5, type="sched.wait").add(80, type="cpu.sample")
    diff(job(1, 20).add(100, type="cpu.sample"), busier, fails=True)


@pytest.mark.parametrize(
    "type, before, after, change, fails",
    [
        ("http.5xx", 0, 2, "started", True),
        ("http.5xx", 5, 15, "faster", True),
        ("http.5xx", 5, 0, "stopped", False),
        ("http.2xx", 100, 60, "slower", True),
        ("http.2xx", 100, 0, "stopped", True),
        ("http.2xx", 100, 200, "faster", False),
        ("cache.miss", 100, 20, "slower", False),
        ("sys.error", 20, 200, "faster", False),
    ],
)
def test_which_rates_are_regressions(type, before, after, change, fails):
    runs = [Run(seed).add(20, type="job.done").add(rate, type=type) for seed, rate in enumerate((before, after))]
    assert told(diff(*runs, fails=fails), "type", "change", "unit") == [(type, change, "per_second")]


def test_errors_may_grow_with_the_traffic():
    diff(Run(1).add().add(10, type="http.5xx"), Run(2).add(200).add(20, type="http.5xx"))


def test_a_larger_size_fails_and_a_slower_kernel_counter_does_not():
    diff(Run(1).add(unit="size"), Run(2).add(ms=40, unit="size"), fails=True)
    assert diff(Run(1).add(type="disk.read"), Run(2).add(ms=80, type="disk.read"))["causes"]


def test_noise_that_lasts_for_seconds_is_chance():
    for seed in range(0, 20, 2):
        diff(*(Run(seed + i).each([f"a/p{c}" for c in "abcdefgh"], rate=20, drift=0.3) for i in (0, 1)))


def test_small_steps_in_system_calls_and_shares_do_not_fail():
    before = Run(1).add(ms=0.02, type="fs.open").add(type="cpu.parse", unit="")
    assert len(diff(before, Run(2).add(ms=0.04, type="fs.open").add(ms=80, type="cpu.parse", unit=""))["causes"]) == 2
    diff(Run(1).add(ms=2, type="fs.open"), Run(2).add(ms=4, type="fs.open"), fails=True)


def write_recording(name, seconds, gap=range(0)):
    """In format 1: 100 ticks a second, but for the seconds of the gap."""

    def number(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + number(n >> 7)

    def checked(data):
        return data + struct.pack("<I", zlib.crc32(data))

    block, last_ns = b"\x02\x08http.2xx\x03a/b", 0
    for ns in range(0, seconds * 10**9, 10**7):
        step = number(2 * (ns - last_ns))
        if ns // 10**9 not in gap:
            block, last_ns = block + b"\x00" + step + struct.pack("<f", 0.5), ns
        elif ns == gap.start * 10**9:
            block, last_ns = block + b"\x0b" + step + b"\x08" + struct.pack("<Q", len(gap) * 10**9), ns
    block += b"\x07\x00\x00"
    stored = zlib.compress(block)
    head = checked(b"\x8eBLK" + struct.pack("<4I", 0, len(stored), len(block), zlib.crc32(stored)))
    Path(name).write_bytes(checked(b"\x8eEART\r\n\x1a" + struct.pack("<I", 1)) + head + stored)


def test_a_gap_is_not_time():
    write_recording("before.ear", 20)
    write_recording("after.ear", 40, gap=range(10, 30))
    answer = json.loads(run("earshot", "diff", "before.ear", "after.ear", "--json", "--fail-over", "20%").stdout)
    assert not answer["causes"] and answer["seconds"] == pytest.approx([20, 20], abs=0.02)


def test_only_chooses_cogs():
    before, after = Run(1).add().add(type="db.query"), Run(2).add().add(ms=40, type="db.query")
    assert not diff(before, after, "--only", "http.*", "--only", "db.*@other/*")["causes"]
    diff(before, after, "--only", "http.*", "--only", "DB.*@web-*", fails=True)
    refused = run("earshot", "diff", "before.csv", "after.csv", "--only", "typo", status=1)
    assert "cannot compare: --only matches no cog" in refused.stderr


def test_a_limit_is_told_and_invents_nothing():
    def crowded(seed):
        each = Run(seed).add(detail="main")
        for i in range(1500):
            each.add(0.1, detail=f"file{i}")
        return each

    answer = diff(crowded(1), crowded(2))
    assert not answer["causes"] and "too many details" in answer["unseen"][0]


def test_names_stay_text():
    diff(Run(1).add(), Run(2).add().add(type="a\x1b[2Jb"))
    assert "a\\x1b[2Jb started" in run("earshot", "diff", "before.csv", "after.csv").stdout


def test_bad_input_is_no_regression():
    Path("good.csv").write_text(HEADER + "".join(Run(1).add().rows))
    Path("empty.csv").write_text(HEADER)
    Path("instant.csv").write_text(HEADER + "1,a,0.5\n")
    for name in ("missing.csv", "empty.csv", "instant.csv"):
        said = run("earshot", "diff", "good.csv", name, "--fail-over", "20%", status=1).stderr
        assert "cannot compare:" in said and name in said and "regression" not in said
    for words in (["good.csv"], ["-", "-"], ["good.csv", "good.csv", "--fail-over", "much"]):
        assert "--help" in run("earshot", "diff", *words, status=2).stderr
