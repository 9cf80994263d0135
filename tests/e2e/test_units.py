"""Units and details on their way from a sender to a recording."""

import csv
import io

from harness import network
from harness.processes import run
from harness.waiting import wait_until
from harness.wire import Batch, Run

LABELLED = [Run("a", 5, unit="duration", detail="/cart"), Run("a", 3, unit="duration", detail="/pay")]


def test_a_relay_keeps_them(spawn, sink):
    port = network.free_port()
    spawn("earshot-relay", "--listen", port, "--server", sink.address)
    wait_until(lambda: network.send(port, Batch(LABELLED)) or sink.counts()["a"] == 8, "the summary")
    assert {(each.unit, each.detail, each.count) for each in sink.runs()} == {
        ("duration", "/cart", 5),
        ("duration", "/pay", 3),
    }


def test_they_are_recorded_and_replayed_and_a_rule_fills_in_a_missing_unit(serve):
    server = serve("-o", "out.wav", "--record", "take.ear", "--map", "*=unit=size")
    server.send(Batch([*LABELLED, Run("old", 1, ticks=[(0, 0.5)])]))
    server.settle(received=9)
    assert server.process.stop() == 0
    wanted = {("a", "duration", "/cart"), ("a", "duration", "/pay"), ("old", "size", "")}
    rows = csv.DictReader(io.StringIO(run("earshot", "export", "take.ear").stdout))
    assert {(row["type"], row["unit"], row["detail"]) for row in rows} == wanted
    with network.Sink() as sink:
        run("earshot", "replay", "take.ear", "--server", sink.address)
        assert {(each.type, each.unit, each.detail) for each in sink.runs()} == wanted
