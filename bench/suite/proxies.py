"""Crawls a manual through a pool in Redis, with all of its proxies healthy and with half of them dead."""

import argparse
from contextlib import ExitStack
from statistics import median

from . import nginx
from .arguments import positive
from .items import Referee
from .measure import measure
from .peers import ITEMS, silkpen
from .servers import free_port, reserve, serve, tinyproxy
from .sites import SITES
from .table import print_table
from .tools import install, output, scratch

PROXIES = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repeats", type=positive, default=3, help="crawls through each pool (default: 3)")
    parser.add_argument("--copies", type=positive, default=8, help="how many times the manual is mounted (default: 8)")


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
