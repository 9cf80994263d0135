"""The wire formats, written from their description and sharing nothing with src/wire."""

import struct
from dataclasses import dataclass, field

MAGIC = b"EAR1"
GOODBYE, LABEL = 1, 2
UNITS = ["", "duration", "size", "share"]


@dataclass
class Run:
    type: str
    count: int
    mean: float = 0.5
    peak: float = 0.5
    note: str = ""
    ticks: list = field(default_factory=list)  # of (offset_ns, quality)
    unit: str = ""
    detail: str = ""


@dataclass
class Batch:
    runs: list = field(default_factory=list)
    sender: int = 1
    sequence: int = 0
    source: str = "host/test"
    start_ns: int = 0
    span_ns: int = 5_000_000
    goodbye: bool = False


def plain(*events):
    """A plain datagram of (tag, quality) pairs."""
    return b"".join(struct.pack("<If", *event) for event in events)


def _string(text):
    data = text.encode(errors="surrogateescape")
    return struct.pack("<Q", len(data)) + data


def encode(batch):
    parts = [MAGIC, struct.pack("<QI", batch.sender, batch.sequence), _string(batch.source)]
    parts.append(struct.pack("<QIQ", batch.start_ns, batch.span_ns, len(batch.runs)))
    for run in batch.runs:
        parts += [_string(run.type), struct.pack("<Qff", run.count, run.mean, run.peak), _string(run.note)]
        parts.append(struct.pack("<Q", len(run.ticks)))
        parts += [struct.pack("<If", *tick) for tick in run.ticks]
    for index, run in enumerate(batch.runs):
        if run.unit or run.detail:
            label = struct.pack("<HB", index, UNITS.index(run.unit)) + run.detail.encode(errors="surrogateescape")
            parts.append(bytes([LABEL, len(label)]) + label)
    if batch.goodbye:
        parts.append(bytes([GOODBYE, 0]))
    return b"".join(parts)


class _Reader:
    def __init__(self, data):
        self.rest = memoryview(data)

    def take(self, size):
        assert size <= len(self.rest), "the datagram is cut short"
        taken, self.rest = self.rest[:size], self.rest[size:]
        return bytes(taken)

    def unpack(self, layout):
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def length(self):
        return self.unpack("<Q")[0]

    def string(self):
        return self.take(self.length()).decode(errors="surrogateescape")


def decode(datagram):
    """Decodes a batch, and asserts that it is one that a probe may send."""
    reader = _Reader(datagram)
    assert reader.take(4) == MAGIC
    batch = Batch([], *reader.unpack("<QI"), reader.string(), *reader.unpack("<QI"))
    for _ in range(reader.length()):
        run = Run(reader.string(), *reader.unpack("<Qff"), reader.string())
        run.ticks = list(struct.iter_unpack("<If", reader.take(8 * reader.length())))
        assert run.type and run.count >= len(run.ticks)
        assert all(offset < max(batch.span_ns, 1) for offset, _ in run.ticks)
        batch.runs.append(run)
    while reader.rest:
        tag, size = reader.unpack("BB")
        value = reader.take(size)
        if tag == LABEL:
            index, unit = struct.unpack("<HB", value[:3])
            batch.runs[index].unit, batch.runs[index].detail = UNITS[unit], value[3:].decode(errors="surrogateescape")
        batch.goodbye |= tag == GOODBYE
    return batch


def decode_stream(data):
    """Decodes what a probe writes for "--server -"."""
    reader = _Reader(data)
    batches = []
    while reader.rest:
        batches.append(decode(reader.take(*reader.unpack("<I"))))
    return batches
