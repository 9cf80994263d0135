"""One slow function and one long wait. Usage: slow.py PORT SECONDS"""

import socket
import sys
import time


def checksum(seconds):
    total = 0
    while time.process_time() < seconds:
        for n in range(20000):
            total = (total * 31 + n) % 65521
    return total


def fetch(port):
    with socket.create_connection(("127.0.0.1", port)) as peer:
        peer.send(b"?")
        return peer.recv(1)


checksum(float(sys.argv[2]))
fetch(int(sys.argv[1]))
