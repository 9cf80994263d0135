#!/usr/bin/python3
"""Takes pictures of the live page and of reports: tests/screenshots.py FOLDER

It uses the earshot on PATH, and takes a little over a minute.
The shop's requests are made up; its Python worker is real.
"""

import math
import os
import random
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "e2e"))

from harness import web  # noqa: E402
from harness.chromium import Chromium  # noqa: E402
from harness.network import free_port  # noqa: E402
from harness.page import PHONE, expect  # noqa: E402
from harness.processes import Process, run  # noqa: E402

FAULT_S, END_S = 42, 100
DESK = {"width": 1440, "height": 900}
ROUTES = {"GET /api/products": (60, 0.012), "GET /api/cart": (25, 0.006), "POST /api/checkout": (14, 0.02)}
WORKER = f"""
import json, time
def load_cart(): return json.loads(json.dumps([dict(id=i, price=i) for i in range(300)]))
def price_items(cart): return sum(item["price"] for _ in range(10) for item in cart)
def wait_for_stock_lock(): time.sleep(0.2)
def call_bank(): time.sleep(0.01)
def checkout():
    price_items(load_cart())
    call_bank()
    if time.time() > start + {FAULT_S}: wait_for_stock_lock()
start = time.time()
while time.time() < start + {END_S}: checkout()
"""


def events(type, source, detail, rate, seconds, slowed=1, start=0):
    at = start
    while (at := at + random.expovariate(rate)) < END_S:
        duration = seconds * random.lognormvariate(0, 0.35) * (slowed if at > FAULT_S else 1)
        yield at, f"{type},{(math.log10(duration) + 6) / 7:.4f},{source},duration,{detail}"


def write_shop(path):
    random.seed(1)
    rows = [*events("db.query", "db-1/postgres", "UPDATE stock", 40, 0.002, 120),
            *events("db.query", "db-1/postgres", "SELECT products", 30, 0.001),
            *events("cache.get", "cache-1/redis", "", 400, 0.0002)]
    for host in ("web-1/nginx", "web-2/nginx"):
        rows += events("http.5xx", host, "POST /api/checkout", 3, 1, start=FAULT_S + 2)
        for route, (rate, seconds) in ROUTES.items():
            rows += events("http.request", host, route, rate, seconds, 14 if "checkout" in route else 1)
    lines = (f"{at:.6f},{row}\n" for at, row in sorted(rows))
    Path(path).write_text("time,type,quality,source,unit,detail\n" + "".join(lines))


def shoot(browser, name, target, selector):
    for size, view in (("desk", DESK), ("phone", PHONE)):
        for scheme in ("light", "dark"):
            browser.open(target, scheme=scheme, **view)
            browser.wait_for(f"document.querySelector('{selector}') !== null")
            if size == "desk":
                browser.click(selector)
                browser.press("f")
                expect(browser, "#quantiles", "median")
            time.sleep(1)
            browser.screenshot(f"{name}-{size}-{scheme}.png")


def main(folder):
    os.makedirs(folder, exist_ok=True)
    os.chdir(folder)
    write_shop("shop.csv")
    Path("worker.py").write_text(WORKER)
    address, osc = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    browser = Chromium()
    browser.clean()
    try:
        with Process("earshot", "serve", "--listen", address, "--osc", osc, "--web", "0", "-o", "/dev/null",
                     "--record", "shop.ear", "--force") as server:
            link = web.wait_for_links(server)[0]
            worker = ("earshot", "run", "--server", address, "--probes", "cpu", "--", sys.executable, "worker.py")
            with Process("earshot", "replay", "shop.csv", "--server", address), Process(*worker):
                time.sleep(FAULT_S + 12)
                shoot(browser, "live", link.url(), "#incidents button")
            server.stop()
        run("earshot", "report", "shop.ear", "-o", "report.html")
        shoot(browser, "report", "report.html", "#incidents button")
    finally:
        browser.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
