"""Does what the page's path names: what a Python spider must not get away with."""

import os
import random
import socket
import sys
import time

from silkpen import Item, Output, Response, Spider

calls = 0
hoard: list[bytes] = []


class Got(Item):
    title: str
    value: str


def divide(by: int) -> float:
    return 1 / by  # it raises here


def recurse(depth: int) -> int:
    return recurse(depth + 1) + 1


class Rogue(Spider):
    file: str = ""
    port: int = 0

    def parse(self, response: Response) -> Output:
        global calls
        calls += 1
        deed = response.url.rsplit("/", 1)[1]
        if deed == "refused":
            yield Got(title=deed, value=None)  # the host refuses this
        if deed == "relay":
            half = Got()
            half["title"] = deed
            yield response.follow("/last", self.finish, cb_kwargs={"half": half})
        yield Got(title=deed, value=str(getattr(self, "do_" + deed.rstrip("0123456789"))()))
        yield from response.follow_all(css="a", callback=self.parse)

    def finish(self, response: Response, half: Got) -> Output:
        half.value = "finished"
        yield half

    def do_relay(self) -> str:
        return "relayed"

    def do_(self) -> int:
        return calls

    def do_raise(self) -> float:
        return divide(0)  # it calls here

    def do_recurse(self) -> int:
        return recurse(0)

    def do_loop(self) -> None:
        print("about to loop")
        while True:
            pass

    def do_sleep(self) -> None:
        time.sleep(3600)

    def do_nap(self) -> float:
        began = time.monotonic()
        time.sleep(0.05)
        return time.monotonic() - began

    def do_print(self) -> None:
        print("丝绸 \x1b[31m", 7)
        print("a complaint", file=sys.stderr)

    def do_babble(self) -> None:
        while True:
            print("word " * 100)

    def do_leak(self) -> int:
        hoard.append(bytes(4 << 20))
        return calls

    def do_feast(self) -> int:
        hoard.append(bytes(84 << 20))
        return calls

    def do_chance(self) -> str:
        return f"{random.random()} {time.time()}"

    def do_read(self) -> str:
        with open(self.file) as file:
            return file.read()

    def do_write(self) -> int:
        with open(self.file, "w") as file:
            return file.write("overwritten")

    def do_list(self) -> list[str]:
        return os.listdir("/")

    def do_environment(self) -> dict[str, str]:
        return dict(os.environ)

    def do_connect(self) -> None:
        with socket.socket() as connection:
            connection.connect(("127.0.0.1", self.port))

    def do_datagram(self) -> None:
        with socket.socket(type=socket.SOCK_DGRAM) as connection:
            connection.sendto(b"x", ("127.0.0.1", self.port))

    def do_resolve(self) -> object:
        return socket.getaddrinfo("localhost", self.port)
