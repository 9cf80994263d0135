"""Finding what a command started, wherever it has gone since."""

import contextlib
import os
from pathlib import Path


def started_by_this_test():
    """Maps pid to arguments for each live process that has this test's own HOME, which all its children inherit."""
    mark = b"HOME=" + os.environb[b"HOME"]
    found = {}
    for directory in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (directory / "environ").read_bytes().split(b"\0"):
                found[int(directory.name)] = (directory / "cmdline").read_text().split("\0")[:-1]
    return found
