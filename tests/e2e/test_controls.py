"""earshot ctl in people's units, scales of one's own, and samples that are added live."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from harness import wire
from harness.audio import read_wav, spectrum_db
from harness.soundfile import write_sound


@pytest.fixture
def server(serve):
    return serve("-o", "live.wav")


def saved(server):
    server.ctl("save", "now")
    return (Path(os.environ["XDG_CONFIG_HOME"]) / "earshot/presets/now.ini").read_text()


def test_a_value_with_a_unit_is_set_as_it_is_and_a_bare_one_is_a_place_on_the_fader(server):
    for order, printed in [
        ("effect bell pitch 440Hz", "/effect/bell/pitch 440 Hz"),
        ("effect rain pitch 1.2kHz", "/effect/rain/pitch 1200 Hz"),
        ("effect bell decay 0.7s", "/effect/bell/decay 0.7 s"),
        ("effect rain decay 5ms", "/effect/rain/decay 0.005 s"),
        ("effect wood pitch 1", "/effect/wood/pitch 880 Hz"),
        ("effect gear teeth 24x", "/effect/gear/teeth 24"),
        ("gain wood -6dB", "/effect/wood/gain -6 dB"),
        ("db master -3dB", "/master/db -3 dB"),
        ("master spread 30%", "/master/spread 0.3"),
        ("set /time/tempo 132bpm", "/time/tempo 132 bpm"),
        ("set /room/decay 1.5s", "/room/decay 1.5 s"),
        ("effect wood grid 1/16", "/effect/wood/grid 1/16"),
        ("master tail 6dB", "/master/tail 6 dB"),
        ("mute wind", "/effect/wind/mute on"),
        ("root Bb", "/master/root A#"),
        ("scale lydian", "/master/scale lydian"),
        ("scale 0 3 5 6 7 10", "/master/scale 0 3 5 6 7 10"),
        ("set /scale/6/on off", "/scale/6/on off"),
    ]:
        assert server.ctl(*order.split()).stdout == printed + "\n"
    assert {"pitch = 440", "decay = 0.7", "spread = 0.3", "scale = minor-pentatonic"} <= set(saved(server).splitlines())
    assert json.loads(server.ctl("get", "/effect/wood/pitch", "--json").stdout) == {"/effect/wood/pitch": 1}


def test_a_wrong_unit_or_a_value_out_of_range_changes_nothing(server):
    before = saved(server)
    for order, words in [("effect bell pitch 3s", '"Hz"'), ("effect bell pitch 9kHz", "from 220 to 1320 Hz"),
                         ("effect bell pitch 440", "from 0 to 1"), ("gain bell 7dB", "6 dB"),
                         ("effect bell decay s", '"s"'), ("scale 0 13", "from 0 to 12")]:
        assert words in server.ctl(*order.split(), status=1).stderr
    assert saved(server) == before


def write_note(path, hz):
    seconds = np.arange(9600) / 48000
    write_sound(path, 0.5 * np.sin(2 * np.pi * hz * seconds) * np.exp(-seconds * 10), 48000)


def test_a_sample_is_added_and_replaced_while_the_server_plays(server):
    write_note("low.wav", 500)
    write_note("high.wav", 3000)
    assert "absent.wav" in server.ctl("add", "mine", "sample", "absent.wav", status=1).stderr
    assert "already" in server.ctl("add", "bell", "sample", "low.wav", status=1).stderr
    server.ctl("add", "mine", "sample", "low.wav")
    server.ctl("add", "mine", "sample", "high.wav")
    server.ctl("map", "test.*", "mine")
    assert f"file = {Path('high.wav').resolve()}" in saved(server)
    server.send(wire.encode(wire.Batch([wire.Run("test.tick", 1)])))
    server.settle(played=1)
    assert server.process.stop() == 0
    frequencies, levels = spectrum_db(read_wav("live.wav")[0].sum(axis=1))
    assert frequencies[levels.argmax()] == pytest.approx(3000, rel=0.02)
