"""A real PostgreSQL server, which listens only on a socket in its own directory."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.processes import run
from harness.waiting import wait_until

TOOLS = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=Path("/absent/initdb")).parent
# It refuses to run as root.
OWNER = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}


class Postgres:
    def __init__(self, directory):
        """Makes a cluster in a directory that any user can write to. Whoever wants it running starts .argv."""
        if not TOOLS.exists():
            pytest.skip("needs PostgreSQL")
        self.directory = directory
        run(TOOLS / "initdb", "--no-sync", "-A", "trust", "-U", "admin", "db", cwd=directory, timeout=120, **OWNER)
        self.argv = [TOOLS / "postgres", "-D", directory / "db", "-k", directory, "-h", "", "-F"]
        self.psql = [TOOLS / "psql", "-XAt", "-v", "ON_ERROR_STOP=1", self.conninfo()]

    def conninfo(self, user="admin"):
        return f"host={self.directory} user={user} dbname=postgres"

    def wait_until_ready(self):
        wait_until(lambda: not subprocess.call([TOOLS / "pg_isready", "-qd", self.conninfo()]), "PostgreSQL")

    def ask(self, sql):
        return run(*self.psql, "-c", sql).stdout.strip()

    def session(self, spawn, sql):
        """Starts the SQL in a session that lasts until its standard input is closed. Adds .backend, a pid."""
        client = spawn(*self.psql, "-c", "select pg_backend_pid()", "-c", sql, "-f", "-", stdin=subprocess.PIPE)
        client.wait_for("\n")
        client.backend = int(client.stdout.split()[0])
        return client
