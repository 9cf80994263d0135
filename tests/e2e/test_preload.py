"""The preload library: what it counts, and that programs do not notice it."""

import collections
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness.processes import run
from harness.waiting import wait_until

PROGRAMS = Path(__file__).parent / "programs"
KNOWN = {
    "mem.alloc": 1001,
    "mem.free": 1001,
    "fs.open": 11,
    "fs.write": 20,
    "fs.read": 10,
    "fs.sync": 1,
    "net.tx": 20,
    "net.rx": 30,
    "net.connect": 1,
}

# Puts a connection at every number, as the first events are about to be sent. Prints what arrives there.
USURPER = """if True:
    import ctypes, os, select, socket, sys
    library = ctypes.CDLL(sys.argv[1])
    assert library.earshot_open(None, None) == 0
    with socket.create_server(("127.0.0.1", 0)) as listener:
        near, far = socket.create_connection(listener.getsockname()), listener.accept()[0]
    for fd, end in enumerate([near, far], 50):
        os.dup2(end.fileno(), fd)
    for fd in range(3, 50):
        os.dup2(50, fd)
    library.earshot_emit(library.earshot_register(b"own"), ctypes.c_float(1))
    library.earshot_close()
    for fd in range(3, 50):
        os.write(fd, b"x")
    os.closerange(3, 51)
    print(b"".join(iter(lambda: os.read(51, 99), b"")))
    sys.stdout.flush()
    os._exit(0)
"""


def compile_c(output, *arguments):
    run("cc", "-O1", "-D_GNU_SOURCE", "-pthread", *arguments, "-o", output)
    return output


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("preload") / "app", "-D_FORTIFY_SOURCE=2", PROGRAMS / "preloaded.c")


@pytest.fixture
def preload(prefix):
    """The start of a command line."""
    return ["env", f"LD_PRELOAD={prefix}/lib/earshot/libearshot-preload.so"]


def peak(sink, type):
    return max(sink.runs(type), key=lambda heard: (heard.peak, heard.note))


def test_a_known_program_is_counted_exactly(preload, program, sink):
    run(*preload, program, "known")
    assert sink.counts() == KNOWN
    assert Path("data").stat().st_mode & 0o700 == 0o600
    assert {batch.source for batch in sink.batches()} == {f"{socket.gethostname()}/app"}
    assert sink.batches()[-1].goodbye
    assert (peak(sink, "mem.alloc").peak, peak(sink, "mem.alloc").note) == (0.75, "262144 bytes")
    total = sum(heard.count * heard.mean for heard in sink.runs("mem.alloc"))
    assert total == pytest.approx(1000 * 0.25 + 0.75, abs=0.01)
    assert peak(sink, "mem.free").peak == pytest.approx(0.75, abs=0.002)
    assert re.fullmatch(r"(data|/dev/null), \d+ [nµm]s", peak(sink, "fs.open").note)
    assert peak(sink, "net.connect").note.startswith("127.0.0.1:9, ")
    assert all(len(heard.ticks) == heard.count for heard in sink.runs("net.rx"))


def test_each_sync_has_its_file_and_a_flood_of_them_is_still_counted(preload, program, sink):
    run(*preload, program, "known")
    assert sink.labels("net.connect") == {("duration", "127.0.0.1:9"): 1}
    assert [set(sink.labels(type)) for type in ("mem.alloc", "fs.read")] == [{("size", "")}, {("duration", "")}]
    code = """if True:
        import os
        for name in "aab" * 5:
            os.fsync(os.open(name, os.O_CREAT | os.O_WRONLY))
        fd = os.memfd_create("quick")
        for _ in range(20000):
            os.fsync(fd)
    """
    run(*preload, sys.executable, "-Sc", code)
    labels = sink.labels("fs.sync")
    assert {detail[-2:]: n for (_, detail), n in labels.items() if detail[-2:] in ("/a", "/b")} == {"/a": 10, "/b": 5}
    assert labels.total() == 1 + 15 + 20000


def test_a_tree_shares_its_source_and_omissions(preload, program, sink):
    omitted = "EARSHOT_OMIT=mem.alloc,cpu.busy,,MEM.free, fs.open,net"
    run(*preload, "EARSHOT_SOURCE=tree", omitted, "sh", "-c", f"{program} known; {program} known")
    assert sink.counts() == {type: 2 * n for type, n in KNOWN.items() if not re.match("mem|fs.open", type)}
    assert {batch.source for batch in sink.batches()} == {"tree"}


def test_counts_agree_with_strace(preload, sink):
    Path("file").write_bytes(bytes(3_000_000))
    tar = ["tar", "cf", "out.tar", "file"]
    run("strace", "-c", "-o", "calls", "-e", "trace=write", *tar)
    run(*preload, *tar)
    assert sink.counts()["fs.write"] == int(Path("calls").read_text().splitlines()[-1].split()[3]) > 250


def test_a_slow_call_is_sent_while_the_program_sleeps(preload, sink, spawn):
    os.mkfifo("fifo")
    fifo = os.open("fifo", os.O_RDWR)
    cat = spawn(*preload, "cat", "fifo", stdout=subprocess.PIPE)
    cat.wait_until(lambda: sink.batches() and not sink.batches()[-1].runs, "a heartbeat")
    os.write(fifo, b"x")
    cat.wait_until(lambda: sink.counts()["fs.read"], "sending the read")
    assert sorted(os.listdir(f"/proc/{cat.pid}/fd")) == ["0", "1", "2", "3"]
    os.close(fifo)
    assert re.fullmatch(r"/.*/fifo, \d+ ms", peak(sink, "fs.read").note)
    assert peak(sink, "fs.read").peak > 0.75
    assert {batch.span_ns for batch in sink.batches() if batch.runs} >= {45_000_000}


def test_only_a_contended_lock_is_heard(preload, program, sink):
    run(*preload, program, "contend")
    (wait,) = sink.runs("lock.wait")
    assert wait.count == 1 and wait.peak > 0.61
    assert re.fullmatch(r"lock 0x[0-9a-f]+, \d+ ms", wait.note)


def test_forks_beside_busy_threads_neither_lose_nor_repeat_events(preload, program, sink):
    run(*preload, program, "threads")
    counts = sink.counts()
    assert (counts["fs.write"], counts["mem.free"]) == (220, 800_000)
    assert counts["mem.alloc"] == 800_004  # glibc allocates once for each thread
    assert collections.Counter(batch.goodbye for batch in sink.batches())[True] == 21


def test_every_ending_sends_the_last_events(preload, program, sink, spawn):
    app = spawn(*preload, program, "endings")
    wait_until(lambda: app.stdout == "last word\n", "the daemon's exec")
    assert sink.counts()["fs.write"] == 1111


@pytest.mark.parametrize("act, n_writes", [("signals", 500), ("manners", 11), ("alone", 100), ("outlive", 5)])
def test_the_program_does_not_notice(preload, program, sink, act, n_writes):
    assert run(*preload, program, act).stdout == ("buffered" if act == "outlive" else "")
    assert sink.counts()["fs.write"] == n_writes


@pytest.mark.parametrize(
    "command",
    ["unshare --user --pid --fork", "setpriv --reuid=65534 --regid=65534 --clear-groups"],
    ids=["unshare", "setpriv"],
)
def test_namespaces_and_privileges_can_change(preload, sink, command):
    if run(*command.split(), "true", status=None).returncode:
        pytest.skip(f"{command} is not allowed here")
    assert run(*preload, *command.split(), "echo", "changed").stdout == "changed\n"
    assert sink.counts()["mem.alloc"]


def test_a_program_may_bring_its_own_malloc(preload, sink):
    allocator = compile_c("liblone.so", "-fno-builtin", "-shared", "-fPIC", PROGRAMS / "lone_malloc.c")
    run(preload[0], f"{preload[1]} ./{allocator}", compile_c("./app", PROGRAMS / "preloaded.c"), "known")
    assert sink.counts() == KNOWN
    assert peak(sink, "mem.free").peak == 0


def test_a_program_may_use_address_sanitizer(preload, sink):
    app = compile_c("./app", "-fsanitize=address", PROGRAMS / "preloaded.c")
    # It crashes now and then under the wide address randomisation of newer kernels.
    if run("setarch", "-R", app, "known", status=None).returncode:
        pytest.skip("AddressSanitizer does not work here")
    assert run("setarch", "-R", *preload, app, "known").stderr == ""
    assert sink.counts()["net.rx"] == KNOWN["net.rx"] and sink.counts()["mem.alloc"] >= KNOWN["mem.alloc"]


@pytest.mark.parametrize("is_preloaded", [False, True])
def test_descriptors_that_the_program_takes_over_are_left_alone(prefix, preload, sink, is_preloaded):
    python = [*preload * is_preloaded, sys.executable]
    assert run(*python, "-c", USURPER, prefix / "lib/libearshot.so.0").stdout == f"{b'x' * 47}\n"
    assert (sink.counts()["own"], sink.counts()["net.tx"]) == (1, 47 * is_preloaded)


def test_a_bad_server_is_named_and_the_program_runs(preload):
    done = run(*preload, "EARSHOT_SERVER=127.0.0.1:99999", "sh", "-c", "(echo ran)")
    assert done.stdout == "ran\n"
    assert re.fullmatch(r'earshot-preload: EARSHOT_SERVER: .*"127.0.0.1:99999".*\n', done.stderr)
