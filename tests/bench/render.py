#!/usr/bin/python3
"""Processor time of earshot render beside Pure Data and scsynth, on the same randomly timed events.

Usage: render.py BINDIR [--keep DIR] [EFFECT]...

Naming effects leaves out the others, scsynth and the growth. --keep leaves the inputs in DIR, for a profiler.
"""

import argparse
import contextlib
import os
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import scsynth  # noqa: E402
from harness.audio import read_wav  # noqa: E402
from harness.soundfile import write_sound  # noqa: E402

EFFECTS = "geiger whistle rain wind gear wood bell bagpipes sample".split()
SHAPES = [(8, 20_000), (64, 2_500)]
# A cog's type and source.
NAMINGS = {"types": ("db.query{}", ""), "sources": ("db.query", "host{}/app")}
BLOCK_TICKS = 8000
RATE, SECONDS, SCSYNTH_SECONDS, ROUNDS = 48000, 5, 2, 9
RIVALS = 4  # for the dearest other effect
TAIL_S, LONE_GAP_S = 0.05, 0.05
LIKENESS_MIN = 0.8
# By the number of cogs.
PD_TARGET, SCSYNTH_TARGET = {8: 3, 64: 4}, {8: 40, 64: 50}
# As in the default preset. The room is off, since nothing is sent to it.
MASTER = "[master]\ntail = 8\nfocus = 7\ntuned = yes\n"


@dataclass
class Events:
    seconds: np.ndarray
    cogs: np.ndarray
    qualities: np.ndarray
    n_cogs: int
    end_s: float


def random_events(n_cogs, rate, seconds, start_s=0):
    rng, count = np.random.default_rng(start_s), n_cogs * rate * seconds
    times = np.sort(rng.uniform(start_s, start_s + seconds, count)).round(6)
    return Events(times, rng.integers(n_cogs, size=count), rng.random(count).round(3), n_cogs, seconds + TAIL_S)


def lone_events(n_cogs):
    cogs = np.arange(n_cogs)
    return Events(cogs * LONE_GAP_S + 0.25 / RATE, cogs, np.ones(n_cogs), n_cogs, (n_cogs + 1) * LONE_GAP_S)


def hz_of(cog):
    return 600 + 37 * cog


def processor_s(argv):
    """User and system time, from start to exit."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, timeout=120, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{argv[0]} failed: {done.stdout}{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def checked(data):
    return data + struct.pack("<I", zlib.crc32(data))


def leb128(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + leb128(number >> 7)


def write_recording(path, naming, parts):
    """As earshot-recording(5) describes it, but not compressed, so that reading takes little of the time."""
    blocks = []
    for events in parts:
        names = [[name.format(cog).encode() for name in NAMINGS[naming]] for cog in range(events.n_cogs)]
        cogs = b"".join(b"\2" + b"".join(leb128(len(name)) + name for name in pair) for pair in names)
        for start in range(0, len(events.cogs), BLOCK_TICKS):
            own = slice(start, start + BLOCK_TICKS)
            steps_ns = np.diff((events.seconds[own] * 1e9).round().astype(int), prepend=0)
            ticks = zip(events.cogs[own].tolist(), steps_ns.tolist(), events.qualities[own].tolist())
            blocks.append(cogs + b"".join(leb128(4 * c) + leb128(2 * ns) + struct.pack("<f", q) for c, ns, q in ticks))
    blocks[-1] += b"\7\0\0"  # the end
    with open(path, "wb") as file:
        file.write(checked(b"\x8eEART\r\n\x1a\1\0\0\0"))
        for number, block in enumerate(blocks):
            stored = zlib.compress(block, 0)
            head = struct.pack("<4I", number, len(stored), len(block), zlib.crc32(stored))
            file.write(checked(b"\x8eBLK" + head) + stored)


def write_presets():
    seconds = np.arange(RATE // 4) / RATE
    write_sound("knock.wav", 0.5 * np.sin(2 * np.pi * 700 * seconds) * np.exp(-20 * seconds), RATE)
    for effect in EFFECTS:
        own = "[effect sample]\nkind = sample\nfile = knock.wav\n" if effect == "sample" else ""
        Path(f"{effect}.ini").write_text(f"{MASTER}{own}[map]\n* = {effect}\n")


def earshot_command(bindir, path, effect):
    return [bindir / "earshot", "render", path, "--preset", f"{effect}.ini", "-o", "out.wav"]


def pd_command(events, name):
    """qlist strikes a standing vline~ into bp~ for each cog, for one frame. The sum is saved from an array."""
    waits_ms = np.diff(events.seconds, prepend=0) * 1000
    lines = zip(waits_ms.tolist(), events.cogs.tolist(), events.qualities.tolist())
    Path(f"{name}.txt").write_text("".join(f"{wait:.3f} c{cog} {q:.3f};\n" for wait, cog, q in lines))
    boxes = [
        ("obj", "loadbang"),
        ("msg", rf"\; pd dsp 1 \; score read {name}.txt \; score bang"),
        ("obj", "r score"),
        ("obj", "qlist"),
        ("obj", "tabwrite~ sound"),
        ("obj", f"delay {events.end_s * 1000}"),
        ("msg", rf"write -bytes 4 -rate {RATE} out.wav sound \; pd quit"),
        ("obj", "soundfiler"),
        ("obj", f"table sound {round(events.end_s * RATE)}"),
    ]
    cords = [(0, 4), (0, 5), (0, 1), (2, 3), (5, 6), (6, 7)]
    for cog in range(events.n_cogs):
        n = len(boxes)
        boxes += [("obj", f"r c{cog}"), ("msg", rf"\$1 \, 0 0 {1000 / RATE}"), ("obj", "vline~")]
        boxes += [("obj", f"bp~ {hz_of(cog)} 10")]
        cords += [(n, n + 1), (n + 1, n + 2), (n + 2, n + 3), (n + 3, 4)]
    patch = ["#N canvas 0 0 400 400 10", *(f"#X {kind} 0 0 {text}" for kind, text in boxes)]
    patch += [f"#X connect {source} 0 {sink} 0" for source, sink in cords]
    Path(f"{name}.pd").write_text("".join(f"{line};\n" for line in patch))
    return ["pd", "-batch", "-nogui", "-noprefs", "-nosound", "-nomidi", "-nrt", "-r", RATE, f"{name}.pd"]


def scsynth_command(events, name):
    score = scsynth.score(events.seconds, hz_of(events.cogs), events.qualities, events.end_s)
    Path(f"{name}.osc").write_bytes(score)
    output = ["out.wav", RATE, "WAV", "float"]
    return [scsynth.PROGRAM, *scsynth.FLAGS, "-V", -1, "-i", 0, "-o", 1, "-N", f"{name}.osc", "_", *output]


def heard():
    frames = read_wav("out.wav")[0]
    return frames.reshape(len(frames), -1)[:, 0].astype(float)


def check_peer(make_command, command, events):
    """Its sound must be what its own lone events add up to, placed at the times of these. Returns the run's cost."""
    processor_s(make_command(lone_events(events.n_cogs), "lone"))
    gap = round(LONE_GAP_S * RATE)
    rings = heard()[: gap * events.n_cogs].reshape(-1, gap)
    cost = processor_s(command)
    sound, size = heard(), 1 << 18
    frames = (events.seconds * RATE).astype(int)
    spectrum = sum(
        np.fft.rfft(np.bincount(frames[own], events.qualities[own]), size) * np.fft.rfft(ring, size)
        for ring, own in zip(rings, (events.cogs == cog for cog in range(events.n_cogs)))
    )
    likeness = np.corrcoef(sound, np.fft.irfft(spectrum)[: len(sound)])[0, 1]
    print(f"{command[0]}'s sound correlates with its events at {likeness:.3f}")
    if not likeness >= LIKENESS_MIN or len(sound) < frames[-1]:
        sys.exit(f"{command[0]} did not play the events")
    return cost


def scsynth_share(n_cogs, rate):
    """It plays a shorter score, so its start is taken off."""
    events = random_events(n_cogs, rate, SCSYNTH_SECONDS)
    cost = check_peer(scsynth_command, scsynth_command(events, "score"), events)
    return (cost - processor_s(scsynth_command(lone_events(1), "lone"))) / SCSYNTH_SECONDS


def check_earshot():
    sound = heard()
    if len(sound) < SECONDS * RATE or not sound[: SECONDS * RATE].reshape(10 * SECONDS, -1).any(axis=1).all():
        sys.exit("earshot did not play the events")


def worth_running(cases, best):
    """Each runs once. After that, only those that a verdict may rest on: a further run can only make a case cheaper."""
    others = [case for case in best if case != "pd" and case[0] != "geiger"]
    settled = sorted(others, key=best.get)[:-RIVALS]
    return [case for case in cases if case not in settled]


def measure(bindir, n_cogs, rate, effects):
    """Shares of a core, by "pd" or by effect and naming."""
    events, commands, best = random_events(n_cogs, rate, SECONDS), {}, {}
    if shutil.which("pd"):
        commands["pd"] = pd_command(events, f"score{n_cogs}")
        check_peer(pd_command, commands["pd"], events)
    for naming in NAMINGS:
        write_recording(path := f"{n_cogs}-{naming}.ear", naming, [events])
        commands |= {(effect, naming): earshot_command(bindir, path, effect) for effect in effects}
    for _ in range(ROUNDS):
        for case in worth_running(commands, best):
            Path("out.wav").unlink(missing_ok=True)
            best[case] = min(best.get(case, np.inf), processor_s(commands[case]) / SECONDS)
            if case != "pd":
                check_earshot()
    return best


def result(what, own, peer, peer_share, target, package):
    if peer_share is None:
        figures, verdict = f"{own:.2%} of a core; needs {package}", "skipped"
    else:
        figures = f"{own:.2%} of a core against {peer_share:.1%}: {peer_share / own:.1f} times less"
        verdict = "met" if peer_share / own >= target else "MISSED"
    print("RESULT", what, peer, figures, f"{target} times less" if target > 1 else "less", verdict, sep="\t")
    return verdict != "MISSED"


def compare(bindir, n_cogs, rate, effects):
    shape = f"{n_cogs} x {rate:,}/s"
    shares = measure(bindir, n_cogs, rate, effects or EFFECTS)
    pd = shares.pop("pd", None)
    print(f"{shape}, share of a core and ns an event; Pure Data: {f'{pd:.2%}' if pd else 'not installed'}")
    for (effect, naming), share in shares.items():
        print(f"  {effect:9}{naming:8}{share:7.2%}{share * 1e9 / (n_cogs * rate):6.0f}")
    dearest = {effect: max(shares[effect, naming] for naming in NAMINGS) for effect, _ in shares}
    verdicts = []
    if geiger := dearest.pop("geiger", None):
        what = f"`render`, `geiger`, {shape}"
        verdicts.append(result(what, geiger, "Pure Data", pd, PD_TARGET[n_cogs], "puredata-core"))
        if not effects:
            share = scsynth_share(n_cogs, rate) if shutil.which(scsynth.PROGRAM) else None
            verdicts.append(result(what, geiger, "scsynth", share, SCSYNTH_TARGET[n_cogs], scsynth.PACKAGE))
    if dearest:
        effect = max(dearest, key=dearest.get)
        what = f"`render`, the dearest other effect (`{effect}`), {shape}"
        verdicts.append(result(what, dearest[effect], "Pure Data", pd, 1, "puredata-core"))
    return all(verdicts)


def show_growth(bindir, n_cogs, rate):
    write_recording("long.ear", "types", (random_events(n_cogs, rate, SECONDS, n * SECONDS) for n in range(10)))
    commands = [earshot_command(bindir, path, "geiger") for path in (f"{n_cogs}-types.ear", "long.ear")]
    short, long = np.min([[processor_s(command) for command in commands] for _ in range(2)], axis=0)
    print(f"ten times the length costs {long / short:.1f} times as much")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("bindir", type=lambda path: Path(path).resolve())
    parser.add_argument("--keep", type=Path)
    parser.add_argument("effects", nargs="*")
    options = parser.parse_intermixed_args()
    if unknown := set(options.effects) - set(EFFECTS):
        parser.error(f"no such effect: {', '.join(sorted(unknown))}")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(options.keep or folder):
        os.environ["XDG_CONFIG_HOME"] = folder
        write_presets()
        verdicts = [compare(options.bindir, *shape, options.effects) for shape in SHAPES]
        if not options.effects:
            show_growth(options.bindir, *SHAPES[0])
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
