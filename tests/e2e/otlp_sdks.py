"""earshot-otlp with real SDKs, which take too long to install for every run: "make check-otlp-sdks" runs this."""

import collections
import csv
import json
import os
import re
import signal
import time
from pathlib import Path

from harness.otlp import Probe
from harness.processes import run
from harness.waiting import wait_until

PROGRAMS = Path(__file__).parent / "sdks"


def test_a_chain_of_services_is_counted_and_its_slow_end_is_named(spawn, serve):
    sdks = Path(os.environ["OTLP_SDKS"])
    server = serve("-o", "chain.wav", "--record", "chain.ear")
    probe = Probe(spawn, "--delay", 1)

    def start(name, port, *argv):
        variables = {key: value for key, value in os.environ.items() if not key.startswith("OTEL_")} | {
            "OTEL_SERVICE_NAME": name,
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
            "OTEL_BSP_SCHEDULE_DELAY": "200",
            # The other detectors would ask the clouds' metadata addresses.
            "OTEL_NODE_RESOURCE_DETECTORS": "env,host,os",
            "no_proxy": "127.0.0.1",
            "NODE_PATH": str(sdks / "node_modules"),
        }
        service = spawn(*argv, env=variables)
        return service.wait_until(lambda: re.search(r"port (\d+)\n", service.stdout), "listening")[1]

    node = ("node", "--require", "@opentelemetry/auto-instrumentations-node/register", PROGRAMS / "relay.js")
    stock = start("stock", probe.grpc_port, sdks / "py/bin/python", PROGRAMS / "stock.py")
    front = start("front", probe.port, *node, start("cart", probe.port, *node, stock))
    wrk = spawn("wrk", "-t1", "-c1", "-d5m", "-s", PROGRAMS / "load.lua", f"http://127.0.0.1:{front}/items/7")
    time.sleep(20)  # for the server to learn what is usual
    Path("slow").touch()
    slowed = time.monotonic()

    def is_named():
        incidents = json.loads(run("earshot", "what", "--json", "--osc", server.osc).stdout)["incidents"]
        first = incidents[0]["causes"][0] if incidents else {}
        return str(first.get("source")).endswith("/stock") and "/items/{id}" in str(first.get("detail"))

    try:
        wait_until(is_named, "naming the last service and its route", timeout=10)
        print(f"named after {time.monotonic() - slowed:.1f} s")
    finally:
        print(run("earshot", "what", "--osc", server.osc).stdout)

    Path("stop").touch()
    wrk.wait_for("stopped")
    wrk.stop(signal.SIGINT)
    n_requests = int(re.search(r"(\d+) requests in", wrk.stdout)[1])
    time.sleep(3)  # for the last batches
    assert "refused" not in probe.stop()
    server.settle()
    server.process.stop()
    served = collections.Counter()
    for row in csv.DictReader(run("earshot", "export", "chain.ear").stdout.splitlines()):
        if row["type"] == "http.2xx":
            served[row["source"].rpartition("/")[2]] += int(row["count"] or 1)
    print(n_requests, "requests")
    assert served == dict.fromkeys(["front", "cart", "stock"], n_requests)
