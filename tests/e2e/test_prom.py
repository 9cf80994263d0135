"""earshot-prom, against made-up exporters and a real one, all on loopback."""

import contextlib
import gzip
import http.server
import re
import shutil
import socket
import threading
import urllib.request

import pytest

from harness.processes import run


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def exporter():
    """exporter(page) serves page(n) at the nth request: text, or an HTTP status. Its n_requests counts them."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.n_requests += 1
            page = self.server.page(self.server.n_requests - 1) if self.path == "/metrics" else 404
            body = b"" if isinstance(page, int) else gzip.compress(page.encode(), 1)
            with contextlib.suppress(ConnectionError):
                self.send_response(page if isinstance(page, int) else 200)
                self.send_header("Content-Encoding", "gzip")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with contextlib.ExitStack() as stack:

        def start(page):
            server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.page, server.n_requests, server.url = page, 0, f"127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


def scrape(spawn, server, n_pages, *arguments):
    """Runs the probe until it has read that many of the server's pages, which a further request shows."""
    probe = spawn("earshot-prom", "--interval", 0.1, *arguments)
    probe.wait_until(lambda: server.n_requests > n_pages, f"scraping {n_pages} times")
    assert probe.stop() == 0
    return probe


def test_each_target_is_a_source_and_labels_are_details(spawn, sink, exporter):
    first = exporter(lambda n: f'hits_total{{path="/users/42"}} {(100, 130, 5)[min(n, 2)]}\n')
    second = exporter(lambda n: f"# TYPE jobs counter\njobs_total {min(n, 1) * 7}\njobs_created 9\n# EOF\n")
    probe = spawn("earshot-prom", "--interval", 0.1, first.url, f"web-1/shop=http://{second.url}/metrics")
    probe.wait_until(lambda: min(first.n_requests, second.n_requests) > 3, "scraping both")
    assert probe.stop() == 0
    assert sink.counts() == {"hits": 35, "jobs": 7}
    assert {(batch.source, r.type, r.detail) for batch in sink.batches() for r in batch.runs} == {
        (f"{socket.gethostname()}/prom-{first.server_port}", "hits", "path=/users/{id}"),
        ("web-1/shop", "jobs", ""),
    }


def test_a_histograms_median_and_tail_travel_apart(spawn, sink, exporter):
    def page(n):
        buckets = {"0.001": 0, "0.1": 100, "1": 100, "4": 101, "+Inf": 101}
        lines = [f't_seconds_bucket{{le="{bound}"}} {count * min(n, 1)}' for bound, count in buckets.items()]
        return "\n".join(["# TYPE t_seconds histogram", *lines, f"t_seconds_sum {3 * min(n, 1)}"])

    server = exporter(page)
    scrape(spawn, server, 2, "--source", "a/b", server.url)
    assert [(r.count, round(10 ** (7 * r.mean - 6), 2)) for r in sink.runs("t.seconds")] == [(100, 0.01), (1, 2)]
    assert {batch.source for batch in sink.batches()} == {"a/b"}


def test_a_target_that_is_down_or_silent_is_told_once_and_holds_up_no_other(spawn, sink, exporter):
    flaky = exporter(lambda n: 503 if 1 <= n <= 3 else f"a_total {min(n, 4)}\n")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        probe = scrape(spawn, flaky, 6, f"silent=127.0.0.1:{silent.getsockname()[1]}", f"flaky={flaky.url}")
    assert "silent" not in probe.stderr
    assert re.findall(r"flaky is (down.*|up)", probe.stderr) == ["down: it answers with HTTP status 503", "up"]
    assert sink.counts() == {"a": 4, "scrape.failed": 1}


@pytest.mark.parametrize("start, size, cause", [("<html>", 0, "is not metrics (line 1"), ("#", 64, "is over 64 MiB")])
def test_a_wrong_page_is_refused_with_its_cause(spawn, sink, exporter, start, size, cause):
    server = exporter(lambda n: 503 if n else start + " " * (size << 20))
    assert f"is down: the page {cause}" in scrape(spawn, server, 1, server.url).stderr


def test_100000_series_are_all_counted(spawn, sink, exporter):
    pages = ["".join(f'm{i // 5000}_total{{id="{i}"}} {value}\n' for i in range(100_000)) for value in (1, 3)]
    server = exporter(lambda n: pages[n] if n < 2 else "")
    scrape(spawn, server, 2, server.url)
    assert sink.counts() == {f"m{i}": 10_000 for i in range(20)}


@pytest.mark.parametrize("arguments, cause", [
    ([], "give a URL"),
    (["file:///metrics"], "not an http or https URL"),
    (["127.0.0.1:1/a", "127.0.0.1:1/b"], "SOURCE=URL"),
    (["--source", "a", "127.0.0.1:1", "127.0.0.1:2"], "SOURCE=URL"),
])
def test_wrong_usage_is_refused(arguments, cause):
    assert cause in run("earshot-prom", *arguments, status=2).stderr


@pytest.mark.skipif(not shutil.which("prometheus-node-exporter"), reason="needs prometheus-node-exporter")
def test_counts_agree_with_a_real_node_exporter(spawn, sink, exporter):
    """The pages pass through the test, which so knows the very figures that the probe saw."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    node = spawn("prometheus-node-exporter", f"--web.listen-address={address}", "--collector.disable-defaults",
                 *(f"--collector.{name}" for name in ("cpu", "stat", "meminfo", "netdev", "vmstat")))
    node.wait_for("Listening on")
    pages = []

    def page(n):
        if n < 5:
            with urllib.request.urlopen(f"http://{address}/metrics", timeout=10) as reply:
                pages.append(reply.read().decode())
        return pages[-1]

    def increase(series, per_unit=1):
        first, last = (sum(int(float(value) * per_unit + 1e-4) for value in re.findall(rf"^{series} (\S+)$", p, re.M))
                       for p in (pages[0], pages[-1]))
        return last - first

    server = exporter(page)
    probe = scrape(spawn, server, 5, "--skip", "go_*", server.url)
    counts = sink.counts()
    assert "left out" not in probe.stderr
    assert counts["promhttp.metric.handler.requests"] == increase('promhttp_metric_handler_requests_total{.*}') > 0
    assert counts["node.context.switches"] == increase("node_context_switches_total")
    assert counts["node.cpu.ms"] == increase('node_cpu_seconds_total{.*mode="(?!idle).*}', 1000)
    assert counts["node.network.receive.kib"] == increase("node_network_receive_bytes_total{.*}", 1 / 1024)
    assert not any(type.startswith("node.memory") for type in counts)

    direct = spawn("earshot-prom", "--interval", 0.1, "--only", "promhttp_*", f"direct={address}")
    direct.wait_until(lambda: any(b.runs for b in sink.batches() if b.source == "direct"), "hearing it directly")
