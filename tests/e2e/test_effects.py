"""earshot effects lists what presets accept, and earshot-preset(5) agrees with it."""

import re

from harness.processes import run
from harness.soundfile import write_sound


def listed(*names):
    """{kind: {parameter: (range, default)}}"""
    kinds = {}
    for paragraph in run("earshot", "effects", *names).stdout.split("\n\n"):
        heading, *lines = paragraph.splitlines()
        rows = [re.fullmatch(r"  (\w+) += (\S+) +(\S+ to \S+(?: \w+)?)  +\S.*", line) for line in lines]
        assert re.fullmatch(r"\w+: \S.*", heading) and all(rows), paragraph
        kinds[heading.partition(":")[0]] = {row[1]: (row[3], row[2]) for row in rows}
    return kinds


def documented(page):
    """The same, from the manual's table."""
    table = page.partition(".It Sy Kind Ta")[2].partition("\n.El")[0].replace("\\-", "-")
    kinds = {}
    for kind, name, span, default in re.findall(r"^\.It (\w*) ?Ta (\w+) Ta (.+?) Ta (\S+) Ta ", table, re.M):
        if kind:
            params = kinds[kind] = {}
        params[name] = (span, default)
    return kinds


def test_lists_each_parameter_with_its_range_and_default():
    kinds = listed()
    assert {"geiger", "whistle", "bagpipes", "gear", "wood", "bell", "rain", "wind"} <= kinds.keys()
    assert kinds["whistle"]["pitch"] == ("220 to 1320 Hz", "523.25")
    assert kinds["geiger"]["ring"] == ("0.00005 to 0.002 s", "0.0003")


def test_lists_only_the_kinds_named():
    assert list(listed("wind", "Rain")) == ["wind", "rain"]


def test_unknown_kind_is_refused_by_name():
    done = run("earshot", "effects", "rain", "bel", status=2)
    assert '"bel"' in done.stderr and not done.stdout


def test_presets_accept_both_ends_of_every_range(tmp_path):
    events, preset = tmp_path / "events.csv", tmp_path / "ends.ini"
    events.write_text("time,type,quality\n0,test.tick,0.5\n")
    write_sound(tmp_path / "click.wav", [0.5, -0.5], 48000)
    for end in (0, 2):
        preset.write_text(
            "".join(
                f"[effect {kind}]\n" + "".join(f"{name} = {span.split()[end]}\n" for name, (span, _) in params.items())
                for kind, params in listed().items()
            )
            + "[effect sample]\nfile = click.wav\n"
        )
        run("earshot", "render", events, "-o", tmp_path / f"{end}.wav", "--preset", preset)


def test_preset_manual_has_the_same_kinds_and_parameters(prefix):
    assert documented((prefix / "share/man/man5/earshot-preset.5").read_text()) == listed()
