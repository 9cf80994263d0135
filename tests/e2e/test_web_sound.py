"""What a browser plays from a live server, recorded from the browser's sound server."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest

from harness import pacing, web, wire
from harness.audio import RATE
from harness.waiting import wait_until

PLAYOUT = Path(__file__).parents[2] / "src/web/page/live/playout.js"
TAKES = 5
# Feeds the playout a tone in a context that renders afterwards. arrive(number) is a packet's time of arrival.
SIMULATION = """async (seconds, arrive, pitch) => {
    const context = new OfflineAudioContext(1, seconds * 48000, 48000);
    let now = 0;
    Object.defineProperty(context, "currentTime", {get: () => now});
    const performance = {now: () => 1000 * now};
    const starts = [];
    class AudioBufferSourceNode extends window.AudioBufferSourceNode {
        start(when) { starts.push(when - now); super.start(when); }
        stop() { super.stop(now); }
    }
    %s
    const play = createPlayout(context, context.destination);
    const ages = [];
    for (let number = 0; (now = arrive(number)) < seconds; number++) {
        const packet = new ArrayBuffer(16 + 4 * 1200);
        new Float64Array(packet, 0, 2).set([number, number / 40]);
        const samples = new Int16Array(packet, 16);
        for (let i = 0; i < 2400; i++)
            samples[i] = Math.round(16384 * Math.sin(2 * Math.PI * pitch * (1200 * number + (i >> 1)) / 48000));
        if (play(packet)) ages.push(now + starts.at(-1) - number / 40);
    }
    const out = (await context.startRendering()).getChannelData(0);
    let bend = 0;
    for (let i = 24000; i < out.length - 1; i++) bend = Math.max(bend, Math.abs(out[i - 1] - 2 * out[i] + out[i + 1]));
    return {bend, lead: starts.at(-1), ages, peak: out.slice(-4800).reduce((a, b) => Math.max(a, b))};
}"""


def simulate(browser, seconds, arrive):
    source = re.sub(r"^export ", "", PLAYOUT.read_text(), flags=re.M)
    return browser.value(f"({SIMULATION % source})({seconds}, {arrive}, 441)")


def difference_db(played, recorded):
    """Of the recording from its best match in what was played."""
    size = 1 << (len(played) + len(recorded)).bit_length()
    likeness = np.fft.irfft(np.fft.rfft(played[:, 0], size) * np.fft.rfft(recorded[:, 0], size).conj())
    energy = np.cumsum(np.r_[0, played[:, 0].astype(float) ** 2])
    energy = energy[len(recorded):] - energy[: -len(recorded)]
    start = (energy - 2 * likeness[: len(energy)]).argmin()
    return 10 * np.log10(np.sum((played[start : start + len(recorded)] - recorded) ** 2) / np.sum(recorded**2) + 1e-20)


def test_a_hidden_tab_under_another_name_plays_what_jack_does(each_browser, jackd, serve, spawn):
    server = serve("--web", 0, "--web-host", "earshot.test", "--map", "tone=whistle", "--map", "knock=wood")
    speakers = web.Speakers(spawn, each_browser)
    web.listen(each_browser, web.wait_for_links(server.process)[1].url("earshot.test"))
    assert not each_browser.value("isSecureContext")
    each_browser.hide()
    differences = []
    # A take is made again if the machine was too busy for the browser. In silence it makes up for that at once.
    while len(differences) < TAKES and min(differences, default=0) > -60:
        wait_until(lambda: not speakers.wait(speakers.mark(), 0.75).any(), "silence")
        mark = speakers.mark()
        with pacing.ticking(server.port, "tone", [2_000_000]):
            speakers.wait_for_sound(mark)
            knock = wire.Batch([wire.Run("knock", 1, ticks=[(0, 0.9)])], sender=10 + len(differences))
            recorded = jackd.record(["earshot:out_L", "earshot:out_R"], 1, lambda: server.send(knock))[: RATE // 2]
            speakers.wait(speakers.mark(), 0.1)
        assert not len(web.gaps(recorded)) and not np.allclose(*recorded.T, atol=0.01)
        differences.append(difference_db(speakers.since(mark), recorded))
    print(differences)
    assert min(differences) <= -60


def test_it_says_when_the_line_is_dead_and_comes_back_by_itself(browser, serve, spawn):
    flags = ("--web", web.free_tcp_port(), "--web-tokens", "tokens", "--map", "*=geiger")
    server = serve(*flags)
    speakers = web.Speakers(spawn, browser)

    def is_heard(server):
        mark = speakers.mark()
        with pacing.ticking(server.port, "click", [20_000_000]):
            return speakers.wait_for_sound(mark)

    web.listen(browser, web.wait_for_links(server.process)[0].url())
    browser.hide()
    server.process.popen.send_signal(signal.SIGSTOP)
    web.wait_for_state(browser, "lost")
    server.process.stop(signal.SIGKILL)
    server = serve(*flags)
    web.wait_for_state(browser, "connected")
    assert is_heard(server)
    server.process.stop()
    Path("tokens").unlink()
    serve(*flags)
    web.wait_for_state(browser, "refused")


@pytest.mark.parametrize("drift", [-0.0003, 0.0003])
def test_it_follows_a_drifting_clock_without_a_click(browser, drift):
    # The first packet is off too, so that there are 70 ms to make up from the start.
    offset = 0.07 * np.sign(drift)
    played = simulate(browser, 20, f"n => n / 40 * (1 + {drift}) + 0.05 + (n ? {offset} : 0) + n % 3 / 1000")
    assert played["peak"] == pytest.approx(0.5, abs=0.001)
    # Leaving out a frame at a crest bends the wave up to three times as much, and on a slope 17 times.
    assert played["bend"] < 3 * 0.5 * (2 * np.pi * 441 / RATE) ** 2
    assert abs(played["lead"] - 0.11) < 0.066


def test_it_plays_no_backlog_after_a_stall(browser):
    played = simulate(browser, 6, "n => n < 40 ? n / 40 : Math.max(n / 40, 4 + n / 1e5)")
    assert played["peak"] == pytest.approx(0.5, abs=0.001)
    assert len(played["ages"]) < 6 * 40 - 80 and max(played["ages"]) < 1 and played["ages"][-1] < 0.45
