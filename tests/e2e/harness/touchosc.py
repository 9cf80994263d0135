"""Reads a TouchOSC layout, and sends and receives as its controls would."""

import struct
import zlib
from pathlib import Path
from xml.etree import ElementTree


def read(path):
    return ElementTree.fromstring(zlib.decompress(Path(path).read_bytes()))


class Node:
    """A node, with its frame on the canvas and the tabs that lead to it."""

    def __init__(self, element, parent=None):
        self.element, self.parent, self.type = element, parent, element.get("type")
        values = {item.findtext("key"): item.find("value") for item in element.find("properties")}
        self.properties = {key: [part.text for part in value] or value.text for key, value in values.items()}
        x, y, self.w, self.h = map(int, self.properties["frame"])
        self.x, self.y = (parent.x + x, parent.y + y) if parent else (x, y)
        self.text = element.findtext("values/value[key='text']/default")
        self.address = "".join(part.text or "" for part in element.findall("messages/osc/path/partial/value"))
        self.sends = element.findtext("messages/osc/send") == "1"
        self.receives = element.findtext("messages/osc/receive") == "1"
        self.conversion = element.findtext("messages/osc/arguments/partial/conversion")
        self.children = [Node(child, self) for child in element.findall("children/node")]

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def holds(self, other):
        across = self.x <= other.x and other.x + other.w <= self.x + self.w
        return across and self.y <= other.y and other.y + other.h <= self.y + self.h

    def overlaps(self, other):
        across = self.x < other.x + other.w and other.x < self.x + self.w
        return across and self.y < other.y + other.h and other.y < self.y + self.h

    def arguments(self):
        """What a finger can make it send: both ends and between, or every step."""
        partial = self.element.find("messages/osc/arguments/partial")
        if partial.findtext("type") == "CONSTANT":
            positions = [partial.findtext("value")]
        elif self.element.findtext("messages/osc/triggers/trigger/condition") == "RISE":
            positions = [1]
        elif self.type == "RADIO":
            positions = range(int(self.properties["steps"]))
        else:
            positions = [1, 0] if self.type == "BUTTON" else [0, 1, 0.75]
        return [{"FLOAT": float, "INTEGER": int}[self.conversion](position) for position in positions]


def nodes(path):
    return list(Node(read(path).find("node")).walk())


def _padded(text):
    data = text.encode()
    return data + bytes(4 - len(data) % 4)


def encode(address, *arguments):
    tags = "".join({int: "i", float: "f", str: "s"}[type(argument)] for argument in arguments)
    data = [_padded(value) if tag == "s" else struct.pack(">" + tag, value) for tag, value in zip(tags, arguments)]
    return _padded(address) + _padded("," + tags) + b"".join(data)


def _take_string(data):
    end = data.index(0)
    return data[:end].decode(), data[end // 4 * 4 + 4 :]


def decode(data):
    """Yields (address, arguments) for each message of a datagram."""
    if data.startswith(b"#bundle\0"):
        data = data[16:]
        while data:
            end = 4 + int.from_bytes(data[:4], "big")
            yield from decode(data[4:end])
            data = data[end:]
        return
    address, data = _take_string(data)
    tags, data = _take_string(data)
    arguments = []
    for tag in tags[1:]:
        value, data = _take_string(data) if tag == "s" else (*struct.unpack(">" + tag, data[:4]), data[4:])
        arguments.append(value)
    yield address, arguments
