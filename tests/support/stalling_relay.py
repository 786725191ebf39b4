"""A relay on loopback that plays a host which vanishes: the first long reply stops midway, and its connection stays."""

import selectors
import socket
import threading
from contextlib import suppress


class StallingRelay:
    def __init__(self, port, after_bytes):
        self.target, self.after_bytes = port, after_bytes
        self.has_stalled, self.is_closed = False, False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.peers, self.replied = {}, {}
        self.thread = threading.Thread(target=self.relay)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.is_closed = True
        self.thread.join()
        for end in (self.listener, *self.peers):
            end.close()

    def relay(self):
        with selectors.DefaultSelector() as watched:
            watched.register(self.listener, selectors.EVENT_READ)
            while not self.is_closed:
                for key, _ in watched.select(0.1):
                    if key.fileobj is self.listener:
                        self.connect(watched)
                    elif not self.pass_on(key.fileobj):
                        watched.unregister(key.fileobj)

    def connect(self, watched):
        near, far = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.target))
        self.peers |= {near: far, far: near}
        self.replied[far] = 0
        for end in (near, far):
            watched.register(end, selectors.EVENT_READ)

    def pass_on(self, end):
        """Whether to go on reading from it."""
        with suppress(OSError):
            piece = end.recv(1 << 16)
            if end in self.replied:
                self.replied[end] += len(piece)
                if self.replied[end] > self.after_bytes and not self.has_stalled:
                    self.has_stalled = True
                    return False
            if piece:
                self.peers[end].sendall(piece)
                return True
            self.peers[end].shutdown(socket.SHUT_WR)
        return False
