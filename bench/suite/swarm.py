"""Many slow hosts on loopback addresses, served by one event loop that notes how each is treated."""

import asyncio
import math
import socket
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

LATENCY = 0.1
LINKS = 10
# Linux's number for it. The kernel's time of arrival doesn't depend on how busy this process is.
SO_TIMESTAMPNS = 35
TIMESPEC = struct.Struct("ll")


@dataclass
class Host:
    """Pages `/0` to `/N-1` form a tree. A host that hangs gives robots.txt and `/0`, and then never answers."""

    pages: int
    hangs: bool
    url: str = ""
    arrivals: list[float] = field(default_factory=list)
    waiting: set[socket.socket] = field(default_factory=set)
    most_in_flight: int = 0
    served: set[int] = field(default_factory=set)
    last_answer: float = 0.0

    def gaps(self) -> list[float]:
        """Between its pages. The first may follow robots.txt at once."""
        return [later - earlier for earlier, later in pairwise(sorted(self.arrivals)[1:])] or [math.inf]

    def listen(self, address: str) -> Callable[[], None]:
        """Returns the function that stops it."""
        loop, listener = asyncio.get_running_loop(), socket.create_server((address, 0))
        listener.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.url = f"http://{address}:{listener.getsockname()[1]}/"

        def accept() -> None:
            connection = listener.accept()[0]
            loop.add_reader(connection, self.receive, connection)

        loop.add_reader(listener, accept)
        return lambda: self.close(listener)

    def close(self, connection: socket.socket) -> None:
        asyncio.get_running_loop().remove_reader(connection)
        self.waiting.discard(connection)
        connection.close()

    def receive(self, connection: socket.socket) -> None:
        try:
            request, stamps, _, _ = connection.recvmsg(4096, socket.CMSG_SPACE(TIMESPEC.size))
        except ConnectionError:
            request = b""
        if not request:
            return self.close(connection)
        seconds, nanoseconds = TIMESPEC.unpack(stamps[0][2])
        self.arrivals.append(seconds + nanoseconds / 1e9)
        # A connection that the crawler has given up is no longer in flight, though its end may be unread.
        self.waiting = {other for other in self.waiting if is_open(other)} | {connection}
        self.most_in_flight = max(self.most_in_flight, len(self.waiting))
        name = request.split(b" ", 2)[1][1:]
        page = int(name) if name.isdigit() else None
        if not (self.hangs and page):
            wait = self.arrivals[-1] + LATENCY - time.time()
            asyncio.get_running_loop().call_later(wait, self.answer, connection, page)
        return None

    def answer(self, connection: socket.socket, page: int | None) -> None:
        if connection not in self.waiting:
            return
        self.waiting.remove(connection)
        body = "User-agent: *\nDisallow: /private\n"
        if page is not None:
            children = range(page * LINKS + 1, min(page * LINKS + LINKS + 1, self.pages))
            body = f"<!doctype html><title>{page}</title>" + "".join(f"<a href=/{n}>{n}</a>" for n in children)
            self.served.add(page)
        kind = "plain" if page is None else "html"
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/{kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.send((head + body).encode())
        self.last_answer = time.time()


def is_open(connection: socket.socket) -> bool:
    try:
        return connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT) != b""
    except OSError as error:
        return isinstance(error, BlockingIOError)
