"""The probes in docs/own-probe.md work as they are printed."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness.processes import run

PAGE = (Path(__file__).parent / "../../docs/own-probe.md").read_text()
# The system's own rustc, as rustup's does not work in the tests' empty home.
RUSTC = shutil.which("rustc", path="/usr/bin:/usr/local/bin") or "/usr/bin/rustc"
COMMANDS = {
    "sh": ["sh probe.sh"],
    "python": [f"{sys.executable} probe.python"],
    "go": ["go build -o probe probe.go", "./probe"],
    "rust": [f"{RUSTC} probe.rust -o probe", "./probe"],
}


@pytest.mark.parametrize("language", COMMANDS)
def test_it_sends_its_ten_events(serve, port, language):
    if not shutil.which(COMMANDS[language][0].split()[0]):
        pytest.skip(f"needs a {language} compiler")
    (source,) = re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)
    Path(f"probe.{language}").write_text(source.replace("7440", str(port)))
    server = serve("-o", "out.wav", "--delay", 200)
    for command in COMMANDS[language]:
        run(*command.split(), timeout=120)
    stats = server.settle(played=10)
    assert [(cog["type"], cog["count"]) for cog in stats["cogs"]] == [("job.done", 10)]
    assert [stats[name] for name in ("invalid", "lost", "duplicates")] == [0, 0, 0]
