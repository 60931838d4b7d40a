"""Crawls an endless site twice, the second time ten times as far, and compares speed and memory."""

import argparse
import json
import re

from . import nginx
from .arguments import positive
from .measure import Cost, measure
from .peers import ITEMS, PACE, silkpen_binary
from .table import print_table
from .targets import Target, judge
from .tools import Failure, install, scratch

# Each page takes one URL from the queue and adds eleven, so ten are left for each page that was crawled.
BRANCHES = "0123456789a"
LINKS = "".join(f'<li><a href="/catalogue/${{id}}{branch}">Part {branch}</a>' for branch in BRANCHES)
PAGE = f"<!doctype html><title>Page $id</title><h1>Page $id</h1><ul>{LINKS}</ul>"
SITE = f"location ~ ^/catalogue/(?<id>.+) {{ default_type text/html; return 200 '{PAGE}'; }}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pages", type=positive, default=1_000_000, help="of the larger crawl (default: 1000000)")


def run(arguments: argparse.Namespace) -> None:
    install("nginx", "time")
    binary = silkpen_binary()
    options = ["--field", "title=title", "-o", ITEMS, "--state", "state", *PACE]

    def crawl(url: str, pages: int) -> Cost:
        with scratch() as folder:
            cost = measure(
                [binary, "crawl", f"{url}/catalogue/p", *options, "--set", f"scope.max_pages={pages}"], folder
            )
            with (folder / ITEMS).open("rb") as lines:
                titles = [json.loads(line)["title"] for line in lines]
            summary = (folder / "printed.txt").read_text()
        if not len(titles) == len(set(titles)) == pages:
            raise Failure(f"{pages:,} pages gave {len(titles):,} items, {len(set(titles)):,} of them different")
        if not re.search(rf"\b{left_in_queue(pages):,} (skipped|max-pages)", summary):
            raise Failure(f"{left_in_queue(pages):,} URLs should have been left in the queue:\n{summary[-2000:]}")
        return cost

    sizes = [max(arguments.pages // 10, 1), arguments.pages]
    with nginx.serve(SITE) as (_, url):
        report([(pages, crawl(url, pages)) for pages in sizes])


def left_in_queue(pages: int) -> int:
    return 1 + pages * (len(BRANCHES) - 1)


def report(crawls: list[tuple[int, Cost]]) -> None:
    rows = [["Pages", "Left queued", "Seconds", "Pages/s", "CPU ms/page"]]
    targets = []
    for pages, cost in crawls:
        speed = [f"{cost.seconds:.1f}", f"{pages / cost.seconds:,.0f}", f"{cost.cpu_seconds / pages * 1000:.3f}"]
        rows.append([f"{pages:,}", f"{left_in_queue(pages):,}", *speed])
        targets.append(Target(f"Peak memory, {pages:,} pages", cost.peak_bytes / 1e6, 200, " MB", is_ceiling=True))
    print_table(rows)
    smaller, larger = (pages / cost.seconds for pages, cost in crawls)
    judge([*targets, Target("The larger's speed / the smaller's", larger / smaller * 100, 80, "%")])
