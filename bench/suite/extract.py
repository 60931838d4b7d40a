"""Times the extraction of 14 facts by regex, CSS and XPath inside a spider, beside Python's libraries."""

import argparse
import json
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from . import nginx
from .arguments import positive
from .measure import measure
from .peers import SPIDERS, build_spider, silkpen_binary
from .table import print_table
from .tools import ROOT, Failure, install, output, python_with, scratch

PEER = ROOT / "bench/peers/extract"
WAYS = {"silkpen regex": "regex", "silkpen CSS": "css", "silkpen XPath": "xpath"}
TARGET = 2
# One request at a time, so that no callback waits for a core while its clock runs.
CONFIG = """
start_urls = ["{url}"]
fetch = {{ delay = "0s", per_host = 1, robots = false }}
limits.time = "10m"
settings = {{ by = "{by}", pages = {pages}, readings = {readings} }}
"""


@dataclass(frozen=True)
class Timing:
    values: list[str | int]
    parsed: float
    parsing: float
    crawl: float | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--times", type=positive, default=1000, help="extractions in each timing (default: 1000)")
    parser.add_argument("--repeats", type=positive, default=3, help="timings of each peer (default: 3)")


def run(arguments: argparse.Namespace) -> None:
    install("nginx", "time")
    binary, python = silkpen_binary(), python_with(PEER / "requirements.txt")
    build_spider(binary, "extract")
    body = demo_page(binary)
    ids = re.findall(r'<tr id="fact-(\w+)"', body.decode())
    timings: dict[str, list[Timing]] = defaultdict(list)
    with nginx.serve() as (root, url):
        page = root / "country.html"
        page.write_bytes(body)
        for _ in range(arguments.repeats):
            for name, by in WAYS.items():
                timings[name].append(time_spider(binary, f"{url}/{page.name}", by, arguments.times))
            printed = output(python, PEER / "extract_peer.py", page, str(arguments.times), *ids)
            for name, timing in json.loads(printed).items():
                timings[name].append(Timing(**timing))
    expected = timings["lxml XPath"][0].values
    for name, runs in timings.items():
        if wrong := [timing.values for timing in runs if timing.values != expected]:
            raise Failure(f"{name} gave {wrong[0]}, and lxml {expected}")
    print(f"{len(ids)} facts from {len(body) / 1000:.1f} KB, {arguments.times:,} times; all gave the same values\n")
    report(timings)


def demo_page(binary: Path) -> bytes:
    with subprocess.Popen([binary, "demo", "--serve", "0"], stderr=subprocess.PIPE, text=True) as demo:
        try:
            url = re.search(r"http://\S+/", demo.stderr.readline() if demo.stderr else "")
            if not url:
                raise Failure("the demo site didn't start")
            return bytes(build_opener(ProxyHandler({})).open(f"{url[0]}countries/GB").read())
        finally:
            demo.terminate()


def time_spider(binary: Path, url: str, by: str, times: int) -> Timing:
    def crawl(pages: int, readings: int) -> tuple[list[str | int], float, float]:
        """The values, the time in callbacks, and the CPU time."""
        with scratch() as folder:
            (folder / "plugins").mkdir()
            (folder / "plugins/extract.wasm").symlink_to(SPIDERS / "plugins/extract.wasm")
            (folder / "plugins/extract.toml").write_text(CONFIG.format(url=url, by=by, pages=pages, readings=readings))
            cost = measure([binary, "run", "--once"], folder)
            items = [json.loads(line) for line in (folder / "out/extract.jsonl").read_text().splitlines()]
        if len(items) != pages or any(item["country"] != items[0]["country"] for item in items):
            raise Failure(f"by {by}, {pages} pages didn't give {pages} equal items")
        return list(items[0]["country"].values()), sum(item["seconds"] for item in items), cost.cpu_seconds

    repeated, parsed, _ = crawl(1, times)
    values, parsing, cpu = crawl(times, 1)
    if repeated != values:
        raise Failure(f"by {by}, one page gave both {values} and {repeated}")
    return Timing(values, parsed, parsing, cpu - crawl(1, 1)[2])


def report(timings: dict[str, list[Timing]]) -> None:
    medians = {
        name: [median(timing.parsed for timing in runs), median(timing.parsing for timing in runs)]
        for name, runs in timings.items()
    }
    lxml = list(map(min, medians["lxml CSS"], medians["lxml XPath"]))
    rows = [["Peer", "Parsed page, ms", "Speed / lxml", "With parsing, ms", "Speed / lxml", "Whole crawl, CPU ms"]]
    slow = set()
    for name, figures in medians.items():
        row = [name]
        for seconds, theirs in zip(figures, lxml, strict=True):
            if not seconds:
                raise Failure(f"{name} was too quick for its clock: raise --times")
            row += [f"{seconds * 1000:,.0f}", f"{theirs / seconds:.2f}x"]
            if WAYS.get(name) in ("css", "xpath") and theirs / seconds < TARGET:
                slow.add(name)
        crawls = [timing.crawl for timing in timings[name] if timing.crawl is not None]
        rows.append([*row, f"{median(crawls) * 1000:,.0f}" if crawls else ""])
    print_table(rows)
    if slow:
        raise Failure(f"under {TARGET} times the speed of lxml: {', '.join(sorted(slow))}")
