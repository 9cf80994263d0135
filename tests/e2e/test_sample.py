"""The sample kind: a user's own sound file, in render and live."""

import os
from pathlib import Path

import numpy as np
import pytest
from harness import wire
from harness.audio import RATE, read_wav, spectrum_db
from harness.processes import run
from harness.soundfile import write_sound

PRESET = "[effect mine]\nkind = sample\nfile = {}\ntracking = 0\n[map]\n* = mine\n"


def chord(rate, seconds=0.5):
    time = np.arange(round(seconds * rate)) / rate
    return 0.3 * sum(np.sin(2 * np.pi * hz * time) / n for n, hz in enumerate((700, 1130, 2900), 1)) * np.exp(-4 * time)


def render(file, times=(0,), *flags, quality=1, **options):
    Path("kit").mkdir(exist_ok=True)
    Path("kit/mine.ini").write_text(PRESET.format(file))
    Path("in.csv").write_text("time,type,quality\n" + "".join(f"{time:.7f},tick,{quality}\n" for time in times))
    return run("earshot", "render", "in.csv", "-o", "out.wav", "--preset", "kit/mine.ini", *flags, **options)


def sound(*arguments, **options):
    render(*arguments, **options)
    return read_wav("out.wav")[0][:, 0]


@pytest.fixture(autouse=True)
def kit(isolated):
    Path("kit").mkdir()


def likeness(audio, original):
    """The correlation at the best alignment to a quarter of a frame: 1 for the same wave at any level."""
    size = 2 * max(len(audio), len(original))
    products = 4 * np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(original, size).conj(), 4 * size)
    return products.max() / np.linalg.norm(audio) / np.linalg.norm(original)


def strongest_hz(audio, rate=RATE):
    hz, db = spectrum_db(audio, rate)
    return hz[db.argmax()]


@pytest.mark.parametrize(
    "name, file_rate, gains, rate",
    [
        ("a.wav", 8000, [1], 48000),
        ("a.flac", 44100, [1, 0.5], 96000),
        ("a.aiff", 192000, [0, 0, 1, 0, 0, 0], 44100),
        ("a.ogg", 22050, [1, 1], 192000),
        ("a.float.wav", 48000, [1000, -1000], 48000),
    ],
)
def test_a_lone_event_plays_the_file_as_it_is(name, file_rate, gains, rate):
    write_sound(f"kit/{name}", np.outer(chord(file_rate), gains), file_rate)
    audio = sound(name, [0], "--rate", rate)
    assert likeness(audio, chord(rate)) > 0.995
    assert 0.1 < np.abs(audio).max() < 0.3


def test_ten_seconds_play_to_the_end_through_a_silence():
    original = np.concatenate([chord(8000), np.zeros(9 * 8000), chord(8000)])
    write_sound("kit/long.wav", original, 8000)
    audio = sound("long.wav")
    assert 10 <= len(audio) / RATE < 10.3
    assert likeness(audio[9 * RATE :], chord(RATE)) > 0.995


def test_silence_and_offset_in_the_file_are_left_out():
    write_sound("kit/late.wav", 0.2 + np.concatenate([np.zeros(RATE), chord(RATE)]), RATE)
    audio = sound("late.wav")
    assert np.abs(audio[:48]).max() > 0.05 and abs(audio.mean()) < 1e-3


@pytest.mark.parametrize(
    "type, setting, pitch, semitones",
    [
        ("test.tick", "", 0, 0),
        ("test.tick", "", 7, 7),
        ("fs.write", "", 0, 4),
        ("fs.write", "tracking = 0", 0, 0),
        ("fs.write", "tracking = 0", 7, 7),
        ("fs.write", "tracking = 0.5", -7, -5),
    ],
)
def test_tracking_scales_the_note_of_the_type_but_not_the_pitch_of_the_rule(type, setting, pitch, semitones):
    write_sound("kit/a.wav", chord(RATE), RATE)
    Path("kit/mine.ini").write_text(PRESET.format("a.wav").replace("tracking = 0", setting))
    Path("in.csv").write_text(f"time,type,quality\n0,{type},1\n")
    run("earshot", "render", "in.csv", "-o", "out.wav", "--preset", "kit/mine.ini", "--map", f"*=mine pitch={pitch}")
    assert strongest_hz(read_wav("out.wav")[0][:, 0]) == pytest.approx(700 * 2 ** (semitones / 12), abs=3)


def test_low_quality_is_softer_and_darker():
    write_sound("kit/a.wav", chord(RATE), RATE)
    soft, hard = (sound("a.wav", quality=quality)[: RATE // 2] for quality in (0, 1))
    assert 0.01 < np.abs(soft).max() < np.abs(hard).max() / 4
    assert spectrum_db(soft)[1][2900 // 2] < spectrum_db(hard)[1][2900 // 2] - 10


def test_playing_it_higher_does_not_alias():
    time = np.arange(RATE) / RATE
    write_sound("kit/a.wav", 0.4 * (np.sin(2 * np.pi * 500 * time) + np.sin(2 * np.pi * 11000 * time)), RATE)
    hz, db = spectrum_db(sound("a.wav\nspeed = 4")[: RATE // 4])
    assert hz[db.argmax()] == 2000 and db[hz > 2500].max() < -70


@pytest.mark.parametrize("name", ["hiss", "click", "swell"])
def test_any_sound_becomes_a_texture_that_rises_and_shows_a_stall(name):
    random = np.random.default_rng(1)
    originals = {"hiss": random.uniform(-0.5, 0.5, RATE), "click": [0.9], "swell": chord(RATE, 2)[::-1]}
    write_sound("kit/a.wav", originals[name], RATE)
    slow, fast = (random.uniform(0, 1, per_s) for per_s in (5000, 20000))
    slow, fast = (sound("a.wav", times[(times < 0.8) | (times > 0.9)], quality=0.5) for times in (slow, fast))
    steady, stall = slice(RATE * 3 // 10, RATE * 8 // 10), slice(RATE * 8 // 10, RATE * 9 // 10)
    assert strongest_hz(fast[steady]) / strongest_hz(slow[steady]) == pytest.approx(2 ** (4 / 12), rel=0.03)
    assert 0.01 < slow[steady].std() < 0.1 and slow[stall].std() < slow[steady].std() / 10**0.5
    assert len(fast) < 1.5 * RATE


def test_paths_may_be_absolute_at_home_or_quoted():
    home = Path(os.environ["HOME"])
    write_sound(home / "kick #2.wav", chord(RATE), RATE)
    for path in (f'"{home}/kick #2.wav" ; mine', "'~/kick #2.wav'"):
        assert likeness(sound(path), chord(RATE)) > 0.995


def cut_short(path):
    write_sound(path, np.random.default_rng(1).uniform(-0.5, 0.5, 2 * RATE), RATE)
    os.truncate(path, path.stat().st_size // 2)


REFUSALS = {
    "missing.wav": (lambda path: None, "No such file"),
    "long.flac": (lambda path: write_sound(path, np.ones(80001) / 2, 8000), "the limit is 10 s"),
    "text.wav": (lambda path: path.write_text("not a sound\n" * 9), "cannot be read as WAV"),
    "nothing.wav": (Path.touch, "it is empty"),
    "header.wav": (lambda path: write_sound(path, [], RATE), "it is empty"),
    "silent.wav": (lambda path: write_sound(path, np.zeros(RATE), RATE), "only silence"),
    "offset.wav": (lambda path: write_sound(path, np.ones(RATE) / 2, RATE), "only silence"),
    "nan.float.wav": (lambda path: write_sound(path, [0.5, np.nan, 0.5], RATE), "not numbers"),
    "infinite.float.wav": (lambda path: write_sound(path, [0.5, np.inf], RATE), "infinite"),
    "slow.wav": (lambda path: write_sound(path, [0.5, -0.5], 10), "10 Hz cannot be converted"),
    "fifo": (os.mkfifo, "a pipe"),
    "folder": (Path.mkdir, "a directory"),
    **{f"cut.{format}": (cut_short, "cut short") for format in ("wav", "aiff", "flac", "ogg")},
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_bad_file_is_refused_by_name(name):
    make, cause = REFUSALS[name]
    make(Path("kit", name))
    message = render(name, status=1).stderr
    assert f"kit/mine.ini:3: kit/{name}: " in message and cause in message
    assert not Path("out.wav").exists()


def test_there_is_no_sample_without_a_file():
    def refusal(*flags, status):
        return run("earshot", "render", "in.csv", "-o", "out.wav", *flags, status=status).stderr

    Path("in.csv").write_text("time,type,quality\n0,tick,1\n")
    Path("a.ini").write_text("[master]\n[effect mine]\nkind = sample\n")
    assert 'a.ini:2: the effect "mine" needs "file = PATH"' in refusal("--preset", "a.ini", status=1)
    assert refusal("--map", "*=sample", status=2).endswith(
        '"file = PATH", or run "earshot ctl add NAME sample FILE", and use that name\n')

    write_sound("a.wav", chord(RATE), RATE)
    Path("a.ini").write_text("[effect sample]\nfile = gone.wav\nfile = a.wav\n[map]\n* = sample\n")
    assert not refusal("--preset", "a.ini", status=0)


def test_it_plays_live_on_its_own_ports(jackd, serve):
    write_sound("kit/a.flac", chord(44100, 0.2), 44100)
    Path("kit/mine.ini").write_text(PRESET.format("a.flac"))
    server = serve("--preset", "kit/mine.ini")
    senders = iter(range(1, 100))

    def send():
        source = next(senders)
        server.send(wire.Batch([wire.Run("tick", 1, 1, 1)], sender=source, source=f"host/{source}"))

    stem, master = jackd.record(["earshot:mine_L", "earshot:out_L"], 1, during=send).T
    assert likeness(stem, chord(RATE, 0.2)) > 0.99 and likeness(master, stem) > 0.999
