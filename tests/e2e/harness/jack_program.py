"""The tests' own JACK clients, in tests/e2e/programs."""

from pathlib import Path

from harness.processes import run


def build(name, folder):
    flags = run("pkg-config", "--cflags", "--libs", "jack").stdout.split()
    run("cc", Path(__file__).parents[1] / f"programs/{name}.c", *flags, "-lm", "-o", folder / name)
    return folder / name
