"""A source's place, and one sick host in a thousand: heard over the rest, and named."""

import json
import re
import socket
import time
from pathlib import Path

import numpy as np
import pytest

from harness import wire
from harness.audio import RATE, read_wav
from harness.processes import run
from harness.report import index_of
from harness.waiting import wait_until

HOSTS = 1000
SICK = 617
SICK_FROM_S = 2
SECONDS = 7


def render(name, rows, *flags):
    Path(f"{name}.csv").write_text("time,type,quality,source,count,span,peak,note\n" + "".join(rows))
    run("earshot", "render", f"{name}.csv", "-o", f"{name}.wav", *flags)
    return read_wav(f"{name}.wav")[0]


def fleet(type, factor=1, quality=0.3):
    """Summaries of 20 events a second, twice a second, as from relays."""
    counts = np.random.default_rng(1).poisson(10, (2 * SECONDS, HOSTS))
    for (step, host), count in np.ndenumerate(counts):
        at = (step + host / HOSTS) / 2
        is_sick = host == SICK and at >= SICK_FROM_S
        count, mean = (count * factor, quality) if is_sick else (count, 0.3)
        if count:
            yield f"{at:.4f},{type},{mean},web-{host}/app,{count},0.5,{mean},/page/{host}\n"


def bands_db(audio):
    """The level of each third of an octave from 100 Hz up, on each side, over the last second and a half."""
    power = np.abs(np.fft.rfft(audio[int((SECONDS - 1.5) * RATE) : SECONDS * RATE], axis=0)) ** 2
    edges = (100 * 2 ** (np.arange(22) / 3) * 1.5).astype(int)
    return 10 * np.log10(np.add.reduceat(power, edges)[:-1] + 1e-12)


def balance_db(audio):
    left, right = (audio**2).sum(axis=0)
    return 10 * np.log10(right / left)


def test_a_source_sits_in_its_own_place_whoever_else_plays():
    sources = [f"web-{host}/app" for host in range(6)]

    def places(names, *flags):
        audio = render("places", [f"{i},a,0.5,{name},1,0,0.5,\n" for i, name in enumerate(names)], *flags)
        return [balance_db(audio[i * RATE : (i + 1) * RATE]) for i in range(len(names))]

    together = places([*sources, ""])
    assert together.pop() == pytest.approx(0, abs=0.01)
    assert np.ptp(together) > 3 and np.abs(together).max() < 4.2
    assert places(sources[::-2]) == pytest.approx(together[::-2], abs=0.01)
    Path("hard.ini").write_text("[master]\nspread = 1\n[effect geiger]\npan = 1\n[map]\n* = geiger\n")
    with np.errstate(divide="ignore"):
        assert min(places(sources, "--preset", "hard.ini")) > 60


def test_the_servers_own_host_sits_in_the_middle(serve):
    Path("plain.ini").write_text("[map]\n* = geiger\n")
    server = serve("-o", "out.wav", "--delay", 200, "--preset", "plain.ini")
    run("earshot-send", "--source", f"{socket.gethostname()}/app", "a")
    server.send(bytes(8))
    server.settle(played=2)
    server.process.stop()
    assert balance_db(read_wav("out.wav")[0]) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("type", ["http.request", "db.query"])
def test_one_sick_host_in_a_thousand_is_heard_over_the_rest(type):
    well = render("well", fleet(type))
    for sickness in ({"factor": 5}, {"quality": 0.8}):
        sick = render("sick", fleet(type, **sickness))
        before, after = bands_db(well), bands_db(sick)
        assert np.array_equal(sick[: SICK_FROM_S * RATE], well[: SICK_FROM_S * RATE])
        # In a band that is among the loudest, it is far above what the whole healthy fleet had there.
        assert (after - before)[after > after.max() - 6].max() > 10
        assert abs(balance_db(sick[(SECONDS - 1) * RATE :]) - balance_db(well)) > 3


def test_the_render_repeats_and_the_report_names_the_host():
    rows = list(fleet("http.request", factor=5))
    assert np.array_equal(render("one", rows), render("two", rows))
    run("earshot", "report", "one.csv", "-o", "out.html")
    (take,) = index_of("out.html")["takes"]
    first = take["what"]["incidents"][0]["causes"][0]
    assert (first["source"], first["change"], first["peers"]) == (f"web-{SICK}/app", "faster", HOSTS - 1)
    assert first["source"] in [name for _, name, *_ in take["lanes"]]


def test_what_names_it_first(serve):
    server = serve("-o", "out.wav")
    began = time.monotonic()
    sent = {}

    def send_round_and_ask():
        for host in range(200):
            sequence, start = sent.get(host, (0, began))
            now = time.monotonic()
            count = round((now - start) * (5000 if host == 17 else 1000))
            runs = [wire.Run("http.request", count, note=f"/page/{host}")] if count else []
            span = min(int((now - start) * 1e9), 10**9)
            server.send(wire.Batch(runs, host + 1, sequence, f"web-{host}/app", int(now * 1e9) - span, span))
            sent[host] = sequence + 1, now
        time.sleep(0.25)
        return [row for row in json.loads(server.ctl("what", "--json").stdout)[:1] if "peers" in row]

    (row,) = wait_until(send_round_and_ask, "the odd one")
    assert (row["source"], row["change"], row["note"], row["peers"]) == ("web-17/app", "faster", "/page/17", 199)
    assert row["after"] > 2.5 * row["before"]
    assert re.search(r"more frequent than in 199 peers: \d+ a second against \d+ a second  \(web-17/app",
                     server.ctl("what").stdout)
