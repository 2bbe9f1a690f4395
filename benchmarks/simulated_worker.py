"""Workers that speak docs/protocol.md, and push zeros without computing anything."""

import socket
import struct
import threading

HEADER = struct.Struct("<4sHBxQQ")
HEARTBEAT, FAREWELL, HELLO, WELCOME, READY, ASSIGNMENT, PUSH, RECEIPT = range(8)
BIN = memoryview(bytearray(1 << 20))  # All workers read their weights into it.


class SimulatedWorker:
    """One connection, for a run with one task and no local steps."""

    def __init__(self, port: int, number: int) -> None:
        self.link = socket.create_connection(("127.0.0.1", port))
        self.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send(HELLO, struct.pack("<3Q3q", 0, 0, 0, number, 1, 0))  # Its texts are empty.
        kind, fields = self.receive()
        if kind != WELCOME:
            raise ConnectionError(f"the server says {fields!r}")
        _, self.push_bytes, _, self.tally_size = struct.unpack("<4q", fields[-32:])

    def send(self, kind: int, fields: bytes, payload: bytes = b"") -> None:
        """Send one message."""
        self.link.sendall(HEADER.pack(b"\x89DWP", 1, kind, len(fields), len(payload)) + fields)
        self.link.sendall(payload)

    def receive(self) -> tuple[int, bytes]:
        """Return the next message's kind and fields."""
        head = self.link.recv(HEADER.size, socket.MSG_WAITALL)
        if len(head) < HEADER.size:
            return FAREWELL, b""
        _, _, kind, field_bytes, payload_bytes = HEADER.unpack(head)
        fields = self.link.recv(field_bytes, socket.MSG_WAITALL) if field_bytes else b""
        while payload_bytes > 0:
            count = self.link.recv_into(BIN[:payload_bytes], flags=socket.MSG_WAITALL)
            payload_bytes -= count or payload_bytes
        return kind, fields

    def work(self, zeros: bytes) -> None:
        """Answer assignments until the server says farewell."""
        tally = struct.pack(f"<2Q{self.tally_size}d", 1, self.tally_size, *[1.0] * self.tally_size)
        with self.link:
            self.send(READY, struct.pack("<q", -1))
            while (message := self.receive())[0] != FAREWELL:
                if message[0] == ASSIGNMENT:
                    self.send(PUSH, message[1][:32] + struct.pack("<q", 2) + tally, zeros)


def start_workers(port: int, count: int) -> int:
    """Start that many, each in a thread, and return the bytes of a push."""
    workers = [SimulatedWorker(port, number) for number in range(1, count + 1)]
    zeros = bytes(workers[0].push_bytes)
    for worker in workers:
        threading.Thread(target=worker.work, args=(zeros,), daemon=True).start()
    return len(zeros)
