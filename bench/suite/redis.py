"""Measures the Redis store: one node's speed, what four nodes gain, and Redis's memory."""

import argparse
import asyncio
import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import nginx
from .arguments import positive
from .crawl import race, report
from .measure import Command
from .peers import IN_FLIGHT, ITEMS, Launcher, program, silkpen, silkpen_binary
from .servers import free_port, serve
from .sites import SITES
from .swarm import LATENCY, Host
from .table import print_table
from .targets import Ratio, judge
from .tools import ROOT, Failure, install, output, python_with, scratch

NODES = 4
NODE_IN_FLIGHT = 8
SCRAPY_SHARE = 1 / 16
PATIENCE_SECONDS = 120

SPIDER = """
component = "rules"
start_urls = ["{site}0"]
store.redis = "{redis}"
fetch = {{ delay = "0s", per_host = 1000, concurrency = {in_flight} }}
output = [{{ file = "{items}" }}]
settings.fields.title = "title"
"""


@dataclass(frozen=True)
class Redis:
    port: int

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    def ask(self, *words: str) -> str:
        return output("redis-cli", "-e", "-p", str(self.port), *words)

    def emptied_for(self, launch: Launcher, *settings: str) -> Launcher:
        """Each command that the result gives is for a crawl that starts from nothing."""

        def afresh(url: str) -> Command:
            self.ask("FLUSHALL", "SYNC")
            return [*launch(url), *settings]

        return afresh


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=positive, default=3, help="speed: crawls by each peer (default: 3)")
    parser.add_argument("--copies", type=positive, default=16, help="speed: mounts of the manual (default: 16)")
    parser.add_argument("--pages", type=positive, default=2000, help="nodes: pages of the slow site (default: 2000)")
    parser.add_argument("--urls", type=positive, default=30000, help="memory: links to queue (default: 30000)")


def run(arguments: argparse.Namespace) -> None:
    install("nginx", "time", "redis-server", SITES["small"].package)
    print(f"{os.cpu_count()} cores, shared with Redis and the site; AOF, synced every second")
    ratios: list[Ratio] = []
    for part in arguments.parts:
        with redis_server() as redis:
            ratios += PARTS[part](redis, arguments)
    judge(ratios)


@contextmanager
def redis_server() -> Iterator[Redis]:
    with ExitStack() as stack:
        port = free_port()
        place: Command = ["--bind", "127.0.0.1", "--port", str(port), "--dir", stack.enter_context(scratch())]
        durability = ["--appendonly", "yes", "--appendfsync", "everysec", "--save", ""]
        yield Redis(serve(stack, ["redis-server", *place, *durability], port))


def silkpen_on(redis: Redis, *settings: str) -> Launcher:
    return redis.emptied_for(silkpen(), *(f"--set={setting}" for setting in [f"store.redis={redis.url}", *settings]))


def scrapy_on(redis: Redis, *settings: str) -> Launcher:
    folder = ROOT / "bench/peers/scrapy"
    launch = program(python_with(folder / "requirements.txt"), folder / "scrapy_redis_peer.py")
    return redis.emptied_for(launch, f"REDIS_URL={redis.url}", *settings)


def speed(redis: Redis, arguments: argparse.Namespace) -> list[Ratio]:
    launchers = {"redis": silkpen_on(redis), "embedded": silkpen(), "scrapy-redis": scrapy_on(redis)}
    shares = {"redis": 1, "embedded": 1, "scrapy-redis": SCRAPY_SHARE}
    results = race(SITES["small"], launchers, shares, arguments.copies, arguments.repeats)
    print(f"\nspeed: {IN_FLIGHT} in flight; medians of {arguments.repeats}; every crawl gave the same items\n")
    report(results)
    rates = {peer: median(result.rates()) for peer, result in results.items()}
    return [
        Ratio("Redis store / embedded store", rates["redis"] / rates["embedded"], 0.7),
        Ratio("Redis store / scrapy-redis", rates["redis"] / rates["scrapy-redis"], 10),
    ]


def nodes(redis: Redis, arguments: argparse.Namespace) -> list[Ratio]:
    binary, rates = silkpen_binary(), []
    rows = [["Nodes", "Pages/s", "Most in flight", "Seconds, start to exit"]]
    for count in (1, NODES):
        redis.ask("FLUSHALL", "SYNC")
        host = Host(arguments.pages, hangs=False)
        with scratch() as folder:
            projects = [folder / str(number) for number in range(count)]
            seconds = asyncio.run(crawl_together(binary, projects, host, redis))
            files = folder.glob(f"*/{ITEMS}")
            found = sorted(json.loads(line)["url"] for file in files for line in file.read_text().splitlines())
        if found != sorted(f"{host.url}{page}" for page in range(host.pages)):
            raise Failure(f"on {count} node(s), the {len(found):,} items are not each of {host.pages:,} pages once")
        rates.append(host.pages / (host.last_answer - min(host.arrivals)))
        rows.append([str(count), f"{rates[-1]:,.1f}", str(host.most_in_flight), f"{seconds:.2f}"])
    print(f"\nnodes: {arguments.pages:,} pages that take {LATENCY * 1000:.0f} ms, each an item once\n")
    print_table(rows)
    return [Ratio(f"{NODES} nodes / 1 node", rates[1] / rates[0], 3.5)]


async def crawl_together(binary: Path, projects: list[Path], host: Host, redis: Redis) -> float:
    """Serves the host to one node in each project, and returns the time of the slowest."""
    with ExitStack() as stack:
        stack.callback(host.listen("127.0.0.1"))
        spider = SPIDER.format(site=host.url, redis=redis.url, in_flight=NODE_IN_FLIGHT, items=ITEMS)
        for project in projects:
            (project / "plugins").mkdir(parents=True)
            (project / "silkpen.toml").touch()
            (project / "plugins/slow.toml").write_text(spider)
        started = time.perf_counter()
        running = [stack.enter_context(start([binary, "run", "--once"], project)) for project in projects]
        while any(node.poll() is None for node in running):
            if time.perf_counter() - started > PATIENCE_SECONDS + host.pages * LATENCY / NODE_IN_FLIGHT:
                raise Failure(f"the nodes didn't finish:\n{printed(projects[0])}")
            await asyncio.sleep(0.02)
        for node, project in zip(running, projects, strict=True):
            if node.returncode:
                raise Failure(f"a node ended with status {node.returncode}:\n{printed(project)}")
        return time.perf_counter() - started


def memory(redis: Redis, arguments: argparse.Namespace) -> list[Ratio]:
    # The delay lets the listing through, and holds back all that it links to.
    peers = [
        ("silkpen", silkpen_on(redis, "fetch.delay=3600s", "fetch.robots=false"), "*:seen"),
        ("scrapy-redis", scrapy_on(redis, "DOWNLOAD_DELAY=3600"), "*:dupefilter"),
    ]
    paths = [f"/products/category-{number % 100:02}/item-{number:07}.html" for number in range(arguments.urls)]
    rows = [["Peer", "Bytes a seen URL", "Bytes more while it is queued"]]
    with nginx.serve() as (root, url):
        (root / "listing.html").write_text("<!doctype html>" + "".join(f'<a href="{path}"></a>' for path in paths))
        for name, launch, seen_pattern in peers:
            seen = fill(redis, launch(f"{url}/listing.html"), seen_pattern, len(paths))
            sizes = {
                key: int(redis.ask("MEMORY", "USAGE", key, "SAMPLES", "0")) for key in redis.ask("KEYS", "*").split()
            }
            seen_bytes = sizes.pop(seen)
            rows.append([name, f"{seen_bytes / len(paths):.0f}", f"{sum(sizes.values()) / len(paths):.0f}"])
    print(f"\nmemory: {len(paths):,} URLs of {len(url + paths[0])} bytes\n")
    print_table(rows)
    return []


def fill(redis: Redis, command: Command, seen_pattern: str, urls: int) -> str:
    """Kills the crawler once it has seen the URLs, so that it clears nothing. Returns the seen set's key."""
    deadline = time.monotonic() + PATIENCE_SECONDS + urls / 1000
    with scratch() as folder, start(command, folder) as crawler:
        while not (seen := redis.ask("KEYS", seen_pattern)) or int(redis.ask("SCARD", seen)) < urls:
            if crawler.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"{command[0]} didn't queue the listing's URLs:\n{printed(folder)}")
            time.sleep(0.2)
    return seen


@contextmanager
def start(command: Command, folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    with (
        (folder / "printed.txt").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


def printed(folder: Path) -> str:
    return (folder / "printed.txt").read_text(errors="replace")[-2000:]


PARTS = {"speed": speed, "nodes": nodes, "memory": memory}
