"""A thread that computes in short bursts between sleeps, partly from inside C, and then a wait for a peer."""

import json
import socket
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


def größe(_):
    spin(0.003)


def major():
    spin(0.009)


def nap():
    time.sleep(0.004)


def work():
    for _ in range(70):
        major()
        json.dumps(object(), default=größe)
        nap()


def await_reply():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        client.sendall(b"?")
        client.settimeout(0.5)
        try:
            client.recv(1)
        except socket.timeout:
            pass


thread = threading.Thread(target=work)
thread.start()
thread.join()
await_reply()
