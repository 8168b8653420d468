"""A TCP relay that can delay or swallow what comes back, and can stand in for an HTTPS proxy."""

import socket
import socketserver
import threading
import time


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target_port, self.port = target_port, self.server_address[1]
        # For what a server sends unasked, long after the last request: a watch's events.
        self.push_delay = 0.0
        # Connections opened before this moment go silent.
        self.silenced_at = 0.0
        self.tunnels = []
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        self.opened = self.asked = time.monotonic()
        try:
            if self.request.recv(7, socket.MSG_PEEK) == b"CONNECT":
                self.server.tunnels.append(self.request.recv(4096).split()[1].decode())
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", self.server.target_port)) as upstream:
                for each in (upstream, self.request):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self.forward_requests, args=(upstream,), daemon=True).start()
                while chunk := upstream.recv(1 << 20):
                    if time.monotonic() - self.asked > 1:
                        time.sleep(self.server.push_delay)
                    if self.opened > self.server.silenced_at:
                        self.request.sendall(chunk)
        except OSError:
            pass

    def forward_requests(self, upstream):
        try:
            while chunk := self.request.recv(65536):
                self.asked = time.monotonic()
                upstream.sendall(chunk)
            upstream.shutdown(socket.SHUT_WR)
        except OSError:
            pass
