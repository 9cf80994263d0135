"""What the benchmarks tell scsynth: a struck resonator, and OSC bundles that each start one on its own frame."""

import struct

import numpy as np

PROGRAM, PACKAGE = "scsynth", "supercollider-server"
NAME, RING_S = "tick", 0.02
# Room for 160,000 events a second, each alive for RING_S, and no time spent on the user's own definitions.
FLAGS = ["-n", "32768", "-m", "262144", "-D", "0"]
CONTROL, AUDIO = 1, 2
MULTIPLY, FREE_SELF = 2, 2


def _counted(text):
    return bytes([len(text)]) + text.encode()


def synthdef():
    """OffsetOut.ar(0, Ringz.ar(Impulse.ar(0), hz, RING_S) * level), freed after RING_S, in file format 2."""
    constants = [0, RING_S, FREE_SELF]
    zero, ring, free = ((-1, index) for index in range(len(constants)))
    hz, level = (0, 0), (0, 1)
    # Name, rate, inputs as (unit, output), number of outputs, operator.
    units = [
        ("Control", CONTROL, [], 2, 0),
        ("Impulse", AUDIO, [zero, zero], 1, 0),
        ("Ringz", AUDIO, [(1, 0), hz, ring], 1, 0),
        ("BinaryOpUGen", AUDIO, [(2, 0), level], 1, MULTIPLY),
        ("OffsetOut", AUDIO, [zero, (3, 0)], 0, 0),
        ("Line", CONTROL, [zero, zero, ring, free], 1, 0),
    ]
    data = b"SCgf" + struct.pack(">ih", 2, 1) + _counted(NAME)
    data += struct.pack(">i3f", len(constants), *constants) + struct.pack(">i2fi", 2, 1000, 1, 0)
    data += struct.pack(">i", len(units))
    for name, rate, inputs, n_outputs, operator in units:
        data += _counted(name) + struct.pack(">biih", rate, len(inputs), n_outputs, operator)
        data += b"".join(struct.pack(">ii", *source) for source in inputs) + bytes([rate] * n_outputs)
    return data + struct.pack(">h", 0)


def _argument(value):
    if isinstance(value, str):
        return "s", value.encode() + bytes(4 - len(value) % 4)
    if isinstance(value, bytes):
        return "b", struct.pack(">i", len(value)) + value + bytes(-len(value) % 4)
    return ("i", struct.pack(">i", value)) if isinstance(value, int) else ("f", struct.pack(">f", value))


def message(address, *values):
    arguments = [_argument(value) for value in values]
    tags = "," + "".join(tag for tag, _ in arguments)
    return _argument(address)[1] + _argument(tags)[1] + b"".join(data for _, data in arguments)


def sized(data):
    """As an element of a bundle, of a score file or of a TCP stream."""
    return struct.pack(">i", len(data)) + data


def bundle(seconds, *messages):
    """Seconds count from the start in a score, and from 1900 for a live server."""
    return b"#bundle\0" + struct.pack(">Q", int(seconds * 2**32)) + b"".join(map(sized, messages))


def define():
    return message("/d_recv", synthdef())


def strikes(seconds, hz, levels, origin_s=0):
    """A sized bundle for each event, as the rows of an array of bytes. origin_s is a whole number."""
    # Controls go by number, which spares scsynth a search for their names.
    template = sized(bundle(0, message("/s_new", NAME, -1, 0, 0, 0, 0.0, 1, 0.0)))
    rows = np.tile(np.frombuffer(template, np.uint8), (len(seconds), 1))
    tags = (np.asarray(seconds) * 2**32).astype(np.uint64) + np.uint64(origin_s << 32)
    rows[:, 12:20] = tags.astype(">u8")[:, None].view(np.uint8)
    rows[:, -12:-8] = np.asarray(hz, ">f4")[:, None].view(np.uint8)
    rows[:, -4:] = np.asarray(levels, ">f4")[:, None].view(np.uint8)
    return rows


def score(seconds, hz, levels, end_s):
    """For scsynth -N."""
    last = sized(bundle(end_s, message("/c_set", 0, 0.0)))
    return sized(bundle(0, define())) + strikes(seconds, hz, levels).tobytes() + last
