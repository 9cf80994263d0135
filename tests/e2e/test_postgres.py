"""earshot-postgres, against a real server."""

import json
import os
import signal
import tempfile
from pathlib import Path

import pytest
from harness.postgres import OWNER, TOOLS, Postgres
from harness.processes import Process, run
from harness.waiting import wait_until


@pytest.fixture(autouse=True)
def built(prefix, monkeypatch):
    if not (prefix / "bin/earshot-postgres").exists():
        pytest.skip("built without libpq")
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def postgres():
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        server = Postgres(Path(directory))
        with Process(*server.argv, "-c", "autovacuum=off", cwd=directory, env={}, **OWNER) as process:
            server.wait_until_ready()
            server.ask("create role monitor login in role pg_monitor; create role plain login;"
                       "create table a (word text); create table b (word text)")
            yield server
            process.stop(signal.SIGQUIT)


@pytest.fixture
def watch(postgres, spawn):
    def start(user="monitor"):
        probe = spawn("earshot-postgres", "--ready-fd", 1, postgres.conninfo(user) + " password=hunter2")
        probe.wait_for("\n")
        return probe

    yield start
    postgres.ask("select pg_terminate_backend(pid) from pg_stat_activity"
                 " where backend_type = 'client backend' and pid <> pg_backend_pid()")


def hear(sink, type, detail, note=""):
    try:
        wait_until(lambda: (detail, note) in {(run.detail, run.note) for run in sink.runs(type)}, type)
    finally:
        print({(run.type, run.detail, run.note) for run in sink.runs()})


def hear_heartbeats(sink, count):
    before = len(sink.batches())
    wait_until(lambda: sum(not batch.runs for batch in sink.batches()[before:]) >= count, "heartbeats")


def test_idle_sessions_and_background_processes_are_silent(postgres, watch, spawn, sink):
    postgres.session(spawn, "select 'done'").wait_for("done")
    postgres.session(spawn, "begin; lock a").wait_for("LOCK TABLE")
    probe = watch()
    hear_heartbeats(sink, 3)
    # The WAL writer may be caught writing out what came before.
    assert sum(sink.counts().values()) <= 2
    assert probe.stop() == 0 and not probe.stderr


def test_waits_are_types_and_no_literal_or_password_leaves(postgres, watch, spawn, sink):
    probe = watch()
    postgres.session(spawn, r"select pg_sleep(60), 'hunter2' a, E'\'hunter2' b, $x$hunter2$x$ c /* hunter2 */")
    postgres.session(spawn, f"select pg_sleep(60) as cut, '{'hunter2' * 500}'")
    hear(sink, "db.wait.timeout.pgsleep", "select pg_sleep(?), ? a, ? b, ? c")
    hear(sink, "db.wait.timeout.pgsleep", "select pg_sleep(?) as cut, ?")
    postgres.session(spawn, "select /* a /* b */ it's */ 'hunter2', pg_sleep(60)")
    hear(sink, "db.wait.timeout.pgsleep", "select ?, pg_sleep(?)")
    postgres.session(spawn, "do 'begin loop end loop; end'")
    hear(sink, "db.busy", "do ?")
    assert b"hunter2" not in b"".join(sink.datagrams()) + Path(f"/proc/{probe.pid}/cmdline").read_bytes()


@pytest.mark.parametrize("holds, waits, event, state, statement", [
    ("begin; lock a; select 'hunter2'", "lock a", "relation", "idle in transaction after", "begin; lock a; select ?"),
    ("begin; lock a; select pg_sleep(60)", "lock a", "relation", "running", "begin; lock a; select pg_sleep(?)"),
    ("select pg_advisory_lock(7)", "select pg_advisory_lock(7)", "advisory", "idle after",
     "select pg_advisory_lock(?)"),
])
def test_a_lock_wait_names_the_head_of_its_chain(postgres, watch, spawn, sink, holds, waits, event, state, statement):
    head = postgres.session(spawn, holds)
    locks = "select count(*) from pg_locks where granted and mode ~ 'Exclusive' and locktype = '{}' and pid = {}"
    wait_until(lambda: postgres.ask(locks.format(event, head.backend)) != "0", "the first lock")
    middle = postgres.session(spawn, f"begin; lock b; {waits}")
    wait_until(lambda: postgres.ask(locks.format("relation", middle.backend)) != "0", "the second lock")
    postgres.session(spawn, "insert into b values ('hunter2')")
    watch()
    note = f"held by pid {head.backend}, {state} {statement}"
    hear(sink, "db.wait.lock.relation", "insert into b values (?)", note)
    hear(sink, "db.blocked", statement, note)
    assert sink.runs(f"db.wait.lock.{event}") and b"hunter2" not in b"".join(sink.datagrams())


def test_a_missing_role_is_one_line(watch, sink):
    probe = watch("plain")
    hear_heartbeats(sink, 1)
    assert probe.stop() == 0
    assert probe.stderr.count("\n") == 1 and 'GRANT pg_monitor TO "plain"' in probe.stderr


def test_it_outlasts_a_frozen_backend_and_a_refusal(postgres, watch, spawn, sink):
    probe = watch()
    backend = int(postgres.ask("select pid from pg_stat_activity where application_name = 'earshot-postgres'"
                               " order by backend_start desc limit 1"))
    postgres.ask("alter role monitor nologin")
    os.kill(backend, signal.SIGSTOP)
    try:
        probe.wait_for("no answer in 5 s")
        assert len(sink.batches()) >= 3
        wait_until(lambda: sink.runs("db.connect.failed"), "a refusal")
    finally:
        os.kill(backend, signal.SIGCONT)
        postgres.ask("alter role monitor login")
    probe.wait_for("connected again")
    postgres.session(spawn, "select pg_sleep(60)")
    hear(sink, "db.wait.timeout.pgsleep", "select pg_sleep(?)")
    assert probe.stop() == 0 and probe.stderr.count("\n") == 2


@pytest.mark.parametrize("arguments, status, words", [
    (["host={} password=hunter2"], 1, "No such file"),
    (["host={}", "password=hunter2"], 2, "one argument"),
    (["host={} password=my hunter2"], 2, "CONNINFO is not"),
    (["postgresql://me:hunter2%zz@/db?host={}"], 2, "CONNINFO is not"),
    (["postgresql://me:a@hunter2@/db?hostaddr=127.0.0.1&port={port}"], 2, "CONNINFO is not"),
    (["postgresql://me:hunter2/a@/db?host={}"], 2, "CONNINFO is not"),
    (["postgress://me:hunter2@/db"], 2, "CONNINFO is not"),
])
def test_a_refusal_names_its_cause_and_not_the_password(tmp_path, port, monkeypatch, arguments, status, words):
    with tempfile.TemporaryDirectory() as empty:
        monkeypatch.setenv("PGHOST", empty)
        said = run("earshot-postgres", *(word.format(empty, port=port) for word in arguments), status=status).stderr
    assert words in said and "hunter2" not in said


def test_under_pgbench_a_held_lock_is_the_only_incident(postgres, watch, spawn, serve):
    run(TOOLS / "pgbench", "-iq", postgres.conninfo())
    bench = spawn(TOOLS / "pgbench", "-n", "-c", 4, "-T", 300, "-P", 1, postgres.conninfo())
    bench.wait_for("progress")
    server = serve("-o", "out.wav")
    watch()

    def incidents():
        return json.loads(run("earshot", "what", "--json", "--osc", server.osc).stdout)["incidents"]

    def let_pass(seconds):
        for _ in range(seconds):
            lines = bench.stderr.count("progress")
            bench.wait_until(lambda: bench.stderr.count("progress") > lines, "progress")

    let_pass(8)
    assert server.stats()["received"] > 50 and incidents() == []
    holder = postgres.session(spawn, "begin; lock pgbench_branches")
    holder.wait_for("LOCK TABLE")
    let_pass(3)
    wait_until(incidents, "an incident")
    holder.popen.stdin.close()
    let_pass(2)
    (incident,) = incidents()
    cause = incident["causes"][0]
    assert (cause["type"], cause["change"]) == ("db.blocked", "started")
    assert cause["note"] == f"held by pid {holder.backend}, idle in transaction after begin; lock pgbench_branches"
    assert cause["note"] in run("earshot", "what", "--osc", server.osc).stdout


@pytest.mark.parametrize("before, after, changes", [(2, 0, []), (0, 2, []), (2, 40, ["faster"])])
def test_a_sampled_wait_is_an_incident_only_when_sessions_pile_up(before, after, changes):
    rows = [f"{second + n / rate:.3f},{type},0.5\n" for second in range(100)
            for type, rate in (("db.busy", 20), ("db.wait.io.walsync", before if second < 60 else after))
            for n in range(rate)]
    rows.sort(key=lambda row: float(row.split(",")[0]))
    Path("waits.csv").write_text("time,type,quality\n" + "".join(rows))
    found = json.loads(run("earshot", "what", "--json", "waits.csv").stdout)["incidents"]
    assert [incident["causes"][0]["change"] for incident in found] == changes
