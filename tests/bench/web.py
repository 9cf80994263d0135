#!/usr/bin/python3
"""What listeners cost the server, how soon a browser plays an event, and whether it plays on without a gap.

Usage: web.py BINDIR [SECONDS [BROWSER]...]

A browser's sound is recorded from its sound server, so the delay includes the buffers of both. For gaps, it plays a
steady tone for SECONDS (default: 30) in a hidden tab, under a name that is not localhost.
"""

import contextlib
import statistics
import sys
import time

sys.dont_write_bytecode = True
from rig import Rig, result, shares_of_core  # noqa: E402
from harness import pacing, web, wire  # noqa: E402
from harness.chromium import Chromium  # noqa: E402
from harness.firefox import Firefox  # noqa: E402
from harness.processes import raise_priority  # noqa: E402
from harness.webkit import WebKit  # noqa: E402

N_LISTENERS, SHARE_MAX, LOOKS, LOOK_S = 20, 0.05, 3, 2
N_EVENTS, DELAY_MAX_S = 10, 0.25
DRIVERS = {driver.name: driver for driver in (Chromium, Firefox, WebKit)}


def favoured(driver):
    """Starts a browser with the priority that the server and jackd have."""

    class Favoured(driver):
        def spawn(self, *argv, **options):
            return super().spawn(*argv, preexec_fn=raise_priority, **options)

    return Favoured()


def serve(rig):
    server = rig.serve("--web", 0, "--web-host", "earshot.test", "--map", "tone=whistle", "--map", "click=geiger")
    return server, web.wait_for_links(server.process)[0]


def tone(server):
    return pacing.ticking(server.port, "tone", [2_000_000])


def share_of_core(server):
    return statistics.median(shares_of_core([server.process], LOOK_S)[0] for _ in range(LOOKS))


def measure_cost(server, link):
    counts = {}

    def follow(path, number):
        def read(stopping):
            with contextlib.closing(link.socket(path)) as socket:
                while not stopping.is_set():
                    socket.recv()
                    counts[path, number] = counts.get((path, number), 0) + 1

        return pacing.meanwhile(read)

    with tone(server), contextlib.ExitStack() as pages:
        alone = share_of_core(server)
        for number in range(N_LISTENERS):
            pages.enter_context(follow("/updates", number))
            pages.enter_context(follow("/sound", number))
        shared = share_of_core(server)
    least_s = min(counts["/sound", number] for number in range(N_LISTENERS)) * web.PACKET_FRAMES / web.RATE
    return result(f"{N_LISTENERS} pages that listen", "the same server with none",
                  f"{shared:.1%} of a core against {alone:.1%}: {shared - alone:.1%} more",
                  f"under {SHARE_MAX:.0%} more", shared - alone < SHARE_MAX and least_s > 0.95 * LOOKS * LOOK_S)


def measure_delay(server, browser, speakers):
    delays = []
    for sequence in range(N_EVENTS):
        speakers.wait(speakers.mark(), 0.5)
        mark, sent_s = speakers.mark(), time.monotonic()
        server.send(wire.Batch([wire.Run("click", 1, ticks=[(0, 0.5)])], sender=100 + sequence, span_ns=1000))
        delays.append(speakers.wait_for_sound(mark) - sent_s)
    median = statistics.median(delays)
    return result(f"from an event to the sound of {browser.name}", "",
                  f"{1000 * median:.0f} ms, and {1000 * max(delays):.0f} at most", f"under {1000 * DELAY_MAX_S:.0f} ms",
                  median < DELAY_MAX_S)


def count_gaps(server, browser, speakers, seconds):
    browser.hide()
    with tone(server):
        speakers.wait_for_sound(speakers.mark())
        speakers.wait(speakers.mark(), 1)
        gaps = web.gaps(speakers.wait(speakers.mark(), seconds))
    print(f"{browser.name}: gaps at", [round(frame / web.RATE, 2) for frame in gaps[:40]], "s")
    return result(f"gaps in {seconds} s, in a hidden tab of {browser.name}", "", len(gaps), "none", not len(gaps))


def main(bindir, seconds="30", *names):
    with Rig(bindir) as rig:
        verdicts = [measure_cost(*serve(rig))]
    for name in names or ("chromium", "firefox"):
        with Rig(bindir) as rig:
            server, link = serve(rig)
            browser = rig.enter_context(contextlib.closing(favoured(DRIVERS[name])))
            browser.clean()
            speakers = web.Speakers(rig.spawn, browser)
            web.listen(browser, link.url("earshot.test"))
            speakers.wait(speakers.mark(), 3)
            verdicts += [measure_delay(server, browser, speakers), count_gaps(server, browser, speakers, int(seconds))]
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) >= 2 else __doc__)
