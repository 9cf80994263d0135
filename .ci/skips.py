#!/usr/bin/python3
"""skips.py BUILD [JUNIT]: fails if a test in BUILD, or in pytest's report, skipped without being in allowed-skips."""

import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree


def unit_skips(build: str) -> Iterator[str]:
    results = list(Path(build).glob("tests/*/*.trs"))
    if not results:
        sys.exit(f"no test has run in {build}")
    for result in results:
        if ":test-result: SKIP" in result.read_text():
            yield f"{result.with_suffix('')}: all of it"
        log = result.with_suffix(".log").read_text(errors="replace")
        yield from {f"{result.with_suffix('')}: {case}" for case in re.findall(r"^\[  SKIPPED \] (\w+)$", log, re.M)}


def e2e_skips(report: str) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        for skip in case.iter("skipped"):
            yield f"{case.get('classname', '').rpartition('.')[2]}.{case.get('name')}: {skip.get('message')}"


lines = Path(__file__).with_name("allowed-skips").read_text().splitlines()
allowed = [line for line in lines if line and not line.startswith("#")]
skips = [*unit_skips(sys.argv[1]), *(skip for report in sys.argv[2:] for skip in e2e_skips(report))]
refused = [skip for skip in skips if not any(fnmatchcase(skip, pattern) for pattern in allowed)]
sys.exit("\n".join(f"skipped, and not in .ci/allowed-skips: {skip}" for skip in refused) or None)
