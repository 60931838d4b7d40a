"""Crawls a manual through a pool in Redis, with all of its proxies healthy and with half of them dead."""

import argparse
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from . import nginx
from .crawl import positive
from .items import Referee
from .measure import Command, measure
from .peers import ITEMS, silkpen
from .sites import SITES
from .table import print_table
from .tools import Failure, install, output, scratch

PROXIES = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repeats", type=positive, default=3, help="crawls through each pool (default: 3)")
    parser.add_argument("--copies", type=positive, default=8, help="how many times the manual is mounted (default: 8)")


def reserve(stack: ExitStack) -> socket.socket:
    """A port that refuses connections, and that nothing else can take."""
    held = stack.enter_context(socket.socket())
    held.bind(("127.0.0.1", 0))
    return held


def free_port() -> int:
    with ExitStack() as stack:
        return int(reserve(stack).getsockname()[1])


def serve(stack: ExitStack, command: Command, port: int) -> int:
    server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    stack.callback(server.kill)
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return port
        time.sleep(0.01)
    raise Failure(f"{command[0]} didn't start")


def tinyproxy(stack: ExitStack, folder: Path) -> int:
    port = free_port()
    config = folder / f"{port}.conf"
    config.write_text(f"Listen 127.0.0.1\nPort {port}\nLogLevel Critical\n")
    return serve(stack, ["tinyproxy", "-d", "-c", config], port)


def dead_proxy(stack: ExitStack, hangs: bool) -> int:
    held = reserve(stack)
    if hangs:
        held.listen()
    return int(held.getsockname()[1])


def run(arguments: argparse.Namespace) -> None:
    site = SITES["small"]
    install("nginx", "time", "redis-server", "tinyproxy-bin", site.package)
    launch, referee = silkpen(), Referee(len(site.pages()))
    with ExitStack() as stack:
        root, url = stack.enter_context(nginx.serve())
        folder, redis = stack.enter_context(scratch()), free_port()
        serve(stack, ["redis-server", "--bind", "127.0.0.1", "--port", str(redis), "--dir", folder], redis)
        healthy = [tinyproxy(stack, folder) for _ in range(PROXIES)]
        dead = [dead_proxy(stack, hangs=number % 2 == 0) for number in range(PROXIES // 2)]
        pools = {"all healthy": healthy, "half dead": healthy[: PROXIES // 2] + dead}
        for name, ports in pools.items():
            for port in ports:
                output("redis-cli", "-p", str(redis), "HSET", name, f"127.0.0.1:{port}", '{"https": false}')

        def crawl(*settings: str) -> tuple[int, float]:
            command = [*launch(url + site.mount(root, arguments.copies)), *(f"--set={s}" for s in settings)]
            with scratch() as place:
                seconds = measure(command, place).seconds
                return referee.check("silkpen", place / ITEMS, arguments.copies), seconds

        expected, _ = crawl()
        runs: dict[str, list[tuple[int, float]]] = {name: [] for name in pools}
        for _ in range(arguments.repeats):
            for name in pools:
                pool = [f"proxy.pool=redis://127.0.0.1:{redis}", f"proxy.pool_key={name}"]
                runs[name].append(crawl(*pool, "fetch.retries=0"))

    rows = [[f"Pool of {PROXIES}", "Pages", "Lost", "Seconds"]]
    for name, results in runs.items():
        pages = min(pages for pages, _ in results)
        rows.append([name, f"{pages:,}", str(expected - pages), f"{median(seconds for _, seconds in results):.2f}"])
    print_table(rows)
