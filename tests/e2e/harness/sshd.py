"""An sshd of the test's own. ssh starts it for each connection, as inetd would, so no port is taken."""

import os
import shutil
from pathlib import Path

import pytest

from harness.processes import run


def ssh_command(directory, path):
    """Returns a command that logs in as this user, with that $PATH and the test's $HOME."""
    sshd = shutil.which("sshd", path="/usr/sbin:/usr/bin")
    if not sshd or not shutil.which("ssh"):
        pytest.skip("needs openssh-server")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    key = directory / "key"
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    (directory / "sshd_config").write_text(
        f"HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n"
        f"PermitUserRC no\nLogLevel QUIET\nSetEnv PATH={path} HOME={os.environ['HOME']}\n"
    )
    (directory / "ssh_config").write_text(
        f"ProxyCommand {sshd} -i -f {directory}/sshd_config\nIdentityFile {key}\nIdentitiesOnly yes\n"
        "IdentityAgent none\nBatchMode yes\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n"
        "LogLevel ERROR\nKexAlgorithms curve25519-sha256\n"
    )
    return f"ssh -F {directory}/ssh_config localhost"
