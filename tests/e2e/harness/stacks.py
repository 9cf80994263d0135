"""Stack samples in datagrams, written from earshot-wire(7) alone."""

import struct
from dataclasses import dataclass

from harness import wire

STATES = ["busy", "ready", "network", "lock", "disk", "child", "sleep", "idle"]
STACKS, TEXT, FRAME, SAMPLE = 3, 0, 1, 2


@dataclass
class Sample:
    functions: list  # the outermost first; each is on the line of its place, from 1
    start_ms: int
    span_ms: int
    state: str = "busy"
    peer: str = ""
    program: str = "shop"
    tid: int = 7


def pack(samples):
    records = bytearray()

    def add(record):
        records.extend(record)
        return len(records) - len(record)

    def text(string):
        data = string.encode(errors="surrogateescape")
        return add(bytes([TEXT, len(data)]) + data)

    for sample in samples:
        frames = [add(struct.pack("<BBHHI", FRAME, 1, text(function), text("shop.py"), line))
                  for line, function in enumerate(sample.functions, 1)]
        span_ns = sample.span_ms * 10**6
        add(struct.pack(f"<BBIIHHB{len(frames)}HqIQ", SAMPLE, STATES.index(sample.state), 7, sample.tid,
                        text(sample.program), text(sample.peer), len(frames), *frames,
                        sample.start_ms * 10**6, span_ns, span_ns))
    return bytes(records)


def encode(batch, packed):
    pieces = (packed[at:at + 255] for at in range(0, len(packed), 255))
    return wire.encode(batch) + b"".join(bytes([STACKS, len(piece)]) + piece for piece in pieces)
