#!/usr/bin/python3
"""What a server with nothing to play costs, beside a JACK client that does nothing on a jackd of its own.

Usage: idle.py BINDIR

It is measured when new, and again after 160,000 events a second have come and gone. libjack locks all of jackd's shared
memory into each client that may lock so much, so the size is also taken under Debian's usual limit.
"""

import os
import sys
import time

sys.dont_write_bytecode = True
from rig import Rig, Server, memory_mib, network, result, shares_of_core  # noqa: E402
from harness.jack import Jackd  # noqa: E402

PERIODS, LOOKS, LOOK_S, RING_OUT_S = (128, 1024), 5, 1, 3
SHARE_MAX, RESIDENT_MAX_MIB, USUAL_LOCK_MIB = 0.005, 32, 8


def play(rig, server):
    if rig.simulate([server.port], hosts=8, rate=2000, interval=5, seconds=2).wait():
        sys.exit("fleet_sim failed")
    time.sleep(RING_OUT_S)


def start_empty_client(rig, period):
    """Of two clients on one jackd, the last to finish also pays for waking it, and that would always be the server."""
    twin = Jackd(rig.spawn)
    twin.name += "-twin"
    twin.wrapper = ("env", f"JACK_DEFAULT_SERVER={twin.name}")
    twin.start(period)
    empty = twin.spawn(rig.programs / "jack_peer")
    empty.wait_for("running")
    return empty


def excess(shares):
    return shares[0] - shares[1]


def look(server, empty, label):
    looks = sorted((shares_of_core([server.process, empty], LOOK_S) for _ in range(LOOKS)), key=excess)
    own, other = looks[LOOKS // 2]
    print(f"{label}: {own:.2%} of a core against {other:.2%}, and {memory_mib(server.process, 'VmRSS'):.1f} MiB")
    return own, other


def size_with_usual_limit(rig):
    wrapper = ["prlimit", f"--memlock={USUAL_LOCK_MIB << 20}"]
    if os.geteuid() == 0:
        wrapper += ["setpriv", "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock"]
    server = Server(rig.spawn, network.free_port(), ["--name", "limited"], wrapper=wrapper)
    play(rig, server)
    return memory_mib(server.process, "VmRSS")


def main(bindir):
    verdicts = []
    for period in PERIODS:
        with Rig(bindir) as rig:
            server = rig.serve(period=period)
            empty = start_empty_client(rig, period)
            looks = [look(server, empty, f"{period} frames, new")]
            play(rig, server)
            looks.append(look(server, empty, f"{period} frames, after playing"))
            own, other = max(looks, key=excess)
            measured = f"{own:.2%} of a core against {other:.2%}: {own - other:.2%} more"
            what, is_met = f"an idle server, {period} frames", own - other < SHARE_MAX
            verdicts.append(result(what, "an empty JACK client", measured, f"under {SHARE_MAX:.1%} more", is_met))
            if period == PERIODS[-1]:
                own_mib, other_mib = (memory_mib(process, "VmRSS") for process in (server.process, empty))
                shared_mib = memory_mib(server.process, "RssShmem")
                limited_mib = size_with_usual_limit(rig)

    target = f"under {RESIDENT_MAX_MIB} MiB"
    what = f"its resident size, if it may lock {USUAL_LOCK_MIB} MiB"
    verdicts.append(result(what, "", f"{limited_mib:.1f} MiB", target, limited_mib < RESIDENT_MAX_MIB))
    measured = f"{own_mib:.1f} MiB against {other_mib:.1f}; {shared_mib:.1f} are jackd's shared memory"
    what = "its resident size, with this user's limit"
    verdicts.append(result(what, "an empty JACK client", measured, target, own_mib < RESIDENT_MAX_MIB))
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
