"""The TouchOSC layout: its file, its geometry, and its messages against a real server."""

import itertools
import os
import uuid
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from harness import touchosc, wire
from harness.controller import Controller
from harness.processes import run
from harness.waiting import wait_until

# Layouts that the TouchOSC editor saved. They are not ours to ship.
SAMPLES = Path(os.environ.get("TOUCHOSC_SAMPLES", Path(__file__).resolve().parents[3] / "shared/facts/touchosc"))
FINGER = 44


def preset_of(n_effects):
    Path("mix.ini").write_text("".join(f"[effect bell-{i}]\nkind = bell\n" for i in range(8, n_effects)))
    return "./mix.ini"


def layout(*flags):
    run("earshot", "layout", "-o", "out.tosc", *flags)
    return touchosc.nodes("out.tosc")


def user_presets(*names):
    directory = Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets")
    directory.mkdir(parents=True, exist_ok=True)
    for name in names:
        (directory / f"{name}.ini").write_text("[map]\n* = bell\n")


@pytest.mark.parametrize("n_effects, n_presets", [(8, 0), (12, 12), (13, 0), (64, 130)])
def test_controls_fit_a_finger_and_never_overlap(n_effects, n_presets):
    user_presets(*(f"mine-{i}" for i in range(n_presets)))
    nodes = layout("--preset", preset_of(n_effects))
    assert len({uuid.UUID(node.element.get("ID")) for node in nodes}) == len(nodes)
    assert sum(node.address.endswith("/pan") for node in nodes) == n_effects
    assert sum(node.address.startswith("/preset/load/mine") for node in nodes) == min(n_presets, 128)
    for node in nodes:
        name = node.properties.get("name")
        assert all(node.holds(child) for child in node.children), name
        if node.properties["interactive"] == "1":
            steps = len(node.children) or int(node.properties.get("steps", 1))
            assert min(node.w // steps, node.h) >= FINGER, name
        if node.type == "GROUP":
            for under, over in itertools.combinations(node.children, 2):
                is_caption = over.type == "LABEL" and under.type != "LABEL" and under.holds(over)
                assert is_caption or not under.overlaps(over), (under.properties, over.properties)


def shape(node):
    """What kind of node it is, and its typed properties in their order."""
    properties = [(item.get("type"), item.findtext("key")) for item in node.element.find("properties")]
    values = frozenset(key.text for key in node.element.findall("values/value/key"))
    return node.type, values, tuple(item for item in properties if item[1] != "script")


def grammar(root):
    """Each element's name and attributes, with its children's names; a repeated one counts once."""
    return {
        (element.tag, tuple(element.attrib), tuple(tag for tag, _ in itertools.groupby(part.tag for part in element)))
        for element in root.iter()
    }


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="no files saved by the editor; TOUCHOSC_SAMPLES names their folder")
@pytest.mark.parametrize("n_effects", [8, 13])
def test_it_is_built_like_the_editors_files(n_effects):
    samples = list(SAMPLES.glob("*.tosc"))
    nodes = layout("--preset", preset_of(n_effects))
    assert {shape(node) for node in nodes} <= {shape(node) for path in samples for node in touchosc.nodes(path)}

    known = set().union(*(grammar(touchosc.read(path)) for path in samples))
    # No sample has a control that only receives, and so has no triggers.
    known |= {(tag, names, tuple(part for part in parts if part != "triggers")) for tag, names, parts in known}
    assert grammar(touchosc.read("out.tosc")) <= known

    ours, theirs = (zlib.decompress(path.read_bytes()) for path in (Path("out.tosc"), SAMPLES / "pager_example.tosc"))
    assert ours.partition(b"ID=")[0] == theirs.partition(b"ID=")[0] and b"\n" not in ours


def test_the_same_input_gives_the_same_bytes():
    layout()
    user_presets("tablet-1")  # which has its buttons already
    run("earshot", "layout", "--preset", "default", "--output", "again.tosc")
    assert Path("again.tosc").read_bytes() == Path("out.tosc").read_bytes()


def test_names_stay_text():
    title = "]]><node>&amp;\x1b\udcff\uffff\né.ini"
    Path(title).write_text("[map]\n* = bell\n")
    user_presets("<b>&", "two words")
    done = run("earshot", "layout", "-o", "out.tosc", "--preset", title)
    assert '"two words" gets no button' in done.stderr
    texts = {node.address: node.text for node in touchosc.nodes("out.tosc")}
    assert texts["/preset/name"] == r"\x5d\x5d\x3e<node>&amp;\x1b\xff\xef\xbf\xbf\x0aé.ini"
    assert not any(" " in address for address in texts)


def test_a_failure_names_its_cause_and_loses_nothing():
    Path("out.tosc").write_text("earlier")
    assert "-o" in run("earshot", "layout", status=2).stderr
    assert "nonesuch" in run("earshot", "layout", "-o", "out.tosc", "--preset", "nonesuch", status=1).stderr
    assert "No space" in run("earshot", "layout", "-o", "/dev/full", status=1).stderr
    assert "also an input" in run("earshot", "layout", "-o", "mix.ini", "--preset", preset_of(9), status=1).stderr
    assert Path("out.tosc").read_text() == "earlier" and "bell-8" in Path("mix.ini").read_text()
    assert sorted(os.listdir()) == ["mix.ini", "out.tosc"]


@pytest.mark.parametrize("n_effects", [8, 64])
def test_the_server_obeys_and_feeds_every_control(n_effects, jackd, serve):
    nodes = layout("--preset", preset_of(n_effects))
    if n_effects == 64:
        # A full server has no room for the effects that another preset brings.
        nodes = [node for node in nodes if "/preset/" not in node.address or "/tablet-" in node.address]
    # Like the app, it sends from one port and listens on another.
    with closing(Controller()) as screen:
        server = serve("--preset", "./mix.ini", "--osc-reply", screen.port)
        with closing(Controller(server.osc_port)) as finger:
            fill_strips(server, finger)
            assert_feeds(finger, screen, nodes)
            assert_obeys(finger, nodes)
            screen.drain()
            finger.send("/effect/nonesuch/gain", 1.0)
            assert "nonesuch" in screen.wait_for("/error")
    assert server.process.stop() == 0


def value_at(controller, address):
    return controller.get(address)[address]


def fill_strips(server, finger):
    senders = itertools.count(1)

    def are_full():
        server.send(wire.Batch([wire.Run(f"cog.{i}", 10) for i in range(16)], sender=next(senders)))
        return value_at(finger, "/cog/16/name")

    wait_until(are_full, "the strips to fill")


def assert_feeds(finger, screen, nodes):
    receivers = [node for node in nodes if node.receives and node.address != "/error"]
    addresses = {node.address for node in receivers}
    (sync,) = [node for node in nodes if node.address == "/subscribe"]
    wait_until(lambda: addresses <= set(screen.drain()), "every control to be fed")
    screen.state.clear()
    finger.send(sync.address, *sync.arguments())
    wait_until(lambda: addresses <= set(screen.drain()), "the sync button to feed them again")
    for node in receivers:
        value = screen.state[node.address]
        assert isinstance(value, str) == (node.type == "LABEL"), node.address
        if node.address.startswith("/slot/"):
            assert value == node.text
        elif node.type != "LABEL":
            assert 0 <= value <= int(node.properties.get("steps", 2)) - 1, node.address


def assert_obeys(finger, nodes):
    # A strip must hold its cog until its controls are tried, and a snapshot be saved before it is loaded.
    def turn(node):
        return [word in node.address for word in ("/load/", "/release")]

    for node in sorted((node for node in nodes if node.sends), key=turn):
        for value in node.arguments():
            assert finger.order(node.address, value) == []
            if node.receives or node.address.endswith("/effect"):
                assert value_at(finger, node.address) == pytest.approx(value, abs=0.002), node.address
            elif node.address.startswith("/preset/load/"):
                assert value_at(finger, "/preset/name") == node.address.rpartition("/")[2]
