"""A live server brings trouble forward, as a render does. tests/mixes has the figures."""

import numpy as np
import pytest
from harness.waiting import wait_until


@pytest.mark.parametrize("audio", ["jackd"], indirect=True)
def test_the_rest_step_back_in_an_incident_and_a_slow_tail_counts_once(audio, serve, spawn):
    server = serve("--delay", 100)

    def send(type, quality, seconds):
        steady = ("--source", "web/app", "--rate", 500, "--pattern", "poisson")
        return spawn("earshot-test", *steady, "--type", type, "--quality", quality, "--seconds", seconds)

    def rain_db():
        return 10 * np.log10(np.mean(audio.record(["earshot:rain_L"], 1, spoiled=server.missed) ** 2))

    senders = [send("net.rx", 0.5, 60)]
    wait_until(lambda: server.stats()["received"] > 200)
    usual_db = rain_db()
    send("db.query", 0.3, 4).wait()
    senders.append(send("db.query", 0.8, 60))
    wait_until(lambda: "db.query" in server.ctl("what").stdout and rain_db() < usual_db - 5, "the rain to step back")
    assert rain_db() == pytest.approx(usual_db - 7, abs=2)
    for sender in senders:
        sender.stop()
    server.settle()
