"""Runs Silkpen alone on other kinds of site and job, each as a ratio to the plain crawl of small pages."""

import argparse
import sys
from contextlib import ExitStack
from statistics import median

from .arguments import positive
from .items import Referee
from .measure import Cost, measure
from .peers import PACE, silkpen_binary
from .table import print_table
from .tools import install, scratch
from .variants import SITE, VARIANTS, Stage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS), help="plain always runs")
    parser.add_argument("--repeats", type=positive, default=3, help="crawls of each variant (default: 3)")
    parser.add_argument("--copies", type=positive, default=12, help="of the manual; all scale with it (default: 12)")


def run(arguments: argparse.Namespace) -> None:
    install("nginx", "time", "openssl", "tinyproxy-bin", SITE.package)
    binary = silkpen_binary()
    with ExitStack() as stack:
        stage = Stage(stack, arguments.copies, Referee(len(SITE.pages())))
        jobs = {name: VARIANTS[name](stage) for name in dict.fromkeys(["plain", *arguments.variants])}
        costs: dict[str, list[Cost]] = {name: [] for name in jobs}
        pages = {}
        for _ in range(arguments.repeats):
            for name, job in jobs.items():
                with scratch() as folder:
                    cost = measure([binary, "crawl", "--state", "state", *PACE, *job.arguments], folder)
                    pages[name] = job.check(name, folder)
                costs[name].append(cost)
                print(f"{name}: {pages[name]:,} pages in {cost.seconds:.2f} s", file=sys.stderr)

    rates = {name: pages[name] / median(cost.seconds for cost in costs[name]) for name in jobs}
    cpu = {name: median(cost.cpu_seconds for cost in costs[name]) / pages[name] for name in jobs}
    per_byte = {name: cpu[name] / job.page_bytes for name, job in jobs.items()}
    rows = [["Variant", "KB/page", "Pages/s", "/ plain", "CPU ms/page", "/ plain", "CPU a byte / plain", "Peak MB"]]
    for name, job in jobs.items():
        rows.append(
            [
                name,
                f"{job.page_bytes / 1000:,.0f}",
                f"{rates[name]:,.1f}",
                f"{rates[name] / rates['plain']:.3g}x",
                f"{cpu[name] * 1000:,.3f}",
                f"{cpu[name] / cpu['plain']:,.2f}x",
                f"{per_byte[name] / per_byte['plain']:.2f}x",
                f"{median(cost.peak_bytes for cost in costs[name]) / 1e6:.0f}",
            ]
        )
    print_table(rows)
