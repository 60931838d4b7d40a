"""Crawls manuals with each peer, checks that their items agree, and compares their speed."""

import argparse
import math
import os
import sys
from dataclasses import dataclass, field
from statistics import mean, median

from . import nginx
from .arguments import positive
from .items import Referee
from .measure import Cost, measure
from .peers import IN_FLIGHT, ITEMS, PEERS, Launcher
from .sites import SITES, USUAL_SITES, Site
from .table import print_table
from .targets import Target, print_targets
from .tools import install, scratch

OURS = ["silkpen", "sdk"]
# On each site, how many times as fast as the fastest of some peers we mean to be.
TARGETS: dict[str, dict[tuple[str, ...], float]] = {
    "small": {("bare",): 1.25, ("spider-rs", "colly"): 2, ("scrapy",): 20},
    "large": {("bare",): 2, ("spider-rs", "colly"): 2, ("scrapy",): 20},
    "medium": {("bare",): 1.5},
}
INTERPRETED = ["python", "js"]
INTERPRETED_TARGET = 8


@dataclass
class Result:
    start_up: Cost
    pages: int = 0
    runs: list[Cost] = field(default_factory=list)

    def rates(self) -> list[float]:
        return [self.pages / (run.seconds - self.start_up.seconds) for run in self.runs]

    def cpu_per_page(self) -> float:
        return (median(run.cpu_seconds for run in self.runs) - self.start_up.cpu_seconds) / self.pages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--sites", nargs="+", choices=SITES, default=[site.name for site in USUAL_SITES])
    parser.add_argument("--repeats", type=positive, default=3, help="crawls of each site by each peer (default: 3)")
    parser.add_argument("--copies", type=positive, help="how many times a manual is mounted (default: by site)")


def run(arguments: argparse.Namespace) -> None:
    sites = [SITES[name] for name in arguments.sites]
    install("nginx", "time", *(site.package for site in sites))
    launchers = {name: PEERS[name].prepare() for name in arguments.peers}
    shares = {name: PEERS[name].share for name in arguments.peers}
    print(f"{os.cpu_count()} cores, shared with nginx; {IN_FLIGHT} in flight; medians of {arguments.repeats}")
    targets: list[Target] = []
    for site in sites:
        results = race(site, launchers, shares, arguments.copies or site.copies, arguments.repeats)
        kilobytes = mean(page.stat().st_size for page in site.pages()) / 1000
        print(f"\n{site.name}: {site.package}, {kilobytes:.0f} KB a page; every crawl gave the same items\n")
        report(results)
        targets += targets_on(site, results)
    print_targets(targets)


def targets_on(site: Site, results: dict[str, Result]) -> list[Target]:
    """Those for which all the peers ran."""
    rates = {peer: median(result.rates()) for peer, result in results.items()}
    targets = []
    for rivals, goal in TARGETS[site.name].items():
        for ours in OURS:
            if rates.keys() >= {ours, *rivals}:
                rival = max(rivals, key=rates.__getitem__)
                targets.append(Target(f"{site.name}: {ours} / {rival}", rates[ours] / rates[rival], goal))
    if site in USUAL_SITES and "scrapy" in rates:
        for ours in filter(rates.__contains__, INTERPRETED):
            targets.append(Target(f"{site.name}: {ours} / scrapy", rates[ours] / rates["scrapy"], INTERPRETED_TARGET))
    return targets


def race(
    site: Site, launchers: dict[str, Launcher], shares: dict[str, float], copies: int, repeats: int
) -> dict[str, Result]:
    referee = Referee(len(site.pages()))
    with nginx.serve() as (root, url):

        def crawl(peer: str, copies: int) -> tuple[Cost, int]:
            with scratch() as folder:
                cost = measure(launchers[peer](url + site.mount(root, copies)), folder)
                return cost, referee.check(peer, folder / ITEMS, copies)

        def start_up(peer: str) -> Cost:
            """The cost of a one-page crawl. The best of three, since the first fills caches."""
            return min((crawl(peer, 0)[0] for _ in range(3)), key=lambda cost: cost.seconds)

        for page in site.pages():
            page.read_bytes()  # so that the first peer doesn't wait for the disk
        results = {peer: Result(start_up(peer)) for peer in launchers}
        # The peers take turns, so that a slow spell of the machine falls on all alike.
        for _ in range(repeats):
            for peer, result in results.items():
                cost, result.pages = crawl(peer, math.ceil(copies * shares[peer]))
                result.runs.append(cost)
                print(f"{site.name}, {peer}: {result.pages:,} pages in {cost.seconds:.2f} s", file=sys.stderr)
    return results


def report(results: dict[str, Result]) -> None:
    compared = [peer for peer in OURS if peer in results] or list(results)[:1]
    ratios = [f"{ours} / peer" for ours in compared]
    rows = [["Peer", "Pages", "Pages/s", "Range", *ratios, "CPU ms/page", "Peak MB", "Start-up ms"]]
    for peer, result in results.items():
        rates = result.rates()
        rows.append(
            [
                peer,
                f"{result.pages:,}",
                f"{median(rates):,.0f}",
                f"{min(rates):,.0f}-{max(rates):,.0f}",
                *(f"{median(results[ours].rates()) / median(rates):.2f}x" for ours in compared),
                f"{result.cpu_per_page() * 1000:.3f}",
                f"{median(run.peak_bytes for run in result.runs) / 1e6:.0f}",
                f"{result.start_up.seconds * 1000:.0f}",
            ]
        )
    print_table(rows)
