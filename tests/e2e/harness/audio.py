"""Reading and measuring sound."""

import struct
from pathlib import Path

import numpy as np

RATE = 48000
_FLOAT, _EXTENSIBLE = 3, 0xFFFE


def read_wav(path):
    """Returns (frames by channels, at a full scale of 1; the sample rate). Asserts that the file is whole."""
    data = Path(path).read_bytes()
    assert data[:4] == b"RIFF" and data[8:12] == b"WAVE"
    assert struct.unpack_from("<I", data, 4)[0] == len(data) - 8, "the header was never completed"
    chunks, at = {}, 12
    while at < len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        chunks[name] = data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2
    encoding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", chunks[b"fmt "])
    if encoding == _EXTENSIBLE:
        (encoding,) = struct.unpack_from("<H", chunks[b"fmt "], 24)
    if encoding == _FLOAT:
        samples = np.frombuffer(chunks[b"data"], f"<f{bits // 8}").astype(float)
    else:
        samples = np.frombuffer(chunks[b"data"], f"<i{bits // 8}") / 2.0 ** (bits - 1)
    return samples.reshape(-1, channels), rate


def onsets(signal, quiet_frames=480, floor=1e-4):
    """The frames at which one channel passes the floor, after being under it for a while."""
    loud = np.flatnonzero(np.abs(signal) > floor)
    return loud[np.diff(loud, prepend=-quiet_frames - 1) > quiet_frames]


def spectrum_db(signal, rate=RATE):
    """Returns (frequencies, levels relative to the strongest) of one channel."""
    magnitude = np.abs(np.fft.rfft(signal * np.blackman(len(signal))))
    return np.fft.rfftfreq(len(signal), 1 / rate), 20 * np.log10(magnitude / magnitude.max() + 1e-15)
