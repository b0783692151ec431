"""The device's side of adb's protocol, on 127.0.0.1: `shell`, version 2."""

import itertools
import queue
import socket
import struct
import threading
import time
from contextlib import suppress

HEADER = struct.Struct("<4s5I")
VERSION, MOST_BYTES, CHUNK = 0x01000001, 2**18, 2**16
STDIN, STDOUT, STDERR, EXIT, CLOSE_STDIN = range(5)
AUTH_TOKEN, AUTH_SIGNATURE = 1, 2


def in_background(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


class Channel:
    """One stream that the host has opened."""

    def __init__(self, send):
        self.send, self.closed = send, threading.Event()
        self.incoming, self.acknowledged, self._buffer = queue.Queue(), queue.Queue(), b""

    def close(self):
        self.closed.set()
        self.incoming.put(b"")
        self.acknowledged.put(None)

    def write(self, data):
        for start in range(0, len(data), MOST_BYTES):
            if not self.closed.is_set():
                self.send(b"WRTE", data[start : start + MOST_BYTES])
                self.acknowledged.get()

    def read(self, size):
        while len(self._buffer) < size:
            if not (data := self.incoming.get()):
                raise EOFError
            self._buffer += data
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        return data

    def packet(self, kind, data):
        for start in range(0, len(data), CHUNK):
            part = data[start : start + CHUNK]
            self.write(struct.pack("<BI", kind, len(part)) + part)

    def stdin(self):
        """All the input, once the host has closed it or gone."""
        data, kind = b"", STDIN
        with suppress(EOFError):
            while kind != CLOSE_STDIN:
                kind, size = struct.unpack("<BI", self.read(5))
                data += self.read(size)
        return data


class Cable:
    """Stays bound until `close`, so that adb's retries can reach nothing else."""

    def __init__(self, phone):
        self.phone, self.plugged, self._connections = phone, True, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.serial = f"127.0.0.1:{self._listener.getsockname()[1]}"
        in_background(self._accept)

    def unplug(self):
        self.plugged = False
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.unplug()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self._connections.append(connection)
                in_background(self._serve, connection)

    def _serve(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        channels, ids, lock = {}, itertools.count(1), threading.Lock()

        def send(word, first, second, data=b""):
            magic = int.from_bytes(word, "little") ^ 0xFFFFFFFF
            checksum = sum(data) if word in (b"CNXN", b"AUTH") else 0
            with lock, suppress(OSError):
                header = HEADER.pack(word, first, second, len(data), checksum, magic)
                connection.sendall(header + data)

        with connection, connection.makefile("rb") as stream, suppress(OSError, struct.error):
            while self.plugged:
                word, first, second, size, _, _ = HEADER.unpack(stream.read(HEADER.size))
                data = stream.read(size)
                if word == b"CNXN" and self.phone.authorised:
                    model = self.phone.model.replace(" ", "_")
                    banner = f"device::ro.product.model={model};features=shell_v2,cmd"
                    send(b"CNXN", VERSION, MOST_BYTES, banner.encode())
                elif word == b"CNXN" or (word, first) == (b"AUTH", AUTH_SIGNATURE):
                    send(b"AUTH", AUTH_TOKEN, 0, bytes(20))
                elif word == b"OPEN":
                    own = next(ids)
                    channels[own] = Channel(lambda w, d=b"", a=own, b=first: send(w, a, b, d))
                    send(b"OKAY", own, first)
                    in_background(self._service, data.rstrip(b"\0").decode(), channels[own])
                elif word == b"WRTE" and second in channels:
                    send(b"OKAY", second, first)
                    channels[second].incoming.put(data)
                elif word == b"OKAY" and second in channels:
                    channels[second].acknowledged.put(None)
                elif word == b"CLSE" and second in channels:
                    channels.pop(second).close()
        for channel in channels.values():
            channel.close()

    def _service(self, name, channel):
        service, _, script = name.partition(":")
        time.sleep(self.phone.call_s)
        try:
            assert service.startswith("shell,v2"), name
            channel.packet(EXIT, bytes([self.phone.shell.run(script, channel)]))
        except Exception as error:
            self.phone.faults.append(f"{name}: {error!r}")
        channel.send(b"CLSE")
