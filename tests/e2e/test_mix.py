"""Tuning, a rule's keys, habituation and the installed presets, judged from rendered audio."""

from pathlib import Path

import numpy as np
import pytest
from harness.audio import RATE, onsets, read_wav, spectrum_db
from harness.processes import run

PRESETS = ("default", "calm", "gearbox", "web", "classic")


def render(events, preset, *flags):
    """preset is a name, or a file's text."""
    Path("in.csv").write_text("time,type,quality\n" + "".join(f"{t:.6f},{type},{q}\n" for t, type, q in events))
    if "\n" in preset:
        Path("mine.ini").write_text(preset)
        preset = "./mine.ini"
    run("earshot", "render", "in.csv", "-o", "out.wav", "--preset", preset, *flags)
    return read_wav("out.wav")[0]


def poisson(rate, start, end, type="test.tick", quality=0.5):
    rng = np.random.default_rng(int(rate))
    return [(t, type, quality) for t in np.sort(rng.uniform(start, end, int(rate * (end - start))))]


def level_db(audio, start=0.0, end=None):
    return 10 * np.log10(np.mean(audio[int(start * RATE) : end and int(end * RATE)] ** 2))


def note(type, master="", keys=""):
    """In semitones from the C of the whistle."""
    preset = f"[master]\n{master}\n[effect whistle]\ntrill = 0\nair = 0\ndecay = 0.2\n[map]\n* = whistle {keys}"
    hz, db = spectrum_db(render([(0.1, type, 0.3)], preset, "--to", 0.8)[:, 0])
    return 12 * np.log2(hz[db.argmax()] / 523.25)


def test_a_type_has_its_note_in_the_masters_key():
    assert [note("test.tick"), note("fs.write"), note("net.tx")] == pytest.approx([0, 4, 7], abs=0.25)
    assert note("fs.write", "scale = Minor-Pentatonic") == pytest.approx(5, abs=0.25)
    assert note("fs.write", "root = Eb") == pytest.approx(7, abs=0.25)
    assert note("fs.write", keys="pitch=-12") == pytest.approx(-8, abs=0.25)


def test_a_rule_sets_level_and_ratio():
    events = [(i / 100, "a", 0.5) for i in range(200)]
    whole, quieter = (render(events, f"[map]\n* = geiger db={db}") for db in (0, -12))
    assert level_db(whole) - level_db(quieter) == pytest.approx(12, abs=0.05)
    geared = render(events, "[map]\n* = geiger ratio=25")
    assert onsets(geared[:, 0]) == pytest.approx(np.arange(8) * RATE / 4, abs=2)


@pytest.mark.parametrize("rate, quality", [(2000, 0.5), (500, 0.5), (1000, 0.7)])
def test_a_steady_cog_sinks_and_a_change_brings_it_back(rate, quality):
    events = poisson(1000, 0, 66) + poisson(rate, 66, 67, quality=quality)
    plain, sunk = (render(events, f"[master]\nhabituate = {db}") for db in (0, 15))
    depths = [level_db(plain, at, at + 0.05) - level_db(sunk, at, at + 0.05) for at in (2, 32.5, 61, 65.9, 66.25)]
    assert depths == pytest.approx([0, 7.5, 15, 15, 0], abs=0.5)


def test_an_excerpt_has_sunk_as_far_as_the_whole():
    events = poisson(100, 0, 82)
    plain, sunk = (render(events, f"[master]\nhabituate = {db}", "--from", 80) for db in (0, 15))
    assert level_db(plain, 0, 1) - level_db(sunk, 0, 1) == pytest.approx(15, abs=0.5)


def test_default_does_not_habituate_and_calm_does():
    events = poisson(300, 0, 65)
    sinking = {}
    for preset in ("default", "calm"):
        audio = render(events, preset)
        sinking[preset] = level_db(audio, 1, 5) - level_db(audio, 61, 65)
    assert sinking == pytest.approx({"default": 0, "calm": 18}, abs=1)


def test_each_family_has_its_own_effect_and_place():
    families = {"fs.read": "wood", "net.rx": "rain", "mem.alloc": "wind", "cpu.busy": "bagpipes"}
    families |= {"lock.wait": "gear", "actor.message": "whistle", "log.error": "bell"}
    places = []
    for type, effect in families.items():
        render(poisson(20, 0, 0.5, type), "default", "--stems", "stems", "--to", 0.6)
        stems = {path.stem: read_wav(path)[0] for path in Path("stems").iterdir()}
        assert {name for name, stem in stems.items() if stem.any()} == {effect, "room"}
        assert -26 < level_db(stems["room"]) - level_db(stems[effect]) < -10
        places.append(level_db(stems[effect][:, 1]) - level_db(stems[effect][:, 0]))
    assert np.diff(sorted(places)).min() > 1


@pytest.mark.parametrize("preset", PRESETS)
def test_an_error_cuts_through_every_preset(preset):
    busy = {"fs.read": 3000, "net.rx": 8000, "cpu.busy": 1000, "mem.fault": 5000, "http.2xx": 500, "db.query": 300}
    bed = [event for type, rate in busy.items() for event in poisson(rate, 0, 1.5, type, 0.4)]
    plain, alarmed = (render(bed + more, preset, "--to", 1.5) for more in ([], [(1.0, "log.error", 0.8)]))

    def spectrum(audio):
        power = np.abs(np.fft.rfft(audio[RATE : RATE + 4800].mean(axis=1) * np.hanning(4800))) ** 2
        return np.convolve(power, np.ones(15), "same")[20:800]

    assert 10 * np.log10((spectrum(alarmed) / spectrum(plain)).max()) > 10
    assert np.abs(plain).max() < 0.8, "the bed alone must not need the limiter"
