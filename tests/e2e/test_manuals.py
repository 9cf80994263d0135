"""Every installed program and subcommand describes itself, and its manual agrees."""

import re

from harness.processes import run

COMMON = {"-h", "--help", "--version"}


def options_in_help(text):
    rows = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", text, re.M)
    return {option for row in rows for option in row if option}


def options_in_page(text):
    """Those that the synopsis names or that have an entry. Other programs' may appear in the prose."""
    synopsis = text.partition(".Sh SYNOPSIS")[2].partition(".Sh ")[0]
    entries = "\n".join(re.findall(r"^\.It Fl .*", text, re.M))
    return [
        {"-" + name.replace("\\-", "-").replace("Fl ", "-") for name in re.findall(r"\bFl ((?:Fl )?\S+)", part)}
        - {"--"}
        for part in (synopsis, entries)
    ]


def test_all_answer_help_and_version(commands):
    version = run("pkg-config", "--modversion", "earshot").stdout
    for command in commands:
        name = " ".join(command)
        helped = run(*command, "--help")
        assert helped.stdout.startswith(f"Usage: {name} ") and not helped.stderr
        assert run(*command, "--version").stdout == f"{name} {version}"
        assert "--no-such-option" in run(*command, "--no-such-option", status=2).stderr


def test_manuals_name_the_options_in_help_and_no_other(commands, prefix):
    faults = []
    for command in commands:
        page = prefix / "share/man/man1" / f"{'-'.join(command)}.1"
        options = options_in_help(run(*command, "--help").stdout)
        assert COMMON <= options
        if not page.exists():
            faults.append(f"{page.name} is not installed")
            continue
        synopsis, entries = options_in_page(page.read_text())
        faults += [f"{page.name} has no entry for {name}" for name in sorted(options - entries) if name[:2] == "--"]
        faults += [f"{page.name} invents {option}" for option in sorted((synopsis | entries) - options)]
    assert not faults, "\n".join(faults)
