#!/usr/bin/python3
"""report.py BINDIR [FLAG]...: how soon a report of an hour and 1,000 cogs opens, and how smoothly it zooms.

The flags go to earshot report.
"""

import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from rig import Rig, result

from harness.chromium import Chromium  # rig.py puts it on the path

SECONDS, TYPES, SOURCES = 3600, 50, 20
EVENTS_PER_S = 1000
OPENING_S_MAX = 2
FRAME_MS_MAX = 50
N_PRESSES = 16
WATCH = """
new MutationObserver(() => { window.readyMs ??= performance.now(); })
    .observe(document, { subtree: true, attributeFilter: ["data-ready"] });
window.frameMs = [];
(function watch(last) {
    requestAnimationFrame(() => { frameMs.push(performance.now() - last); watch(performance.now()); });
})(performance.now());
"""


def write_events(path: str) -> None:
    """Arrivals at random, in which one cog is thirty times slower for a minute."""
    rng = random.Random(1)
    seconds = 0.0
    with open(path, "w") as out:
        out.write("time,type,quality,source,unit\n")
        while (seconds := seconds + rng.expovariate(EVENTS_PER_S)) < SECONDS:
            type, source = rng.randrange(TYPES), rng.randrange(SOURCES)
            quality = rng.gauss(0.3 + type / 200, 0.02) + 0.21 * (type == source == 0 and 1800 < seconds < 1860)
            out.write(f"{seconds:.6f},api.call{type},{quality:.4f},web-{source}/shop,duration\n")


def frames_while_zooming(browser: Chromium) -> list[float]:
    browser.value("frameMs.length = 0")
    for key in "+" * N_PRESSES + "-" * N_PRESSES:
        browser.press(key)
        time.sleep(0.15)
    return sorted(browser.value("frameMs"))


def main() -> bool:
    with Rig(sys.argv[1]) as rig:
        write_events("hour.csv")
        start_s = time.monotonic()
        subprocess.run(["earshot", "report", "hour.csv", "-o", "hour.html", *sys.argv[2:]], check=True)
        print(f"written in {time.monotonic() - start_s:.0f} s: {Path('hour.html').stat().st_size / 1e6:.0f} MB")
        browser = Chromium()
        rig.callback(browser.close)
        browser.clean()
        browser.open("hour.html", before=WATCH)
        opening_s = browser.wait_for("window.readyMs") / 1000
        loaded_s = browser.value("performance.getEntriesByType('navigation')[0].domComplete") / 1000
        frames = frames_while_zooming(browser)
        if browser.errors:
            sys.exit(browser.errors)
    slow_ms = frames[len(frames) * 95 // 100]
    return all([
        result("a report of an hour and 1,000 cogs opens", f"{loaded_s:.2f} s to read all of it", f"{opening_s:.2f} s",
               f"at most {OPENING_S_MAX} s", opening_s <= OPENING_S_MAX),
        result("its frames while zooming, 95th percentile",
               f"median {statistics.median(frames):.0f} ms, longest {frames[-1]:.0f} ms", f"{slow_ms:.0f} ms",
               f"at most {FRAME_MS_MAX} ms", slow_ms <= FRAME_MS_MAX),
    ])


if __name__ == "__main__":
    sys.exit(not main())
