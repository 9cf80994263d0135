#!/usr/bin/python3
"""Remakes the pictures of listening.md from what the earshot on PATH plays.

    docs/spectrograms.py [NAME]...     an effect, a scene or a fault in a mix; all of them by default

Needs python3-matplotlib and python3-scipy.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure  # type: ignore
from numpy.typing import NDArray
from PIL import Image  # type: ignore
from scipy import signal  # type: ignore
from scipy.io import wavfile  # type: ignore

Array = NDArray[np.float64]

EFFECTS = ["geiger", "whistle", "bagpipes", "gear", "rain", "wind", "wood", "bell"]
SWEEP_ACTS = ["rate 2 to 20/s", "to 1,500/s", "to 20,000/s", "", "quality at 3/s", "quality at 5,000/s"]
SCENE_ACTS = {
    "healthy": ["healthy", "still healthy"],
    "stall": ["healthy", "stalled", "recovered"],
    "leak": ["healthy", "leaking"],
    "retry-storm": ["healthy", "disk full"],
    "contention": ["healthy", "contended"],
}
# What tests/mixes calls each, and what happens there from its tenth second.
MIX_FAULTS = {
    "slow-tail": ("service default slow_tail", "a twentieth of requests 50 times slower"),
    "doubling": ("database default durations_double", "every query twice as slow"),
    "rate-doubling": ("quiet default rate_doubles", "twice the requests"),
    "errors": ("fleet default one_error", "one error each at quality 0, 0.5 and 1"),
}

LOWEST_HZ, HIGHEST_HZ, N_BANDS = 60, 16000, 190
WINDOW_FRAMES, HOP_FRAMES = 2048, 256
HOPS_PER_COLUMN = 6
# One scale for every picture, so that they can be compared.
FLOOR_DB, CEILING_DB = -85, -25
# Few shades keep a picture of noise small.
N_SHADES, N_COLOURS = 20, 48


@dataclass
class Take:
    sound: Array  # frames by channels, from the first sound on
    rate: int
    acts: list[tuple[float, str]]  # when each starts, and its label


def render_fault(name: str) -> Take:
    stem, label = MIX_FAULTS[name]
    with tempfile.TemporaryDirectory() as directory:
        mixes = Path(__file__).parent.parent / "tests/mixes"
        subprocess.run([mixes, "--presets", "default", "--keep", directory], check=True, stdout=subprocess.DEVNULL)
        rate, sound = wavfile.read(Path(directory, f"{stem}.wav"))
    return Take(sound, rate, [(0, f"{stem.split()[0]} mix, healthy"), (10, label)])


def record(name: str) -> Take:
    if name in MIX_FAULTS:
        return render_fault(name)
    command, labels = ("demo", SCENE_ACTS[name]) if name in SCENE_ACTS else ("audition", SWEEP_ACTS)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "take.wav")
        done = subprocess.run(["earshot", command, name, "-o", path], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{name}: {done.stderr.strip()}")
        rate, sound = wavfile.read(path)
    starts = [float(words[0]) for words in map(str.split, done.stdout.splitlines()) if words[1] == "s"]
    audible = np.flatnonzero(np.abs(sound).max(axis=1) > 1e-4)
    return Take(sound[audible[0] : audible[-1]], rate, list(zip(starts, labels, strict=True)))


def band_levels(take: Take) -> Array:
    """Decibels by band and time. The bands are evenly spaced in pitch, as the ear's nearly are."""
    hz, _, density = signal.spectrogram(
        take.sound.T.astype(float), take.rate, "hann", WINDOW_FRAMES, WINDOW_FRAMES - HOP_FRAMES
    )
    n_columns = density.shape[-1] // HOPS_PER_COLUMN
    columns = density.sum(axis=0)[:, : n_columns * HOPS_PER_COLUMN].reshape(len(hz), n_columns, -1).mean(axis=2)
    edges = np.geomspace(LOWEST_HZ, HIGHEST_HZ, N_BANDS + 1)
    below = np.array([np.interp(edges, hz + hz[1] / 2, np.cumsum(column) * hz[1]) for column in columns.T])
    levels: Array = 10 * np.log10(np.diff(below).T + 1e-20)
    return levels


def draw(name: str, take: Take, path: Path) -> None:
    figure = Figure(figsize=(8, 2.5), dpi=100)
    axes = figure.add_axes((0.075, 0.16, 0.915, 0.74))
    shades = np.round(np.interp(band_levels(take), (FLOOR_DB, CEILING_DB), (0, N_SHADES - 1)))
    extent = (0, len(take.sound) / take.rate, np.log10(LOWEST_HZ), np.log10(HIGHEST_HZ))
    axes.imshow(
        shades, "magma", vmin=0, vmax=N_SHADES - 1, origin="lower", aspect="auto", extent=extent, interpolation="none"
    )
    axes.set_yticks(np.log10([100, 300, 1000, 3000, 10000]), ["100", "300", "1k", "3k", "10k"])
    axes.set_xticks(range(0, int(extent[1]), 2))
    axes.set_ylabel("Hz")
    axes.set_xlabel(f"{name}, seconds", labelpad=1)
    above = axes.get_xaxis_transform()
    for start, label in take.acts:
        axes.plot([start, start], [1, 1.1], "k", linewidth=0.8, transform=above, clip_on=False)
        axes.text(start + 0.1, 1.03, label, transform=above, fontsize=9)
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png")
    Image.open(drawn).convert("RGB").quantize(N_COLOURS, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def main() -> None:
    known = EFFECTS + list(SCENE_ACTS) + list(MIX_FAULTS)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=known, help=", ".join(known))
    names = parser.parse_args().names
    if not shutil.which("earshot"):
        sys.exit("earshot is not on PATH")
    directory = Path(__file__).parent / "pictures"
    directory.mkdir(exist_ok=True)
    # Each plays in real time, and needs little of a processor.
    with ThreadPoolExecutor(max_workers=5) as pool:
        for name, take in zip(names, pool.map(record, names)):
            path = directory / f"{name}.png"
            draw(name, take, path)
            print(f"{path}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
