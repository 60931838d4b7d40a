"""Crawls many slow hosts, a tenth of which hang, and compares the pace with what politeness allows."""

import argparse
import asyncio
import json
import resource
import signal
import time
import tomllib
from contextlib import ExitStack
from ipaddress import IPv4Address
from pathlib import Path

from .arguments import positive
from .measure import Command
from .peers import ITEMS, silkpen_binary
from .swarm import LATENCY, Host
from .table import print_table
from .tools import ROOT, Failure, scratch

TARGET = 0.9
# A request leaves a moment after its turn begins, and on busy cores that moment varies by up to this.
JITTER = 0.02
FIRST_ADDRESS = IPv4Address("127.1.0.1")
DEFAULTS = tomllib.loads((ROOT / "host/src/config/defaults.toml").read_text())["fetch"]
DELAY = int(DEFAULTS["delay"].removesuffix("ms")) / 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--hosts", type=positive, default=1000, help="(default: 1000)")
    parser.add_argument("--pages", type=positive, default=280, help="on each host (default: 280, past a timeout)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed to `silkpen crawl`")


def run(arguments: argparse.Namespace) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    hosts = [Host(arguments.pages, hangs=number % 10 == 9) for number in range(arguments.hosts)]
    command: Command = [silkpen_binary(), "crawl", "--field", "title=title", "-o", ITEMS, "--state", "state"]
    with scratch() as folder:
        asyncio.run(crawl([*command, *(f"--set={setting}" for setting in arguments.set)], hosts, folder))
        found = sorted(json.loads(line)["url"] for line in (folder / ITEMS).read_text().splitlines())
    if found != sorted(f"{host.url}{page}" for host in hosts for page in range(1 if host.hangs else host.pages)):
        raise Failure(f"the crawl's {len(found):,} items are not each page that was to be had, once")
    report(hosts)


async def crawl(command: Command, hosts: list[Host], folder: Path) -> None:
    """Crawls until the good hosts have given all their pages."""
    with ExitStack() as servers, (folder / "printed.txt").open("wb") as log:
        for number, host in enumerate(hosts):
            servers.callback(host.listen(str(FIRST_ADDRESS + number)))
        urls = [f"{host.url}0" for host in hosts]
        crawler = await asyncio.create_subprocess_exec(*command, *urls, cwd=folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 30 + 5 * allowed_seconds(hosts[0])
        try:
            while any(len(host.served) < host.pages for host in hosts if not host.hangs):
                if crawler.returncode is not None or time.monotonic() > deadline:
                    raise Failure(f"the crawl left pages unfetched:\n{Path(log.name).read_text()[-2000:]}")
                await asyncio.sleep(0.5)
            await asyncio.sleep(1)
        finally:
            if crawler.returncode is None:
                crawler.send_signal(signal.SIGINT)
            await crawler.wait()


def allowed_seconds(host: Host) -> float:
    """The latency of robots.txt, a delay between each two pages, and the last page's latency."""
    return LATENCY + (host.pages - 1) * DELAY + LATENCY


def report(hosts: list[Host]) -> None:
    good = [host for host in hosts if not host.hangs]
    seconds = max(host.last_answer for host in good) - min(min(host.arrivals) for host in hosts)
    share, pages = allowed_seconds(good[0]) / seconds, sum(host.pages for host in good)
    gaps = [gap for host in hosts for gap in host.gaps()]
    early, in_flight = sum(gap < DELAY for gap in gaps), max(host.most_in_flight for host in hosts)
    print(f"{len(good):,} good hosts and {len(hosts) - len(good):,} that hang; {pages:,} pages, each an item once\n")
    print_table(
        [
            ["Measure", "Reached", "Allowed"],
            ["Pages a second", f"{pages / seconds:,.0f}", f"{pages / allowed_seconds(good[0]):,.0f}"],
            ["Share of what is allowed", f"{share:.1%}", "100%"],
            ["Shortest gap at a host, ms", f"{min(gaps) * 1000:.1f}", f"{DELAY * 1000:.0f}"],
            ["Gaps below the delay", f"{early:,}", "0"],
            ["Most in flight to a host", f"{in_flight}", f"{DEFAULTS['per_host']}"],
        ]
    )
    if min(gaps) < DELAY - JITTER or in_flight > DEFAULTS["per_host"]:
        raise Failure("a host was asked more than politeness allows")
    if share < TARGET:
        raise Failure(f"the crawl reached less than {TARGET:.0%} of what politeness allows")
