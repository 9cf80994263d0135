"""Tests wait for conditions, never for a fixed time."""

import time

PATIENCE_S = 30


def wait_until(condition, what="the condition", timeout=PATIENCE_S):
    """Polls until condition() is true, and returns its value."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return value
