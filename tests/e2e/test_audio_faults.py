"""An audio server that is crowded, frozen, or will not connect."""

import os
import signal
import time

import pytest
from harness.processes import run
from harness.waiting import wait_until

ANY_PORTS = ("--listen", 0, "--osc", 0)


def expect_peers(audio, port, expected):
    wait_until(lambda: audio.ports().get(f"earshot:{port}") == expected, f"{port} to be connected to {expected}")


def test_servers_that_start_and_stop_together_leave_jackd_working(jackd, spawn):
    for _ in range(int(os.environ.get("EARSHOT_TEST_ROUNDS", 15))):
        servers = [spawn("earshot", "serve", *ANY_PORTS) for _ in range(2)]
        for server in servers:
            server.wait_for("playing")
        for server in servers:
            server.popen.terminate()
        assert [server.wait(5) for server in servers] == [0, 0]
        assert not any("does not answer" in server.stderr for server in servers)
    assert "pretty-name" not in jackd.run("jack_property", "--list", status=None).stdout


def test_osc_goes_on_while_the_audio_server_is_frozen(audio, serve):
    server = serve()
    audio.process.popen.send_signal(signal.SIGSTOP)
    assert "does not answer" in server.ctl("route", "bell", *audio.speakers).stderr
    server.ctl("add", "gong", "bell")
    server.ctl("remove", "wood")
    server.ctl("save", "frozen")
    server.ctl("load", "frozen")
    server.process.wait_for("JACK does not answer")
    audio.process.popen.send_signal(signal.SIGCONT)
    expect_peers(audio, "bell_L", [audio.speakers[0]])
    expect_peers(audio, "gong_R", [])
    expect_peers(audio, "wood_L", None)


@pytest.mark.parametrize("order", [("stats",), ("add", "gong", "bell")])
def test_it_ends_while_the_audio_server_is_frozen(audio, serve, order):
    server = serve()
    audio.process.popen.send_signal(signal.SIGSTOP)
    server.ctl(*order)
    began = time.monotonic()
    assert server.process.stop() == 0
    assert time.monotonic() - began < 5 and "does not answer" in server.process.stderr
    audio.process.stop(signal.SIGKILL)


def test_a_frozen_jackd_is_named_at_the_start(jackd, spawn):
    jackd.process.popen.send_signal(signal.SIGSTOP)
    for process in [spawn("earshot", "serve", *ANY_PORTS), spawn("earshot", "doctor", *ANY_PORTS)]:
        process.wait_for("does not answer")
        assert process.wait() == 1
    jackd.process.stop(signal.SIGKILL)


@pytest.mark.parametrize("mode", ["E", "e"])
def test_a_refused_connection_is_reported(jackd, serve, mode):
    jackd.stop()
    jackd.start(flags=("-a", mode))
    server = serve()
    assert "refuses a connection" in run("earshot", "doctor", *ANY_PORTS, status=1).stdout
    server.process.wait_for("out_L is not connected to system:playback_1: JACK refuses")


def test_a_mistyped_route_is_reported(audio, serve):
    server = serve()
    message = "bell_L is not connected to sytem:playback_3: there is no such port"
    assert message in server.ctl("route", "bell", "sytem:playback_3").stderr
    server.process.wait_for(message)
    assert server.ctl("route", "bell", *audio.speakers).stderr == ""


def test_the_master_follows_the_default_output(pipewire, serve):
    server = serve()
    sink = "factory.name=support.null-audio-sink node.name=phones media.class=Audio/Sink audio.position=[FL FR]"
    ports = "object.linger=true adapter.auto-port-config={mode=dsp position=preserve}"
    run("pw-cli", "create-node", "adapter", f"{{ {sink} {ports} }}")
    run("pw-metadata", 0, "default.audio.sink", '{ "name": "phones" }', "Spa:String:JSON")
    expect_peers(pipewire, "out_R", ["phones:playback_FR"])
    run("pw-cli", "destroy", "phones")
    expect_peers(pipewire, "out_R", ["system:playback_FR"])
    server.process.wait_for("the default output is now system:playback_FL")
    run("pw-cli", "destroy", "system")
    server.process.wait_for("out_L and out_R are not connected")
