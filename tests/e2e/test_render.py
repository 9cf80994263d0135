"""earshot render: its flags, and its care for the files around it."""

import os
import random
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from harness.audio import RATE, onsets, read_wav, spectrum_db
from harness.processes import run

HEADER = "time,type,quality\n"


def ticks(times, type="test.tick"):
    return "".join(f"{time:.9f},{type},0.5\n" for time in times)


def render(csv, *flags, **options):
    Path("in.csv").write_text(csv)
    return run("earshot", "render", "in.csv", "-o", "out.wav", *flags, **options)


def sound(csv, *flags):
    render(csv, *flags)
    return read_wav("out.wav")[0]


def assert_starts_at(audio, seconds, rate=RATE):
    assert onsets(audio[:, 0], floor=1e-6) == pytest.approx(np.array(seconds) * rate, abs=2)


def test_events_sound_at_their_own_times_and_then_die_away():
    audio = sound(HEADER + ticks([0.25, 0.70001, 1.5]))
    assert audio.shape[1] == 2 and read_wav("out.wav")[1] == RATE
    assert_starts_at(audio, [0.25, 0.70001, 1.5])
    assert not audio[: RATE // 4 - 2].any()
    assert len(audio) < 5 * RATE and np.abs(audio[-16:]).max() < 1e-4


def test_440_events_a_second_are_a_440_hz_tone():
    rate = 44000  # Whole frames apart, so that rounding to a frame adds no lines of its own.
    audio = sound(HEADER + ticks(np.arange(880) / 440), "--rate", rate)
    hz, db = spectrum_db(audio[rate : 2 * rate, 0], rate)
    off_harmonic = np.abs((hz + 220) % 440 - 220) > 10
    assert db[440] > -30 and db[off_harmonic].max() < -40


def test_a_run_fills_its_span_however_long():
    audio = sound("time,type,quality,count,span\n1,fs.write,0.5,3000,6\n", "--to", "9")
    assert list(np.abs(audio).reshape(9, -1).max(axis=1) > 0.01)[:7] == [False] + [True] * 6
    assert not audio[8 * RATE :].any()


def test_the_same_events_give_the_same_bytes_however_they_are_saved():
    rows = [(i * 125, ["cpu.busy", "fs.read", "actor.message"][i % 3], i % 10) for i in range(8)]
    render("time,type,quality,count,span\n" + "".join(f"0.{ms:03},{t},0.{q},50,0.1\n" for ms, t, q in rows))
    clean = Path("out.wav").read_bytes()
    saved = "\ufeffNight run\r\n\r\nType;Host;Quality;TIME;Span;Count\r\n" + "".join(
        f"{t};x;0,{q};2024-05-31T14:00:00.{ms:03}Z;0,1;50\r\n" for ms, t, q in reversed(rows)
    )
    run("earshot", "render", "-", "-o", "again.wav", input=saved)
    assert Path("again.wav").read_bytes() == clean and read_wav("out.wav")[0].any()


def test_more_unsorted_rows_than_memory_holds_play_like_sorted_ones():
    rows = ticks(np.arange(60_000) / 50_000, type="long" * 60).splitlines(keepends=True)
    in_order = sound(HEADER + "".join(rows))
    random.Random(1).shuffle(rows)
    assert np.array_equal(sound(HEADER + "".join(rows)), in_order) and in_order.any()


def test_from_and_to_cut_exactly_and_open_on_the_sound_as_it_was():
    csv = HEADER + ticks(np.arange(100) / 50, type="cpu.busy")
    whole, cut = sound(csv), sound(csv, "--from", "1", "--to", "1.5")
    assert len(cut) == RATE // 2 and cut[:10].any()
    assert np.allclose(cut[:-480], whole[RATE : RATE * 3 // 2 - 480], atol=1e-4)


def test_to_pads_with_silence():
    audio = sound(HEADER, "--to", "0.5")
    assert len(audio) == RATE // 2 and not audio.any()


@pytest.mark.parametrize("speed", [0.5, 4])
def test_speed_scales_the_times_after_the_cut(speed):
    audio = sound(HEADER + ticks([101, 102]), "--from", "100", "--to", "103", "--speed", speed)
    assert len(audio) == 3 * RATE / speed
    assert_starts_at(audio, [1 / speed, 2 / speed])


def test_rate_keeps_the_times():
    audio = sound(HEADER + ticks([0.5]), "--rate", "44100", "--to", "1")
    assert read_wav("out.wav")[1] == len(audio) == 44100
    assert_starts_at(audio, [0.5], 44100)


def test_stems_follow_the_preset_then_the_maps_and_sum_to_the_master():
    Path("mine.ini").write_text("[effect slow]\nkind = geiger\n[map]\n* = slow\n")
    csv = "time,type,quality,source\n0.1,db.query,0.2,us-1\n0.5,db.query,0.2,eu-1\n"
    master = sound(csv, "--preset", "mine.ini", "--map", "db.*@eu-*=geiger", "--stems", "stems")
    stems = {path.stem: read_wav(path)[0] for path in Path("stems").iterdir()}
    assert_starts_at(stems["slow"], [0.1])
    assert_starts_at(stems["geiger"], [0.5])
    assert not stems["whistle"].any()
    assert np.allclose(sum(stems.values()), master, atol=1e-6)


def test_quality_out_of_range_is_clamped_with_one_warning():
    assert np.array_equal(sound(HEADER + "0,a,1\n0.1,a,0\n"), sound(HEADER + "0,a,7\n0.1,a,-1\n"))
    (warning,) = render(HEADER + "0,a,7\n0.1,a,-1\n").stderr.splitlines()
    assert "in.csv:2:" in warning and "2 rows" in warning


@pytest.mark.parametrize(
    "rows, flags, status, cause",
    [
        ("0,a,1\nsoon,a,1\n", [], 1, 'in.csv:3: the time "soon"'),
        ("", [], 1, "in.csv has no events"),
        ("0,a,1\n999999,a,1\n", [], 1, "the latest on line 3"),
        ("0,a,1\n", ["--from", "5"], 1, "past the last event"),
        ("0,a,1\n", ["--map", "a=kazoo"], 2, "bagpipes"),
        ("0,a,1\n", ["--stems", "in.csv"], 1, "Not a directory"),
        ("0,a,1\n", ["-o", "absent/out.wav"], 1, "absent/out.wav: No such file"),
        ("0,a,1\n", ["-o", "stems/geiger.wav"], 1, "two of the outputs"),
        ("0,a,1\n", ["--from", "2", "--to", "1"], 2, "--to must be later"),
        ("0,a,1\n", ["--speed", "0"], 2, "--speed takes"),
        ("0,a,1\n", ["--rate", "48"], 2, "--rate takes"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(rows, flags, status, cause):
    Path("out.wav").write_text("earlier")
    (message,) = render(HEADER + rows, "--stems", "stems", *flags, status=status).stderr.splitlines()
    assert cause in message
    assert sorted(os.listdir()) == ["in.csv", "out.wav"] and Path("out.wav").read_text() == "earlier"


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_input_is_never_the_output(link):
    Path("in.csv").touch()
    link("in.csv", "out.wav")
    assert "also an input" in render(HEADER + "0,a,1\n", status=1).stderr
    assert Path("in.csv").read_text() == HEADER + "0,a,1\n"


def test_a_failed_write_keeps_the_earlier_output():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    Path("out.wav").write_text("earlier")
    done = render(HEADER + ticks([2]), status=1, preexec_fn=limit_file_size)
    assert "cannot write out.wav: File too large" in done.stderr
    assert sorted(os.listdir()) == ["in.csv", "out.wav"] and Path("out.wav").read_text() == "earlier"


def test_a_signal_keeps_the_earlier_output_and_leaves_no_draft(spawn):
    Path("out.wav").write_text("earlier")
    rows = "".join(f"0,cpu.busy,1,host-{i},1e7,3600\n" for i in range(128))
    Path("in.csv").write_text("time,type,quality,source,count,span\n" + rows)
    process = spawn("earshot", "render", "in.csv", "-o", "out.wav", "--rate", "8000")
    process.wait_until(lambda: len(os.listdir()) == 3, "starting its draft")
    assert process.stop() == -signal.SIGTERM
    assert sorted(os.listdir()) == ["in.csv", "out.wav"] and Path("out.wav").read_text() == "earlier"


def test_output_goes_through_a_link_and_keeps_its_mode():
    Path("real.wav").touch(mode=0o600)
    os.symlink("real.wav", "out.wav")
    assert sound(HEADER + "0,a,1\n").any()
    assert Path("out.wav").is_symlink() and Path("real.wav").stat().st_mode & 0o777 == 0o600


def test_serial_dates_are_named_as_the_cause():
    rows = ticks([45443.58333, 45443.58403])
    assert "serial date" in render(HEADER + rows, status=1).stderr
    assert "in.csv:2: the time 45443.58333 is read as seconds" in render(HEADER + rows, "--to", 5).stderr
    assert not render("time_s,type,quality\n" + rows, "--from", 45443).stderr
    assert not render(HEADER + ticks([0]) + rows, "--to", 1).stderr


def test_a_render_without_events_says_so():
    csv = HEADER + ticks([2, 4])
    for flags in (("--to", 1), ("--from", 2.5, "--to", 3), ("--from", 5, "--to", 6)):
        assert "holds no event: those of the input lie from 2 to 4 s" in render(csv, *flags).stderr
    assert "holds no event" in render(HEADER, "--to", 1).stderr
    assert not render(csv, "--from", 4, "--to", 5).stderr
