"""earshot audition."""

import os
import re
from pathlib import Path

import numpy as np
from harness.audio import read_wav
from harness.processes import run


def test_sweeps_rate_then_quality(sink, prefix):
    run(prefix / "libexec/earshot/sweep", "--seconds", 2)
    sink.wait_for_goodbye()
    runs = [(batch.start_ns / 1e9, each) for batch in sink.batches() for each in batch.runs]
    times = np.array([time for time, _ in runs]) - runs[0][0]
    counts, qualities = np.array([(each.count, each.mean) for _, each in runs]).T
    is_rate_sweep = np.arange(len(runs)) < np.argmax(np.abs(qualities - 0.5) > 0.01)
    slow, middling, fast = np.histogram(times[is_rate_sweep], [0, 0.4, 0.8, 1.2], weights=counts[is_rate_sweep])[0]
    assert 0 < 3 * slow < middling < fast / 3
    assert qualities[~is_rate_sweep][0] < 0.2 and qualities[-1] > 0.8


def test_plays_a_presets_own_effect_and_says_what_is_playing(sink):
    Path("mine.ini").write_text("[effect Left]\nkind = whistle\npan = 0\n[map]\n* = none\n")
    done = run("earshot", "audition", "left", "--preset", "mine.ini", "-o", "left.wav", "--seconds", 1)
    assert re.fullmatch(r"(?i:left): .+\n(.* Rate, .*\n){3}.*\n(.* Quality, .*\n){2}", done.stdout)
    left, right = np.abs(read_wav("left.wav")[0]).max(axis=0)
    assert left > 0.01 and right < left / 100
    assert not sink.datagrams(), "the server that was running heard it"


def test_warns_when_the_preset_silences_the_effect():
    Path("mine.ini").write_text("[effect whistle]\nsolo = true\n")
    done = run("earshot", "audition", "geiger", "--preset", "mine.ini", "-o", "out.wav", "--seconds", 0.5)
    assert "the preset silences geiger" in done.stderr


def test_refuses_an_unknown_effect_and_lists_the_known():
    assert re.search("kazoo.*geiger", run("earshot", "audition", "kazoo", "-o", "out.wav", status=2).stderr)
    assert "an effect is needed" in run("earshot", "audition", status=2).stderr
    assert not os.listdir()
