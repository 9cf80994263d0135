"""Senders that keep to the clock."""

import contextlib
import itertools
import threading
import time

from harness import network, wire


def send_paced(port, timed_datagrams, stopping=None):
    """Sends each (nanoseconds from now, bytes) when its time comes."""
    origin_ns = time.monotonic_ns()
    with network.udp_socket() as sender:
        for due_ns, datagram in timed_datagrams:
            wait_ns = origin_ns + due_ns - time.monotonic_ns()
            if wait_ns > 0:
                (stopping.wait if stopping else time.sleep)(wait_ns / 1e9)
            if stopping and stopping.is_set():
                return
            sender.sendto(datagram, ("127.0.0.1", port))


def _batches(type, times_ns, span_ns):
    time_ns = next(times_ns)
    for sequence in itertools.count():
        start_ns, ticks = sequence * span_ns, []
        while time_ns < start_ns + span_ns:
            ticks.append((time_ns - start_ns, 0.5))
            time_ns = next(times_ns)
        runs = [wire.Run(type, len(ticks), ticks=ticks)] if ticks else []
        batch = wire.Batch(runs, sequence=sequence, start_ns=10**12 + start_ns, span_ns=span_ns)
        yield start_ns + span_ns, wire.encode(batch)


@contextlib.contextmanager
def meanwhile(work):
    """Runs work(stopping) in a thread. It must return once that event is set."""
    stopping = threading.Event()
    thread = threading.Thread(target=work, args=(stopping,))
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def ticking(port, type, gaps_ns, span_ns=5_000_000):
    """Meanwhile, sends batches of ticks that are these gaps apart, round and round."""
    times_ns = itertools.accumulate(itertools.cycle(gaps_ns))
    return meanwhile(lambda stopping: send_paced(port, _batches(type, times_ns, span_ns), stopping))
