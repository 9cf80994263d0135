"""An LTTng session that records emit_tracepoint.h, on a session daemon that no other program can see."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import rig  # noqa: F401 (it finds the harness)
from harness.processes import Process, run

# A traced program registers with the system's daemon too, through /run and /dev/shm. So those are replaced.
PRIVATE = "mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && EMIT_IS_PRIVATE=1 exec \"$@\""
EVENT_BYTES_MIN = 12  # the two fields and the shortest header


def isolate():
    """Starts this script again in namespaces of its own, whose processes all end with it. Returns why not, or None."""
    if "EMIT_IS_PRIVATE" in os.environ:
        return None
    if not shutil.which("lttng-sessiond") or run("pkg-config", "lttng-ust", status=None).returncode:
        return "needs liblttng-ust-dev and lttng-tools"
    user = ["--map-root-user"] if os.geteuid() else []
    unshare = ["unshare", *user, "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "-c", PRIVATE, "sh"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        return "needs root, or user namespaces"
    os.execvp("unshare", [*unshare, sys.executable, "-B", *sys.argv])


def lttng(*words):
    return run("lttng", "--no-sessiond", *words).stdout


@contextlib.contextmanager
def session_daemon():
    os.environ["LTTNG_HOME"] = os.getcwd()
    os.mkdir("no-sessions")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # A user namespace has no group but root.
    flags = "--no-kernel", "--group=root", "--load=no-sessions", f"--agent-tcp-port={port}"
    with Process("lttng-sessiond", *flags) as daemon:
        daemon.wait_until(lambda: not run("lttng", "--no-sessiond", "list", status=None).returncode, "listening")
        yield daemon


class Recording:
    """Its buffers are large, because an event that is discarded costs less."""

    def __init__(self):
        self._folder = Path("trace").resolve()
        lttng("create", "bench", f"--output={self._folder}")
        lttng("enable-channel", "--userspace", "--subbuf-size=1M", "--num-subbuf=16", "events")
        lttng("enable-event", "--userspace", "--channel=events", "bench:emit")
        lttng("start")

    def finish(self, n_events):
        """Fails unless that many events reached the disk."""
        lttng("stop")
        listing = ElementTree.fromstring(lttng("--mi=xml", "list", "bench"))
        n_discarded = int(listing.find(".//{*}discarded_events").text)
        lttng("destroy")
        size = sum(path.stat().st_size for path in self._folder.rglob("events_*") if path.suffix != ".idx")
        shutil.rmtree(self._folder)
        if n_discarded or size < n_events * EVENT_BYTES_MIN:
            sys.exit(f"LTTng discarded {n_discarded} of {n_events:.0f} events, and wrote {size} bytes")


def consumer_pids():
    """In this namespace, there are none but ours."""
    names = Path("/proc").glob("[0-9]*/comm")
    return [int(path.parent.name) for path in names if path.read_text().startswith("lttng-consumerd")]
