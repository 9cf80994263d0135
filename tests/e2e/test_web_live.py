"""What a live page is given and may order: over HTTP and WebSocket, and through openLive() in a browser."""

import collections
import contextlib
import itertools
import json
import os
import select
import signal
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
from harness import report, stacks, web, wire
from harness.audio import RATE, onsets, read_wav
from harness.processes import run
from harness.waiting import wait_until

PAGE = Path(__file__).resolve().parents[2] / "src/web/page"
MARKUP = '</script><b x="&'


class Site:
    """A server with --web, and a sender whose events sound as they arrive."""

    def __init__(self, serve, *flags, port=None):
        self.port = port or web.free_tcp_port()
        self.server = serve("-o", os.devnull, "--web", self.port, "--web-host", "earshot.test", *flags)
        self.full, self.look = web.wait_for_links(self.server.process)
        self.senders, self.n_sent = itertools.count(1), 0

    def send(self, *runs, source="host/app", span_ms=1, packed=None):
        batch = wire.Batch(list(runs), next(self.senders), 0, source, 10**12, span_ms * 10**6)
        self.server.send(stacks.encode(batch, packed) if packed else wire.encode(batch))
        self.n_sent += sum(each.count for each in runs)

    def settle(self):
        self.server.settle(received=self.n_sent)

    def order(self, path, *fields, link=None):
        response = (link or self.full).ask(path, "\0".join(fields).encode())
        return response.status, response.body.decode().strip()

    def fetch(self, path, name):
        response = self.look.ask(path)
        assert response.status == 200, response.body
        Path(name).write_bytes(response.body)
        return name


class Updates:
    """Keeps what the frames add up to."""

    def __init__(self, link):
        self.socket = link.socket("/updates")
        weakref.finalize(self, self.socket.shutdown)
        self.labels, self.names, self.latest = {}, {0: ()}, {}
        self.rows = collections.defaultdict(list)
        self.until(lambda: "key" in self.latest and self.latest["bin"] > self.latest["key"]["whole"])

    def read(self):
        data = self.socket.recv()
        message = json.loads(data) if isinstance(data, str) else {}
        self.latest.update(message)
        for id, parent, name, *label in message.get("labels", []):
            self.names[id] = (*self.names[parent], name)
            self.labels[self.names[id]] = label
        for id in message.get("gone", []):
            del self.labels[self.names[id]]
        for id, offset, count, mean, peak in zip(*[iter(message.get("rows", []))] * 5):
            self.rows[self.names[id]].append((message["bin"] + offset, count, mean / 1e4, peak / 1e4))

    def until(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.latest
            meanwhile()
            self.read()

    def count(self, *name):
        return round(sum(row[1] for row in self.rows[name]), 2)

    def now(self):
        """A moment that is later than this call, and has passed."""
        while select.select([self.socket.sock], [], [], 0)[0]:
            self.read()
        bin = self.latest["bin"] + 2
        self.until(lambda: self.latest["bin"] >= bin)
        return self.latest["bin"] / 10

    def channel(self, name):
        return next(each for each in self.latest["channels"] if each["name"] == name)


@pytest.fixture
def site(serve):
    return Site(serve)


def test_lanes_add_up_and_lie_where_the_memory_has_their_events(site):
    updates = Updates(site.look)
    site.send(wire.Run("db.query", 30, 0.4, 0.9, unit="duration", detail=MARKUP), wire.Run("db.query", 10, 0.6, 0.6))
    site.send(wire.Run("db.query", 5), source="other/app")
    site.send(wire.Run("fs.read", 100), span_ms=500)
    updates.until(lambda: updates.count("fs.read") == 100 and updates.count("db.query") == 45)

    assert updates.count("db.query", "host/app") == 40
    assert updates.count("db.query", "host/app", MARKUP) == 30
    rows = updates.rows["db.query", "host/app"]
    assert sum(count * mean for _, count, mean, _ in rows) / 40 == pytest.approx(0.45, abs=0.001)
    assert max(peak for *_, peak in rows) == 0.9
    assert updates.labels["db.query", "host/app"] == [1, "gear", False, False]
    assert len({bin for bin, *_ in updates.rows["fs.read",]}) in (5, 6)

    kept = site.fetch(f"/recording?from=0&to={updates.now()}", "kept.ear")
    times = [float(line.split(",")[0]) for line in run("earshot", "export", kept).stdout.splitlines()
             if "other/app" in line]
    assert int(times[0] * 10) == updates.rows["db.query", "other/app"][0][0]


def test_a_crowd_keeps_its_total_and_the_busiest_get_lanes(site):
    updates = Updates(site.look)
    for number in range(1500):
        site.send(wire.Run("job.done", 2), source=f"host-{number}/app")
        if number % 100 == 99:
            site.settle()
    updates.until(lambda: updates.count("job.done") == 3000)
    assert updates.latest["partial"] == [False, True, False]

    def send_latecomers():
        site.send(wire.Run("job.done", 1000), source="busy/app")
        site.send(wire.Run("job.failed", 1), source="host-1499/app")

    updates.until(lambda: updates.count("job.done", "busy/app") and updates.count("job.failed", "host-1499/app"),
                  send_latecomers)
    updates.until(lambda: sum(len(name) == 2 for name in updates.labels) == 512)
    updates.until(lambda: updates.count("job.done") + updates.count("job.failed") == site.n_sent)


def test_an_incident_is_sent_as_it_opens_and_explained_as_what_does(site):
    updates = Updates(site.look)

    def work(*runs):
        return lambda: site.send(wire.Run("job.done", 50), *runs)

    updates.until(lambda: updates.latest["bin"] > 40, work())
    updates.until(lambda: updates.latest.get("incidents"), work(wire.Run("db.error", 50, note=MARKUP)))
    cause = updates.latest["incidents"][0]["causes"][0]
    assert (cause["type"], cause["change"], cause["note"]) == ("db.error", "started", MARKUP) and cause["summary"]

    def gist(answer):
        return [(each["start"], each["time"][:19], each["causes"][0]["type"]) for each in answer["incidents"][:1]]

    told = json.loads(run("earshot", "what", "--osc", site.server.osc, "--since", "10s", "--json").stdout)
    explained = json.loads(site.look.ask("/what?since=10").body)
    assert gist(explained) == gist(told) != [] and explained.keys() == told.keys()


def test_orders_do_what_osc_does_and_every_page_sees_both(site):
    updates = Updates(site.look)
    site.send(wire.Run("db.query", 1), source="a b*/app")
    cog = ("db.query", "a b*/app")
    updates.until(lambda: cog in updates.labels)

    assert site.order("/mix/mute", *cog) == (200, "mute on: db.query@a?b[*]/app")
    assert site.order("/mix/solo", "db.query", "") == (200, "solo on: db.query")
    assert site.order("/mix/remap", *cog, "bell")[0] == 200
    assert site.order("/mix/channel", "bell", "db", "-7.5") == (200, "bell at -7.5 dB")
    assert site.order("/preset/save", "night") == (200, "saved as night")
    updates.until(lambda: updates.latest["presets"]["current"] == "night")
    updates.until(lambda: updates.labels[cog][1:] == ["bell", True, True])
    assert updates.channel("bell")["db"] == -7.5 and {"night", "default"} <= set(updates.latest["presets"]["known"])
    assert "db.query@a?b[*]/app = bell" in Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets/night.ini").read_text()

    assert site.order("/mix/restore")[0] == 200
    updates.until(lambda: updates.labels[cog][1:] == ["bell", False, False])
    assert site.order("/preset/load", "default") == (200, "loaded default")
    updates.until(lambda: updates.labels[cog][1] == "gear")
    site.server.ctl("mute", "rain")
    updates.until(lambda: updates.channel("rain")["mute"])


def test_what_cannot_be_done_is_refused_with_its_cause(site):
    updates = Updates(site.look)
    for path, *fields in [("/mix/mute", "a", ""), ("/mix/channel", "", "mute", "1"), ("/preset/save", "x")]:
        assert site.order(path, *fields, link=site.look)[0] == 403
    for path, fields, cause in [
        ("/mix/remap", ("a", "", "bel"), '"bel"'),
        ("/mix/channel", ("*", "mute", "1"), '"*"'),
        ("/mix/channel", ("", "db", "99"), "24 dB"),
        ("/preset/load", ("absent",), '"absent"'),
        ("/preset/save", ("../x",), "name"),
        ("/mix/mute", ("a",), "2 fields"),
    ]:
        status, text = site.order(path, *fields)
        assert status in (400, 404) and cause in text
    for path, status, cause in [("/mix/restore", 405, "POST"), ("/replay?from=0&to=31", 400, "30 s"),
                                ("/lanes?from=900&to=901", 400, "remembers only"), ("/audition?effect=x", 404, '"x"')]:
        response = site.full.ask(path)
        assert response.status == status and cause in response.body.decode()
    updates.now()
    assert not any(each["mute"] for each in updates.latest["channels"])


def test_the_past_comes_back_exactly_and_with_the_mix_that_it_had(site):
    updates = Updates(site.look)
    marks = []
    for type in ["fs.before", "fs.heard", "fs.muted", "fs.after"]:
        if type == "fs.muted":
            site.order("/mix/mute", type, "")
        marks.append(updates.now())
        site.send(wire.Run(type, 1, ticks=[(0, 0.5)]))
        updates.until(lambda: updates.count(type))
        updates.until(lambda: updates.latest["bin"] > marks[-1] * 10 + 6)
    site.order("/mix/restore")
    stretch = f"from={marks[1]}&to={marks[3]}"

    exported = run("earshot", "export", site.fetch(f"/recording?{stretch}", "kept.ear")).stdout
    assert [line.split(",")[1] for line in exported.splitlines()[1:]] == ["fs.heard", "fs.muted"]
    for path, has_sound in [("/report", True), ("/lanes", False)]:
        (take,) = report.index_of(site.fetch(f"{path}?{stretch}", "kept.html"))["takes"]
        assert {name for parent, name, count, *_ in take["lanes"] if parent < 0 and count} == {"fs.heard", "fs.muted"}
        assert 0 < take["to"] - take["from"] <= marks[3] - marks[1] and ("sound" in take) == has_sound

    def sounds_at(query):
        frames, _ = read_wav(site.fetch(query, "piece.wav"))
        return [int((marks[1] + at / RATE) * 10) for at in onsets(np.abs(frames).max(axis=1), 4800, 1e-3)]

    def bins_of(*types):
        return pytest.approx([updates.rows[type,][0][0] for type in types], abs=1)

    assert sounds_at(f"/replay?{stretch}") == bins_of("fs.heard")
    assert sounds_at(f"/replay?{stretch}&effect=wood") == bins_of("fs.heard", "fs.muted")
    assert sounds_at(f"/replay?{stretch}&effect=bell") == []
    assert sounds_at("/audition?effect=bell")


def test_jobs_are_bounded_and_end_with_their_browser(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    (tmp_path / "scratch").mkdir()
    site = Site(serve)
    pid = site.server.process.popen.pid
    site.send(wire.Run("job.done", 1000), span_ms=500)
    stretch = f"from=0&to={Updates(site.look).now()}"

    def ask():
        line = site.look.connect()
        line.sendall(f"GET {site.look.target('/report?' + stretch)} HTTP/1.1\r\nHost: localhost:{site.port}\r\n\r\n"
                     .encode())
        return line

    def children():
        """The fields of each after its name, as in proc(5)."""
        found = {}
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                for child in (task / "children").read_text().split():
                    found[int(child)] = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
        return found

    def hold_one():
        """Stops a report, so that it takes for ever."""
        lines.append(ask())
        while not select.select(lines[-1:], [], [], 0.001)[0]:
            for child, fields in children().items():
                if fields[0] == "T":
                    return fields
                with contextlib.suppress(OSError):
                    if b"\0report\0" in Path(f"/proc/{child}/cmdline").read_bytes():
                        os.kill(child, signal.SIGSTOP)

    lines = []
    assert int(wait_until(hold_one, "a report to be under way")[16]) >= 10
    lines += [ask() for _ in range(9)]
    (refused,) = select.select(lines[-9:], [], [], 30)[0]
    assert b" 503 " in refused.recv(100)
    assert site.look.ask(f"/replay?{stretch}").status == site.look.ask("/what?since=1").status == 200
    for line in lines:
        line.close()
    wait_until(lambda: not children() and not any((tmp_path / "scratch").iterdir()), "the jobs to be cancelled")
    assert site.look.ask(f"/lanes?{stretch}").status == 200


def open_live(browser, link):
    """Without the views, on a page of the server's that has nothing else."""
    Path("supply.html").write_text("@script live/live.js\n")
    script = run("awk", "-f", "../bundle.awk", Path("supply.html").resolve(), cwd=PAGE).stdout
    browser.open(f"http://earshot.test:{link.port}/link?token={link.token}")
    browser.value(f"""(() => {{ "use strict"; {script}
        const live = openLive();
        const take = live.take;
        const lane = (...names) => names.reduce(
            (above, name) => above?.children.find(one => one[one.level] == name), {{children: take.types}});
        const counts = (type, from = take.from, to = take.to, n = 500) => [...take.bins(lane(type), from, to, n).count];
        const total = (...query) => lane(query[0]) && Math.round(counts(...query).reduce((a, b) => a + b));
        Object.assign(window, {{live, take, lane, counts, total}});
    }})()""")
    browser.wait_for("take.to > 0")
    wait_in_take(browser, 0.3)


def wait_in_take(browser, seconds):
    browser.wait_for(f"take.to >= {browser.value('take.to') + seconds}")
    return browser.value("take.to")


def test_the_take_is_one_timeline_of_what_was_fetched_and_what_is_heard(browser, site):
    site.send(wire.Run("db.query", 70, 0.3, 0.3, unit="duration", detail=MARKUP))
    site.send(packed=stacks.pack([stacks.Sample(["main", "serve"], 0, 100)]))
    site.settle()
    open_live(browser, site.look)
    browser.wait_for("!!lane('db.query')")
    site.send(wire.Run("db.query", 30, 0.8, 0.8, unit="duration"))
    browser.wait_for("total('db.query') == 100 && lane('db.query').count == 100")
    assert browser.value(f"lane('db.query', 'host/app', {json.dumps(MARKUP)}).count") == 70
    assert browser.value("(({unit, effect}) => [unit, effect])(lane('db.query'))") == ["duration", "gear"]
    assert browser.value("take.clock(take.to) / 1000") == pytest.approx(time.time() + time.localtime().tm_gmtoff, abs=5)

    now = wait_in_take(browser, 0.2)
    spread = browser.value(f"take.spread(lane('db.query'), 0, {now}).then(spread => [...spread.count])")
    assert (round(sum(spread[:50])), round(sum(spread[50:]))) == (70, 30)
    assert '"serve"' in browser.value(f"take.flame(0, {now}).then(JSON.stringify)")

    peak = browser.value("""(({from, step, peak}) => from + step * peak.findIndex(one => one > 0.7))
        (take.bins(lane('db.query'), 0, take.to, 10 * take.to))""")
    zoomed = f"lane('db.query'), {peak - 0.05}, {peak + 0.15}, 200"
    browser.wait_for(f"take.bins({zoomed}).step < 0.01")
    assert browser.value(f"take.bins({zoomed}).count.reduce((a, b) => a + b)") == pytest.approx(30)

    browser.value(f"live.save('recording', {peak - 0.1}, {now})")
    exported = run("earshot", "export", browser.downloaded("earshot-*.ear")).stdout
    assert exported.count("db.query") == 1 and MARKUP[:9] not in exported


def test_time_without_a_connection_is_unknown_until_fetched_and_a_restart_starts_afresh(serve, browser):
    site = Site(serve, "--web-tokens", "tokens")
    open_live(browser, site.look)
    site.send(wire.Run("job.done", 10))
    browser.wait_for("lane('job.done') && total('job.done') == 10")

    # The page loses its frames for a while, as it does with its line.
    browser.value("window.deliver = live.connection.onMessage; live.connection.onMessage = () => {}; 0")
    before = browser.value("take.to")
    other = Updates(site.look)
    site.send(wire.Run("job.done", 5))
    other.until(lambda: other.count("job.done") == 5)
    other.now()
    browser.value(f"""window.seen = []; live.connection.onMessage = deliver;
        take.onChange = () => take.to > {before} && seen.push(String(total('job.done'))); 0""")
    browser.wait_for(f"take.to > {before} && total('job.done') == 15")
    assert browser.value("[...new Set(seen)]") == ["NaN", "15"]

    # With more holes in one view than it keeps stretches, the page must still come to rest.
    browser.value("""window.nFetches = 0; window.nLost = 0;
        const {request} = live.connection;
        live.connection.request = (path, init) => (nFetches += path.startsWith("lanes"), request(path, init));
        live.connection.onMessage = message => nLost && message.kind == "frame" ? nLost-- : deliver(message);
        take.onChange = () => total("job.done"); 0""")
    for _ in range(5):
        n_fetches = browser.value("nLost = 1; nFetches")
        browser.wait_for(f"nFetches > {n_fetches} && total('job.done') == 15")
    n_fetches = browser.value("nFetches")
    wait_in_take(browser, 0.6)
    assert browser.value("nFetches") == n_fetches

    browser.value("take.onChange = () => {}; 0")
    site.server.process.stop()
    site = Site(serve, "--web-tokens", "tokens", "--memory", 0, port=site.port)
    browser.wait_for("!take.player && take.to > take.from")
    site.send(wire.Run("job.new", 3))
    browser.wait_for("take.types.map(one => one.type + one.count).join() == 'job.new3'")
    browser.errors.clear()


def test_the_mix_follows_orders_and_a_dragged_fader_ends_where_it_was_left(site, browser):
    open_live(browser, site.full)
    site.send(wire.Run("db.query", 2000), source="odd\udcff\0/app", span_ms=2000)
    browser.wait_for("live.mix.master.level > 0 && lane('db.query')?.children.length")
    browser.value("window.cog = lane('db.query').children[0]; window.mix = live.mix; 0")
    assert browser.value("mix.toggle(cog, 'mute')").startswith("mute on")
    browser.wait_for("mix.isMuted(cog) && !mix.isMuted(cog.parent) && !mix.isSoloed(cog)")
    assert browser.value("mix.toggle(cog, 'mute')").startswith("mute off")
    browser.value("mix.remap(cog.parent, 'rain')")
    browser.wait_for("cog.effect == 'rain' && cog.parent.effect == 'rain' && !mix.isMuted(cog)")
    browser.value("Promise.all([-1, -2, -3, -Infinity].map(db => mix.setChannel(mix.master, 'db', db)))")
    browser.wait_for("mix.master.db == -Infinity")
    assert '"absent"' in browser.value("mix.loadPreset('absent').catch(error => error.message)")
    browser.errors.clear()


def on_click(browser, speakers, action):
    browser.value(f"window.done = false; onclick = () => {{ {action}.then(() => done = true) }}; 0")
    mark = speakers.mark()
    browser.click("body")
    return mark


def test_the_player_replays_a_range_and_stops_at_its_end(browser, site, spawn):
    open_live(browser, site.look)
    speakers = web.Speakers(spawn, browser)
    start = browser.value("take.to")
    site.send(wire.Run("test.tick", 3, ticks=[(0, 0.5), (300_000_000, 0.5), (800_000_000, 0.5)]), span_ms=801)
    browser.wait_for("total('test.tick') == 3")
    end = wait_in_take(browser, 0.2)

    def replay():
        browser.value(f"take.player.seek({start})")
        mark = on_click(browser, speakers, f"take.player.play({end})")
        browser.wait_for(f"done && !take.player.isPlaying && take.player.time == {end}")
        heard = onsets(np.abs(speakers.wait(mark, (speakers.mark() - mark) / 100 + 0.3)).max(axis=1), 4800, 1e-3)
        return list(np.diff(heard) / RATE)

    # A busy machine can make the browser's sound server drop a click, so it gets three takes.
    assert any(replay() == pytest.approx([0.3, 0.5], abs=0.08) for _ in range(3))


def test_a_page_that_may_only_look_hears_an_effect_that_has_been_silent(each_browser, site, spawn):
    open_live(each_browser, site.look)
    speakers = web.Speakers(spawn, each_browser)
    each_browser.value("window.stopping = new AbortController(); 0")
    hear = "take.sounds.find(one => one.effect == 'bell').hear(stopping.signal)"
    speakers.wait_for_sound(on_click(each_browser, speakers, hear))
    each_browser.value("stopping.abort()")
    each_browser.wait_for("done")


def test_a_page_left_open_keeps_one_hour_and_forgets_lanes_that_are_gone(serve, browser):
    open_live(browser, Site(serve, "--memory", 0).look)
    # Three hours of frames, five seconds at a time: a steady type, whose one source is new every ten seconds.
    figures = browser.value("""(() => {
        const deliver = live.connection.onMessage;
        live.connection.onMessage = () => {};
        let most = 0;
        for (let n = 0; n <= 2160; n++) {
            const id = 2 + (n >> 1), isNew = n % 2 == 0, label = (...names) => [...names, 0, "gear", false, false];
            const rows = [...Array(50).keys()].flatMap(i => [1, i - 50, 3, 5000, 5000]);
            deliver({kind: "frame", number: n, bin: 50 * n, clock: 0, partial: [false, false, false], meters: [],
                     key: n ? undefined : {server: "other", whole: 0, host: "wall"},
                     labels: [...n ? [] : [label(1, 0, "job")], ...isNew ? [label(id, 1, `pod-${id}`)] : []],
                     gone: isNew ? [id - 1 - !n] : [], rows: [...rows, id, -1, 1, 5000, 5000]});
            most = Math.max(most, take.lanes.all.size);
        }
        const rates = [60, 600, 3600].map(span => {
            const {count, step} = take.bins(lane("job"), take.to - span, take.to, 1000);
            return [...new Set([...count].slice(1, -1).map(one => Math.round(one / step)))];
        });
        return {most, rates, span: take.to - take.from, count: lane("job").count};
    })()""")
    assert figures["rates"] == [[30]] * 3 and figures["span"] == 3600
    assert 360 <= figures["most"] < 400 and figures["count"] == pytest.approx(30 * 3600, rel=0.01)
