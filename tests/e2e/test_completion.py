"""Completion: what is offered, and that Tab gets it in real shells."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness.processes import run
from harness.waiting import wait_until
from test_manuals import options_in_help

# What is typed before Tab, and the line after it.
LINES = {
    "earshot aud": "earshot audition",
    "earshot audition bagp": "earshot audition bagpipes",
    "earshot demo --seconds 5 retr": "earshot demo --seconds 5 retry-storm",
    "earshot serve --preset=gearb": "earshot serve --preset=gearbox",
    "earshot serve --map fs.write=whi": "earshot serve --map fs.write=whistle",
    "earshot run --probes proc,tra": "earshot run --probes proc,trace",
    "earshot ctl --osc host:7441 unr": "earshot ctl --osc host:7441 unroute",
    "earshot diff --fail-over 20% a.ear eve": "earshot diff --fail-over 20% a.ear events.csv",
    "earshot render -o out.wav eve": "earshot render -o out.wav events.csv",
    "earshot run --server=host:1 -- earshot-test --patt": "earshot run --server=host:1 -- earshot-test --pattern",
    "earshot-proc --sin": "earshot-proc --since-start",
}


@pytest.fixture
def offered(prefix):
    def ask(*words):
        lines = run(prefix / "share/earshot/candidates", *words).stdout.splitlines()
        return {line.partition("\t")[0] for line in lines[1:]}

    return ask


def test_every_command_offers_the_options_in_its_help(commands, offered, prefix):
    for command in commands:
        assert offered(*command, "-") == options_in_help(run(*command, "--help").stdout)
        assert (prefix / "share/bash-completion/completions" / command[0]).exists()
    assert offered("earshot", "") == {command[1] for command in commands if command[1:]}


def test_arguments_are_offered_by_their_kind(offered):
    assert offered("earshot", "render", "--channels", "") == {"2", "4", "8"}
    mine = Path(os.environ["XDG_CONFIG_HOME"], "earshot/presets")
    mine.mkdir(parents=True)
    (mine / "night.ini").touch()
    kinds = set(re.findall(r"^(\w+):", run("earshot", "effects").stdout, re.M))
    assert {"stats", "gain", "db", "pan", "root", "scale", "remove", "save"} < offered("earshot", "ctl", "")
    assert all(re.fullmatch("[a-z]+", verb) for verb in offered("earshot", "ctl", ""))
    assert {"night", "default", "calm"} < offered("earshot", "ctl", "load", "")
    assert offered("earshot", "ctl", "mute", "") == kinds | {"master"}
    assert offered("earshot", "ctl", "mute", "rain", "") == {"on", "off"}
    assert offered("earshot", "ctl", "map", "fs.*", "") == offered("earshot", "effects", "rain", "") == kinds
    assert offered("earshot-test", "--pattern", "") == {"steady", "poisson", "sweep", "burst"}
    assert offered("earshot-log", "a.log", "") == offered("earshot", "report", "a.csv", "") == {":files"}
    assert offered("earshot", "render", "--stems", "") == {":directories"}
    assert offered("earshot", "run", "--pid", "") == {":pids"}
    assert offered("earshot", "run", "make", "--pre") == {":command 2"}
    for nothing in (["ctl", "stats", ""], ["serve", "--delay", ""], ["layout", ""], ["no-such", ""]):
        assert not offered("earshot", *nothing)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_tab_completes(shell, prefix, spawn):
    if not shutil.which(shell) or not Path("/usr/share/bash-completion/bash_completion").exists():
        pytest.skip("needs zsh and bash-completion")
    # Ctrl-T writes the line down and clears it.
    Path("bashrc").write_text(
        f"""XDG_DATA_DIRS={prefix}/share; . /usr/share/bash-completion/bash_completion
        bind -x '"\\C-t": echo "$READLINE_LINE" >>lines; READLINE_LINE='; PS1='ready> '"""
    )
    Path(os.environ["HOME"], ".zshrc").write_text(
        f"""fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D
        note() {{ print -r -- $BUFFER >>lines; BUFFER= }}; zle -N note; bindkey -e '^T' note; PS1='ready> '"""
    )
    Path("events.csv").touch()
    Path("lines").touch()
    keyboard, terminal = os.openpty()
    arguments = {"bash": ["--rcfile", "bashrc"], "zsh": ["--no-globalrcs"]}[shell]
    spawn("setsid", "--ctty", shell, *arguments, "-i", stdin=terminal, stdout=terminal, stderr=terminal,
          start_new_session=False, env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    os.set_blocking(keyboard, False)
    with open(keyboard, "r+b", buffering=0) as screen:
        shown = bytearray()

        def look():
            shown.extend(screen.read() or b"")
            return shown

        wait_until(lambda: b"ready> " in look(), "a prompt")
        for count, (typed, completed) in enumerate(LINES.items()):
            shown.clear()
            screen.write(f"{typed}\t".encode())
            # Until the line editor has the terminal again, a key could be taken for something else.
            wait_until(lambda: typed[-3:].encode() in look(), "the echo")
            screen.write(b"\x14")
            lines = wait_until(lambda: look() and Path("lines").read_text().splitlines()[count:], typed)
            assert lines[0].strip() == completed
