"""Child processes that cannot hang a test or outlive it."""

import contextlib
import os
import signal
import subprocess
import tempfile

from harness.waiting import PATIENCE_S, wait_until


def raise_priority():
    """A preexec_fn for audio processes: where it is allowed, other work on the machine then spoils fewer takes."""
    with contextlib.suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, -15)
        # Where the kernel shares processors out by session, that alone does nothing.
        with contextlib.suppress(OSError), open("/proc/self/autogroup", "w") as group:
            group.write("-15")


class Process:
    """A command in a session of its own. Its output so far is in .stdout and .stderr."""

    def __init__(self, *argv, **options):
        self.argv = [arg if isinstance(arg, bytes) else str(arg) for arg in argv]
        self._files = {name: tempfile.TemporaryFile("ab+") for name in ("stdout", "stderr")}
        options = {"stdin": subprocess.DEVNULL, "start_new_session": True, **self._files, **options}
        self.popen = subprocess.Popen(self.argv, **options)
        self.pid = self.popen.pid

    def _read(self, name):
        fd = self._files[name].fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="surrogateescape")

    @property
    def stdout(self):
        return self._read("stdout")

    @property
    def stderr(self):
        return self._read("stderr")

    @property
    def running(self):
        return self.popen.poll() is None

    def wait_until(self, condition, what):
        """Like wait_until(), but fails at once if the process ends first."""

        def check():
            was_running = self.running
            value = condition()
            assert value or was_running, f"{self.argv[0]} ended before {what}: {self.stderr}"
            return value

        return wait_until(check, what)

    def wait_for(self, text):
        """Waits until the process has printed the text, on either stream."""
        self.wait_until(lambda: text in self.stderr or text in self.stdout, f"printing {text!r}")

    def wait(self, timeout=PATIENCE_S):
        """Returns the exit status."""
        return self.popen.wait(timeout)

    def stop(self, number=signal.SIGTERM):
        """Signals the process alone, and returns its exit status."""
        self.popen.send_signal(number)
        return self.wait()

    def show(self):
        """Prints the end of its standard error, which pytest shows if the test has failed."""
        print(f"--- {self.argv}\n{self.stderr[-2000:]}".encode(errors="replace").decode())

    def _signal_group(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._signal_group(signal.SIGTERM)
        self._signal_group(signal.SIGCONT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(10)
        self._signal_group(signal.SIGKILL)
        self.popen.kill()
        self.popen.__exit__(*exception)
        for file in self._files.values():
            file.close()


def run(*argv, status=0, input="", timeout=PATIENCE_S, **options):
    """Runs a command to its end and checks its exit status, unless that is None."""
    with tempfile.TemporaryFile() as stdin:
        stdin.write(input if isinstance(input, bytes) else input.encode())
        stdin.seek(0)
        with Process(*argv, **{"stdin": stdin, **options}) as process:
            done = subprocess.CompletedProcess(argv, process.wait(timeout), process.stdout, process.stderr)
    assert status in (None, done.returncode), f"{argv} exited with {done.returncode}: {done.stderr}"
    return done
