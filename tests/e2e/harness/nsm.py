"""A stand-in for a session manager, written from the NSM API."""

from harness import controller, network
from harness.waiting import PATIENCE_S


class Manager:
    def __init__(self):
        self.socket = network.udp_socket()
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(PATIENCE_S)
        self.url = f"osc.udp://127.0.0.1:{self.socket.getsockname()[1]}/"

    def send(self, client, *message):
        self.socket.sendto(controller.message(*message), client)

    def receive(self):
        """Returns (the client's address, (the OSC address, its arguments...)). Skips status messages."""
        while True:
            data, client = self.socket.recvfrom(65536)
            address, values = controller.decode(data)
            if address != "/nsm/client/message":
                return client, (address, *values)

    def ask(self, client, *message):
        self.send(client, *message)
        sender, answer = self.receive()
        assert sender == client, "all must come from the socket that announced"
        return answer

    def open(self, client, path, client_id):
        self.send(client, "/reply", "/nsm/server/announce", "Welcome", "Stand-in", ":server-control:")
        return self.ask(client, "/nsm/client/open", str(path), "Earshot", client_id)
