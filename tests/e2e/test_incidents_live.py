"""earshot what, asking a server."""

import json
import socket
import time
from datetime import datetime, timedelta

import pytest
from harness import controller, network, wire
from harness.namespaces import FAR, NEAR, BadNetwork
from harness.processes import run
from harness.server import Server
from harness.waiting import PATIENCE_S, wait_until

FIRST_CAUSES = {
    "stall": ("db.query", "stopped"),
    "leak": ("mem.grow", "started"),
    "retry-storm": ("fs.write", "stopped"),
    "contention": ("lock.wait", "started"),
}


def incidents(*arguments):
    return json.loads(run("earshot", "what", "--json", *arguments).stdout)["incidents"]


def first_causes(found):
    return [(incident["causes"][0]["type"], incident["causes"][0]["change"]) for incident in found]


class Service:
    """Sends a steady cog, and errors while it is failing, whenever it is waited on."""

    def __init__(self, server):
        self.server, self.sequence, self.sent_ns, self.is_failing = server, 0, time.monotonic_ns(), False

    def until(self, condition, what):
        def step():
            now_ns = time.monotonic_ns()
            span_ns = min(now_ns - self.sent_ns, 10**9)
            count = max(span_ns // 2_000_000, 1)
            runs = [wire.Run("job.done", count)] + [wire.Run("db.error", count)] * self.is_failing
            self.server.send(wire.encode(wire.Batch(runs, 1, self.sequence, "host/app", now_ns - span_ns, span_ns)))
            self.sequence, self.sent_ns = self.sequence + 1, now_ns
            return condition()

        return wait_until(step, what)

    def show_what_is_usual(self):
        end = time.monotonic() + 4
        self.until(lambda: time.monotonic() > end, "four seconds of health")


def test_each_faulty_scene_is_one_incident_with_its_true_cause_live_and_recorded(spawn):
    servers, scenes = {}, {}
    for name in [*FIRST_CAUSES, "healthy"]:
        server = servers[name] = Server(spawn, network.free_port(), ("-o", f"{name}.wav", "--record", name))
        scenes[name] = spawn("earshot", "demo", name, "--seconds", 15, "--server", server.address, "--osc", server.osc)
    assert [scene.wait() for scene in scenes.values()] == [0] * 5

    expected = {name: [cause] for name, cause in FIRST_CAUSES.items()} | {"healthy": []}
    live = {name: incidents("--osc", server.osc) for name, server in servers.items()}
    assert {name: first_causes(found) for name, found in live.items()} == expected, live
    assert run("earshot", "what", "--osc", servers["healthy"].osc).stdout.startswith("No incident in ")
    assert "incident" not in scenes["healthy"].stderr
    assert "db.query stopped" in scenes["stall"].stderr.partition("1 incident:")[2]
    assert time.time() - datetime.fromisoformat(live["stall"][0]["time"]).timestamp() == pytest.approx(15, abs=10)

    (stall,) = live["stall"]
    began = datetime.fromisoformat(stall["time"])
    before, during = ((began + timedelta(seconds=seconds)).strftime("%T") for seconds in (-2, 2))
    ask = ("--osc", servers["stall"].osc)
    assert incidents(*ask, "--to", before) == [] and len(incidents(*ask, "--from", during)) == 1
    assert "within what the server remembers" in run("earshot", "what", *ask, "--from", 900, status=1).stderr

    for server in servers.values():
        server.process.stop()
    assert {name: first_causes(incidents(name)) for name in servers} == expected
    (recorded,) = incidents("stall", "--from", during)
    assert (datetime.fromisoformat(recorded["time"]) - began).total_seconds() == pytest.approx(0, abs=0.02)


def test_follow_tells_each_opening_and_closing_once_and_outlasts_its_server(serve, spawn):
    server = serve("-o", "out.wav")
    service = Service(server)
    script = spawn("earshot", "what", "--osc", server.osc, "--follow", "--json")
    person = spawn("earshot", "what", "--osc", server.osc, "--follow")

    def told(length):
        service.until(lambda: script.stdout.count("\n") >= length, f"line {length}")

    service.show_what_is_usual()
    service.is_failing = True
    told(1)
    service.until(lambda: "db.error started" in person.stdout, "the sentence")
    server.process.stop()
    script.wait_for("waiting for it")
    service.is_failing = False
    spawn("earshot", "serve", "--listen", server.address, "--osc", server.osc, "-o", "again.wav")
    told(2)
    service.show_what_is_usual()
    service.is_failing = True
    told(3)
    service.is_failing = False
    told(4)
    service.until(lambda: "over after" in person.stdout, "the ending")

    lines = [json.loads(line) for line in script.stdout.splitlines()]
    assert [(line["event"], line["id"], line.get("reason"), line["ongoing"]) for line in lines] == [
        ("open", 1, None, True), ("close", 1, "restarted", False),
        ("open", 2, None, True), ("close", 2, "ended", False)]
    assert first_causes(lines) == [("db.error", "started")] * 4


def test_another_host_gets_every_page_over_a_wire_that_loses_some(spawn):
    wires = BadNetwork(spawn)
    osc = f"{NEAR}:7441"
    server = wires.near.spawn("earshot", "serve", "--listen", f"{NEAR}:7440", "--osc", osc,
                              "--allow", FAR, "--allow", NEAR, "-o", "out.wav")
    server.wait_for("7441")

    def ask(host):
        return json.loads(host.run("earshot", "what", "--osc", osc, "--json").stdout)["incidents"]

    def received():
        return json.loads(wires.near.run("earshot", "ctl", "--osc", osc, "stats", "--json").stdout)["received"]

    send = ("earshot-send", "--server", f"{NEAR}:7440")
    lines = "".join(f"db.error.{n}.{'x' * 200}\n" for n in range(30))
    wires.near.spawn("sh", "-c", f"""(for i in $(seq 200); do echo job.done; sleep 0.02; done
        for i in $(seq 20); do printf '{lines}'; sleep 0.05; done
        while sleep 0.02; do echo job.done; done) | {' '.join(send)}""")
    wait_until(lambda: received() > 810, "the errors")
    here = wait_until(lambda: (found := ask(wires.near)) and not found[0]["ongoing"] and found, "their end")
    wires.spoil(loss=5)
    assert len(here[0]["causes"]) == 12 and ask(wires.far)[0]["causes"] == here[0]["causes"]


def test_a_snapshot_stays_as_it_was_until_others_put_it_out(serve):
    server = serve("-o", "out.wav")
    client = controller.Controller(server.osc_port)
    try:
        assert client.order("/what/snapshot", 7, 60) == []
        taken_at = client.state["/what/snapshot"][4]
        assert client.order("/what/snapshot", 7, 60) == [] and client.state["/what/snapshot"][4] == taken_at
        assert client.order("/what/changes", 0, 7) == [] and client.state["/what/changes"] == [0, 7, 23]
        for token in range(4):
            assert client.order("/what/snapshot", token, 60) == []
        assert "gone" in client.order("/what/changes", 0, 7)[0]
        assert "seconds" in client.order("/what/snapshot", 1, -5)[0]
    finally:
        client.close()


def test_an_older_server_is_named_as_such_and_ctl_what_still_reads_it(spawn):
    with socket.socket(type=socket.SOCK_DGRAM) as older:
        older.bind(("127.0.0.1", 0))
        older.settimeout(PATIENCE_S)
        osc = f"127.0.0.1:{older.getsockname()[1]}"

        def answer(n_questions):
            for _ in range(n_questions):
                question, peer = older.recvfrom(2048)
                is_known = controller.decode(question)[0] == "/what"
                row = controller.message("/what", 3.0, "db.query", "a/shop", "wood", "slower", 200.0, 20.0, "")
                older.sendto(row if is_known else controller.message("/error", "no such address"), peer)

        asking = spawn("earshot", "what", "--osc", osc)
        answer(1)
        assert asking.wait() == 1 and "too old" in asking.stderr
        asking = spawn("earshot", "ctl", "--osc", osc, "what")
        answer(4)
        assert asking.wait() == 0
        assert asking.stdout == (" 3.0 s ago  db.query became 10 times rarer: 200 a second to 20 a second"
                                 "  (a/shop, on wood)\n")


@pytest.mark.parametrize("arguments, status, words", [
    ("", 1, "no server answers"),
    ("--follow", 1, "no server answers"),
    ("--since 2h", 2, "one hour"),
])
def test_a_refusal_names_its_cause(port, arguments, status, words):
    assert words in run("earshot", "what", "--osc", port, *arguments.split(), status=status).stderr
