#!/usr/bin/python3
"""The memory and processor time of "earshot what" on a long recording, beside only decoding it.

Usage: what.py BINDIR [SECONDS]

The recording has 10,000 events a second from 100 cogs, for an hour unless SECONDS is given. Needs GNU time.
"""

import json
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
from rig import Rig, result  # noqa: E402

MIB_MAX, RATIO_MAX, RATE = 128, 3, 10_000


def measure(*argv: str | Path) -> tuple[str, float, float]:
    """Returns the output, the processor's seconds and the peak in MiB."""
    output = subprocess.check_output(["time", "-f", "%U %S %M", "-o", "used", *argv], text=True, timeout=1800)
    user_s, system_s, peak_kib = map(float, Path("used").read_text().split())
    return output, user_s + system_s, peak_kib / 1024


def main(bindir: str, seconds: str = "3600") -> bool:
    with Rig(bindir) as rig:
        program = rig.programs / "long_recording"
        subprocess.run([program, "take.ear", seconds], check=True, timeout=1800)
        count, decoding_s, _ = measure(program, "take.ear")
        answer, what_s, peak_mib = measure("earshot", "what", "take.ear", "--json")
    if int(count) != RATE * int(seconds):
        sys.exit(f"the recording holds only {int(count):,} events")
    incidents = json.loads(answer)["incidents"]
    if not incidents or incidents[0]["causes"][0]["type"] != "job.0":
        sys.exit(f"it did not find the fault: {answer}")
    print(f"{int(count):,} events, {len(incidents)} incidents, of which 1 is real")
    is_quick = result("`what` on a long recording", "decoding it",
                      f"{what_s:.1f} s against {decoding_s:.1f} s: {what_s / decoding_s:.2f} times",
                      f"at most {RATIO_MAX} times", what_s <= RATIO_MAX * decoding_s)
    is_small = result("its peak memory", "", f"{peak_mib:.0f} MiB", f"{MIB_MAX} MiB", peak_mib <= MIB_MAX)
    return not (is_quick and is_small)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 3 else __doc__)
