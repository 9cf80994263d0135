"""earshot export --format midi, as mido reads it."""

import io
import subprocess

import mido
import pytest
from harness.processes import run

PRESET = """[master]
root = D
scale = minor-pentatonic
[time]
tempo = 93
beats = 3
[map]
* = wood
kick = none note=36 channel=10 cc=74
geared = none note=40 ratio=10
quiet = none
"""


@pytest.fixture
def export(tmp_path):
    def read(rows, *flags):
        (tmp_path / "p.ini").write_text(PRESET)
        (tmp_path / "in.csv").write_text("time,type,quality,count,span,peak\n" + "\n".join(rows) + "\n")
        argv = ["earshot", "export", tmp_path / "in.csv", "--format", "midi", "--preset", tmp_path / "p.ini", *flags]
        return mido.MidiFile(file=io.BytesIO(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout))

    return read


def notes(file):
    """By track: (start, end, channel, note, velocity), in seconds."""
    tempo = next(message.tempo for message in file.tracks[0] if message.type == "set_tempo")
    found = {}
    for track in file.tracks[1:]:
        tick, sounding, found[track.name] = 0, {}, []
        for message in track:
            tick += message.time
            now = mido.tick2second(tick, file.ticks_per_beat, tempo)
            if message.type == "note_on":
                assert (message.channel, message.note) not in sounding
                sounding[message.channel, message.note] = (now, message.velocity)
            elif message.type == "note_off":
                start, velocity = sounding.pop((message.channel, message.note))
                found[track.name].append((start, now, message.channel + 1, message.note, velocity))
        assert not sounding
    return found


def test_notes_follow_the_rules_the_key_and_the_tempo(export):
    rows = ["0.5,kick,0", "0.55,kick,0.5", "2,kick,1", "2,kick,0.25", "1,quiet,1", "90000,late,1"]
    rows += [f"{i / 10},geared,0.5" for i in range(30)] + [f"1,type{i},0.5" for i in range(12)]
    file = export(rows)
    meta = {message.type: message for message in file.tracks[0]}
    assert (file.type, meta["time_signature"].numerator) == (1, 3)
    assert mido.tempo2bpm(meta["set_tempo"].tempo) == pytest.approx(93, abs=0.001)

    found = notes(file)
    kicks = [(0.5, 0.55, 10, 36, 1), (0.55, 0.65, 10, 36, 64), (2, 2.1, 10, 36, 127)]
    assert found.pop("kick") == [pytest.approx(kick, abs=1e-4) for kick in kicks]
    assert [note[0] for note in found.pop("geared")] == pytest.approx([0, 1, 2], abs=1e-4)
    assert found.pop("late")[0][0] == pytest.approx(90000, abs=1e-4)
    assert sorted(found) == sorted(f"type{i}" for i in range(12))
    assert {(note[3] - 2) % 12 for (note,) in found.values()} == {0, 3, 5, 7, 10}
    assert not {note[2] for (note,) in found.values()} & {1, 10}
    values = [message.value for track in file.tracks for message in track if message.is_cc(74)]
    assert max(values) > 20 and values[-1] == 0


def test_a_storm_is_bounded_and_keeps_its_loudest(export):
    rows = [f"{i / 20000},kick,{1 if i == 399 else 0.5}" for i in range(20000)]
    found = notes(export([*rows, "0,run,0.25,1000000000000,1,1", *(f"0,t{i},1" for i in range(300))]))
    for name in "kick", "run":
        assert 400 <= len(found[name]) <= 450
        assert [note[4] for note in found[name]].count(127) == 1
    assert len(found) == 128 and "other types" in found


def test_a_range_is_cut_exactly(export):
    file = export(["1,a,1", "2.5,a,1", "3.95,a,1", "4,a,1"], "--from", "2", "--to", "4", "--map", "a=none note=61")
    expected = [(0.5, 0.6, 1, 61, 127), (1.95, 2, 1, 61, 127)]
    assert notes(file) == {"a": [pytest.approx(note, abs=1e-4) for note in expected]}
    assert file.length == pytest.approx(2, abs=1e-4)


def test_a_recording_follows_its_own_mixes(serve, tmp_path):
    take = tmp_path / "take.ear"
    server = serve("-o", tmp_path / "out.wav", "--record", take, "--map", "test.* = none note=50")
    run("earshot-test", "--rate", 50, "--pattern", "steady", "--seconds", 0.2)
    server.settle(received=5)
    server.ctl("map", "test.*", "none note=51")
    run("earshot-test", "--rate", 50, "--pattern", "steady", "--seconds", 0.4)
    assert server.process.stop() == 0
    data = subprocess.run(["earshot", "export", take, "--format", "midi"], stdout=subprocess.PIPE, check=True).stdout
    (played,) = notes(mido.MidiFile(file=io.BytesIO(data))).values()
    assert (played[0][3], played[-1][3]) == (50, 51)
