"""Steady tones in key and apart, the spread of the spectrum, and width, judged from rendered audio."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from harness.audio import RATE, read_wav, spectrum_db
from harness.processes import run

JUST = [1, 16 / 15, 9 / 8, 6 / 5, 5 / 4, 4 / 3, 45 / 32, 3 / 2, 8 / 5, 5 / 3, 9 / 5, 15 / 8]
PENTATONIC = [0, 2, 4, 7, 9]
# Each with its root and its notes.
KEYS = {
    "": (0, PENTATONIC),
    "root = F#\nscale = minor": (6, [0, 2, 3, 5, 7, 8, 10]),
    "root = A\nscale = 0 5 7": (9, [0, 5, 7]),
}
SERVICE = {"net.send": 400, "db.query": 400, "fs.write": 200}


def stream(type, rate, start=0, end=3, quality=0.2):
    rng = np.random.default_rng([rate, *type.encode()])
    return [(t, type, quality) for t in rng.uniform(start, end, int(rate * (end - start)))]


def render(events, preset, end=3):
    """preset is a name, or a file's text. Each effect's stem is left in stems/."""
    Path("in.csv").write_text("time,type,quality\n" + "".join(f"{t:.6f},{k},{q}\n" for t, k, q in sorted(events)))
    if "\n" in preset:
        Path("mine.ini").write_text(preset)
        preset = "./mine.ini"
    run("earshot", "render", "in.csv", "-o", "out.wav", "--preset", preset, "--to", end, "--stems", "stems")
    return read_wav("out.wav")[0]


def tuned(effect, key="", more=""):
    return f"[master]\ntuned = yes\n{key}\n{more}\n[map]\n* = {effect}\n"


def stem(effect):
    return read_wav(f"stems/{effect}.wav")[0]


def pitch(audio, start, end):
    """Of the strongest partial, in semitones from middle C."""
    hz, db = spectrum_db(audio[int(start * RATE) : int(end * RATE)].sum(axis=1))
    at = db.argmax()
    below, top, above = db[at - 1 : at + 2]
    return 12 * np.log2((hz[at] + hz[1] * (below - above) / (2 * (below - 2 * top + above))) / 261.6256)


def cents_off(semitones, root, notes):
    return min(abs((semitones - root - 12 * np.log2(JUST[note]) + 6) % 12 - 6) for note in notes) * 100


@pytest.mark.parametrize("key", KEYS)
def test_every_steady_tone_is_in_key(key):
    # Wind's tone is a narrow band of noise, so its peak strays.
    limits = {"geiger": 2, "whistle": 2, "bagpipes": 2, "gear": 2, "wood": 2, "bell": 2, "wind": 40}
    rules = "".join(f"{effect}.tick = {effect}\n" for effect in limits)
    render([event for effect in limits for event in stream(f"{effect}.tick", 5000)], tuned("none", key) + rules)
    off = {effect: cents_off(pitch(stem(effect), 2, 3), *KEYS[key]) for effect in limits}
    assert {effect: cents for effect, cents in off.items() if cents > limits[effect]} == {}


@pytest.mark.parametrize("rate", [150, 210, 300, 420])
def test_a_random_stream_holds_one_note(rate):
    audio = render(stream("a", rate, end=12), tuned("whistle"), 12)
    assert np.ptp([pitch(audio, at, at + 0.25) for at in np.arange(3, 11.8, 0.25)]) < 0.1


def test_each_doubling_is_a_higher_note_at_once():
    events = [event for n in range(6) for event in stream("a", 250 << n, 1.5 * n, 1.5 * n + 1.5)]
    audio = render(events, tuned("whistle"), 9)
    before, after = ([pitch(audio, 1.5 * n + at, 1.5 * n + at + 0.2) for n in range(1, 6)] for at in (-0.2, 0.4))
    assert min(np.subtract(after, before)) > 1.7
    assert max(cents_off(note, 0, PENTATONIC) for note in after) < 5


def test_an_even_stream_keeps_its_true_note():
    audio = render([(i / 415.3, "a", 0.5) for i in range(1245)], tuned("gear"))
    assert pitch(audio, 2, 3) == pytest.approx(8, abs=0.02)


@pytest.mark.parametrize("key", ["", "scale = major", "scale = chromatic"])
def test_tones_that_would_beat_move_apart(key):
    """Three effects are tuned so that their tones would lie within a semitone."""
    effects = "".join(f"[effect w{n}]\nkind = whistle\npitch = {500 + 14 * n}\n" for n in range(3))
    events = [event for n in range(3) for event in stream(f"w{n}", 1000)]
    places = "".join(f"w{n} = w{n} pitch={-note_of(f'w{n}', key)}\n" for n in range(3))
    render(events, tuned("none", key, effects) + places)
    intervals = [abs(a - b) for a, b in combinations([pitch(stem(f"w{n}"), 2, 3) for n in range(3)], 2)]
    assert all(interval < 0.001 or interval > 2.7 for interval in intervals) and max(intervals) > 2.7


def note_of(type, key):
    """The semitones that its name gives a type."""
    return round(pitch(render([(0, type, 0.2)], tuned("whistle", key), 0.3), 0, 0.2)) - 12


def test_a_crowd_with_no_room_is_in_unison_and_does_not_beat():
    events = [event for n in range(16) for event in stream(f"type{n}", 1000 + 50 * n, end=4)]
    audio = render(events, tuned("gear", more="[effect gear]\nbrightness = 0"), 4)[2 * RATE :].sum(axis=1)
    hz, db = spectrum_db(audio)
    peaks = hz[1:-1][(db[1:-1] > -12) & (db[1:-1] > db[:-2]) & (db[1:-1] > db[2:])]
    assert len(peaks) >= 4 and min(12 * np.diff(np.log2(peaks))) > 2.7


def test_a_service_reaches_from_the_bass_to_the_treble():
    events = [event for type, rate in SERVICE.items() for event in stream(type, rate, quality=0.4)]
    audio = render(events, "default")[RATE:]
    power = (np.abs(np.fft.rfft(audio, axis=0)) ** 2).sum(axis=1)
    bass, middle, treble = np.histogram(np.fft.rfftfreq(len(audio), 1 / RATE), [0, 200, 2000, RATE], weights=power)[0]
    assert min(bass, treble) > 0.1 * power.sum() and middle < 0.7 * power.sum()


def test_width_scatters_a_stem_and_keeps_its_level_and_side():
    events = stream("a", 500)
    point, wide, hard = (
        render(events, f"[effect rain]\npan = {pan}\nwidth = {width}\n[map]\n* = rain")
        for pan, width in ((0.7, 0), (0.7, 1), (1, 1))
    )
    assert np.corrcoef(point.T)[0, 1] > 0.9999 and np.corrcoef(wide.T)[0, 1] < 0.9
    assert np.sum(wide**2) == pytest.approx(np.sum(point**2), rel=0.02)
    assert np.sum(wide[:, 1] ** 2) > 2 * np.sum(wide[:, 0] ** 2)
    assert not hard[:, 0].any()
