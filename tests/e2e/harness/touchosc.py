"""Reads a TouchOSC layout: where its controls lie, and what they send."""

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
        """What a finger can make it send: each state or step, or a place along a fader."""
        partial = self.element.find("messages/osc/arguments/partial")
        if partial.findtext("type") == "CONSTANT":
            positions = [partial.findtext("value")]
        elif self.element.findtext("messages/osc/triggers/trigger/condition") == "RISE":
            positions = [1]
        elif self.type == "RADIO":
            positions = range(int(self.properties["steps"]))
        else:
            positions = [1, 0] if self.type == "BUTTON" else [0.75]
        return [{"FLOAT": float, "INTEGER": int}[self.conversion](position) for position in positions]


def nodes(path):
    return list(Node(read(path).find("node")).walk())
