"""./bootstrap's choice of packages and its output, with stand-ins for apt, configure and make."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness.processes import run

SOURCE = Path(__file__).parents[2]

# The system is three files. "absent" lists what is not installed, "unoffered" what apt does not know, and
# "conflicting" what it could install only by removing something.
STAND_INS = {
    "dpkg-query": 'grep -qxF "$4" $SYSTEM/absent || echo installed',
    "apt-cache": """
        if [ $# = 1 ]; then [ -e $SYSTEM/no-lists ] || echo " 500 file:/mirror stable/main amd64 Packages"
        elif [ -e $SYSTEM/no-lists ] || grep -qxF "$2" $SYSTEM/unoffered; then echo "  Candidate: (none)"
        else echo "  Candidate: 1.0"; fi""",
    "apt-get": """
        case "$*" in
        *update) rm -f $SYSTEM/no-lists; echo update >>$SYSTEM/done; exit;;
        *--no-remove*) ;;
        *) exit 1;;
        esac
        printf '%s\\n' "$@" >$SYSTEM/asked
        ! grep -xFf $SYSTEM/asked $SYSTEM/unoffered $SYSTEM/conflicting || exit 100
        [ $1 != --simulate ] || exit 0
        grep -xFf $SYSTEM/asked $SYSTEM/absent >>$SYSTEM/done
        grep -vxFf $SYSTEM/asked $SYSTEM/absent >$SYSTEM/left; mv $SYSTEM/left $SYSTEM/absent""",
    "sudo": 'exec "$@"',
    "configure": 'echo "checking for gcc... gcc"; echo "configure: WARNING: earshot-net is not built" >&2',
    "make": """
        case "$*" in
        *TESTS=) echo "  CC       a_test.o";;
        *check-e2e) echo "7 passed";;
        *check*) echo "${UNIT_RESULT:=PASS}: a_test"; [ $UNIT_RESULT = PASS ];;
        *print-bindir) echo "$SYSTEM/usr/bin";;
        *print-libdir) echo "$SYSTEM/usr/lib";;
        *install-binPROGRAMS*)
            [ -z "$NO_STATIC_LIBC" ] || exit 2
            for word; do folder=${word#bindir=}; done; mkdir "$folder"; touch "$folder/earshot";;
        *install) echo "libtool: install";;
        *) [ -z "$BREAK" ] || echo "a.c:1: error: $BREAK" >&2; seq -f "  CC       %g.o" 50; [ -z "$BREAK" ];;
        esac""",
}


@pytest.fixture
def bootstrap(isolated, tmp_path, monkeypatch):
    """bootstrap(*arguments, absent=...) runs it. The result's "installed" is what apt-get installed."""
    system = tmp_path / "system"
    system.mkdir()
    for name, script in STAND_INS.items():
        (system / name).write_text(f"#!/bin/sh\n{script}\n")
        (system / name).chmod(0o755)
    shutil.copy(SOURCE / "bootstrap", ".")
    shutil.move(system / "configure", ".")
    Path("Makefile.in").touch()
    monkeypatch.setenv("SYSTEM", str(system))
    monkeypatch.setenv("PATH", str(system), prepend=os.pathsep)
    monkeypatch.delenv("EXTRA_PACKAGES", raising=False)
    monkeypatch.delenv("STATIC", raising=False)

    def start(*arguments, absent="", unoffered="", conflicting="", status=0):
        for name, words in dict(absent=absent, unoffered=unoffered, conflicting=conflicting, done="").items():
            (system / name).write_text("".join(f"{word}\n" for word in words.split()))
        done = run("./bootstrap", *arguments, status=status)
        actions = set((system / "done").read_text().split())
        done.installed, done.updated = actions - {"update"}, "update" in actions
        return done

    return start


PIPEWIRE_JACK = "pipewire-jack pipewire-audio-client-libraries"
PERF = f"linux-perf linux-tools-{os.uname().release}"


@pytest.mark.parametrize(
    "absent, unoffered, expected",
    [
        ("pulseaudio", "", "pipewire-jack"),
        ("", "pipewire-jack", "pipewire-audio-client-libraries"),
        ("pulseaudio pipewire-pulse", "", "pipewire-jack"),
        ("pipewire-pulse", "", "jackd2"),
        ("pulseaudio pipewire-pulse pipewire", "", "jackd2"),
    ],
)
def test_it_installs_what_plays_on_this_desktop(bootstrap, absent, unoffered, expected):
    assert bootstrap(absent=f"jackd2 {PIPEWIRE_JACK} {absent}", unoffered=unoffered).installed == {expected}


def test_a_headless_build_gets_no_audio_packages(bootstrap):
    absent = f"gcc jackd2 {PIPEWIRE_JACK} libjack-jackd2-dev liblo-dev"
    assert bootstrap("--disable-server", absent=absent).installed == {"gcc"}


def test_a_package_is_found_under_its_other_name(bootstrap):
    assert bootstrap("test", absent=PERF, unoffered="linux-perf").installed == {PERF.split()[1]}


@pytest.mark.parametrize("absent, conflicting, expected", [
    ("pkgconf", "pkgconf", set()),
    ("pkg-config", "pkg-config", set()),
    ("pkg-config pkgconf", "pkg-config", {"pkgconf"}),
])
def test_either_pkg_config_will_do(bootstrap, absent, conflicting, expected):
    assert bootstrap(absent=f"gcc {absent}", conflicting=conflicting).installed == {"gcc"} | expected


@pytest.mark.parametrize("cause", ["unoffered", "conflicting"])
def test_an_optional_package_does_not_stop_the_others(bootstrap, cause):
    done = bootstrap("test", absent="gcc nats-server zsh", **{cause: "nats-server"})
    assert done.installed == {"gcc", "zsh"}
    assert re.search(r"going on without .*: nats-server$", done.stderr, re.M)
    assert not bootstrap("test", absent="nats-server", **{cause: "nats-server"}).updated


def test_a_new_container_gets_its_package_lists_first(bootstrap):
    Path("system/no-lists").touch()
    assert bootstrap(absent="clang").installed == {"clang"}


def test_jack_1_is_named_and_left_alone(bootstrap):
    done = bootstrap(absent="gcc libjack-jackd2-dev", conflicting="libjack-jackd2-dev", status=1)
    assert done.installed == {"gcc"}
    assert "JACK 1 is installed" in done.stderr and "configuring" not in done.stderr


def test_the_build_goes_to_the_log_but_what_is_left_out_is_said(bootstrap):
    done = bootstrap()
    assert not done.stdout and not re.search("CC|checking|libtool", done.stderr)
    assert "earshot-net is not built" in done.stderr
    assert "CC       50.o" in Path("build/bootstrap.log").read_text()


def test_a_terminal_gets_a_progress_line(bootstrap):
    bootstrap()
    shown = run("script", "-qec", "./bootstrap", "/dev/null").stdout
    assert "compiling (49)" in shown and "compiling (50)" in shown and "CC" not in shown


def test_a_failed_build_shows_its_error(bootstrap, monkeypatch):
    monkeypatch.setenv("BREAK", "no such type")
    done = bootstrap(status=1)
    assert "a.c:1: error: no such type" in done.stderr and "build/bootstrap.log" in done.stderr
    assert "PATH" not in done.stderr


@pytest.mark.parametrize(
    "arguments, static, place",
    [
        ("build", "", "build/prefix"),
        ("install", "", "system/usr"),
        ("static", "no", "build/prefix"),
        ("install", "no", None),
        ("install --disable-server", "", None),
        ("test", "", None),
    ],
)
def test_static_programs_go_where_via_looks(bootstrap, monkeypatch, tmp_path, arguments, static, place):
    monkeypatch.setenv("STATIC", static)
    bootstrap(*arguments.split())
    expected = [tmp_path / f"{place}/lib/earshot/static/{os.uname().machine}/earshot"] if place else []
    assert list(tmp_path.glob("**/static/*/earshot")) == expected


def test_a_failed_static_build_is_only_said(bootstrap, monkeypatch):
    monkeypatch.setenv("NO_STATIC_LIBC", "1")
    done = bootstrap()
    assert "going on without the static programs" in done.stderr and "export PATH" in done.stderr


def test_test_results_are_shown(bootstrap, monkeypatch):
    assert bootstrap("test").stdout == "PASS: a_test\n7 passed\n"
    monkeypatch.setenv("UNIT_RESULT", "FAIL")
    assert bootstrap("test", status=1).stdout == "FAIL: a_test\n"
