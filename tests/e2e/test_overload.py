"""Floods from real sockets. tests/unit/overload_test.c has their many shapes."""

import contextlib
import signal
from pathlib import Path

from harness import wire
from harness.controller import Controller
from harness.waiting import wait_until
from harness.wire import Batch, Run


def wait_for_received(server, count):
    """Quicker than Server.settle(), so that a flood can keep pace with a small socket buffer."""
    with contextlib.closing(Controller(server.osc_port)) as asker:
        wait_until(lambda: not asker.order("/stats") and asker.state["/stats"][0] == count, f"{count} events")


def test_a_flood_is_thinned_whole_and_spares_the_quiet(jackd, serve):
    server = serve("--delay", 2000)
    ticks = [(600 * n, 0.5) for n in range(1000)]
    runs = [Run(f"flood.{n}", len(ticks), 0.5, 0.5, ticks=ticks) for n in range(8)]
    for n in range(30):
        timing = {"sequence": n, "start_ns": n * 5_000_000}
        quiet = Batch([Run("quiet", 1, ticks=[(0, 0.5)])], sender=2, source="quiet/app", **timing)
        server.send(Batch(runs, sender=1, source="loud/app", **timing), quiet)
        wait_for_received(server, 8001 * (n + 1))
    stats = server.settle()
    counts = {cog["type"]: cog["count"] for cog in stats["cogs"]}
    assert counts == {run.type: 30_000 for run in runs} | {"quiet": 30}
    assert stats["thinned"] > 0 and stats["thinned"] % 8000 == 0
    assert f"thinned    {stats['thinned']}\n" in server.ctl("stats").stdout


def test_datagrams_that_the_kernel_drops_are_counted_though_none_follows(jackd, serve):
    server = serve()
    server.process.popen.send_signal(signal.SIGSTOP)
    threads = Path(f"/proc/{server.process.pid}/task")
    wait_until(lambda: all(") T " in path.read_text() for path in threads.glob("*/stat")), "the server to stop")
    # Twice what the largest buffer that the server asks for can hold.
    server.send(*[wire.encode(Batch([Run("x", 1)])).ljust(65000, b"\0")] * 520)
    server.process.popen.send_signal(signal.SIGCONT)

    def accounted():
        stats = server.stats()
        return stats["received"] + stats["duplicates"] + stats["overruns"] == 520 and stats

    assert server.process.wait_until(accounted, "counting every datagram")["overruns"] > 0
