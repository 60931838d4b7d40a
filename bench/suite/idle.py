"""Measures a host whose spiders have nothing to do, and a crawl of one page."""

import argparse
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from . import nginx
from .arguments import positive
from .measure import measure
from .peers import ITEMS, build_spider, silkpen_binary
from .sites import SITES
from .targets import Target, judge
from .tools import Failure, install, scratch

CONFIG = """
component = "{component}.wasm"
start_urls = ["{url}"]
schedule.cron = "0 0 29 2 *"
settings.follow = "a"
"""
WAITING = "its next run starts"
COMPILE_SECONDS = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--spiders", type=positive, default=100, help="(default: 100)")
    parser.add_argument("--components", type=positive, help="how many they share (default: one each)")
    parser.add_argument("--seconds", type=positive, default=10, help="for which the host is watched (default: 10)")


def run(arguments: argparse.Namespace) -> None:
    site, spiders = SITES["small"], arguments.spiders
    install("nginx", "time", site.package)
    binary = silkpen_binary()
    wasm = build_spider(binary, "manual").read_bytes()
    with nginx.serve() as (root, url), scratch() as folder:
        site.mount(root, 1)
        page = f"{url}/0/index.html"
        write_project(folder / "plugins", wasm, page, spiders, arguments.components or spiders)
        starts = []
        for _ in range(3):
            with host(binary, folder, spiders) as (_, seconds):
                starts.append(seconds)
        with host(binary, folder, spiders) as (process, seconds):
            starts.append(seconds)
            share, resident = watch(process, arguments.seconds)
        crawls = [one_page(binary, page) for _ in range(10)]
    # The first of each fills the compile cache.
    judge(
        [
            Target(f"{spiders} idle spiders: memory", resident / 1e6, 150, " MB", is_ceiling=True),
            Target(f"{spiders} idle spiders: share of a core", share * 100, 1, "%", is_ceiling=True),
            Target(f"{spiders} idle spiders: start-up", median(starts[1:]), 1, " s", is_ceiling=True),
            Target("A crawl of one page", median(crawls[1:]) * 1000, 100, " ms", is_ceiling=True),
        ]
    )


def write_project(plugins: Path, wasm: bytes, url: str, spiders: int, components: int) -> None:
    plugins.mkdir()
    for number in range(components):
        # An empty custom section with a name of its own makes each a different component to the host.
        name = f"copy-{number}".encode()
        (plugins / f"{number}.wasm").write_bytes(wasm + bytes([0, len(name) + 1, len(name)]) + name)
    for number in range(spiders):
        (plugins / f"spider{number}.toml").write_text(CONFIG.format(component=number % components, url=url))


@contextmanager
def host(binary: Path, project: Path, spiders: int) -> Iterator[tuple[Path, float]]:
    """Gives the host's folder in /proc, and the time until every spider was waiting for its schedule."""
    started = time.perf_counter()
    with subprocess.Popen([binary, "run"], cwd=project, stderr=subprocess.PIPE, text=True) as process:
        # A spider that doesn't load leaves the host up, and us waiting for its line.
        deadline = threading.Timer(COMPILE_SECONDS, process.terminate)
        deadline.start()
        try:
            printed, waiting = "", 0
            while waiting < spiders:
                line = process.stderr.readline() if process.stderr else ""
                if not line:
                    raise Failure(f"only {waiting} of {spiders} spiders came up:\n{printed[-2000:]}")
                printed += line
                waiting += WAITING in line
            yield Path(f"/proc/{process.pid}"), time.perf_counter() - started
        finally:
            deadline.cancel()
            process.terminate()
            process.communicate()


def watch(process: Path, seconds: int) -> tuple[float, int]:
    """The share of a core that it uses, and then its resident bytes."""

    def cpu_seconds() -> float:
        user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    time.sleep(1)  # for the last of its start-up
    before = cpu_seconds()
    time.sleep(seconds)
    resident = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    if not resident:
        raise Failure("the host ended while it was idle")
    return (cpu_seconds() - before) / seconds, resident


def one_page(binary: Path, url: str) -> float:
    with scratch() as folder:
        cost = measure([binary, "crawl", url, "--field", "title=title", "--follow", "", "-o", ITEMS], folder)
        if (items := len((folder / ITEMS).read_bytes().splitlines())) != 1:
            raise Failure(f"one page gave {items} items")
    return cost.seconds
