"""Runs many queries on each page of the manuals, and fails where parsel differs for no documented reason."""

import argparse
import json
from collections import Counter
from html import escape
from pathlib import Path
from urllib.parse import quote

from . import nginx
from .peers import silkpen_binary
from .sites import USUAL_SITES
from .tools import ROOT, Failure, install, output, python_with, scratch

PEER = ROOT / "bench/peers/parsel"
START = "/start.html"
SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth page")


def run(arguments: argparse.Namespace) -> None:
    install("nginx", *(site.package for site in USUAL_SITES))
    binary, python = silkpen_binary(), python_with(PEER / "requirements.txt")
    queries = (PEER / "queries.txt").read_text().splitlines()
    with nginx.serve() as (root, url), scratch() as folder:
        paths = mount(root, arguments.every)
        items = folder / "items.jsonl"
        fields = [f"--field=q{number}[]={query}" for number, query in enumerate(queries)]
        # A debug build needs the time.
        settings = ["--set=fetch.delay=0s", "--set=limits.time=10m"]
        output(binary, "crawl", url + START, "--follow=a.sampled", *fields, *settings, "-o", items)
        pages = [json.loads(line) for line in output(python, PEER / "parsel_peer.py", root, items).splitlines()]
    if sorted(page["path"] for page in pages) != sorted([START, *paths]):
        raise Failure(f"the crawl should give each of {len(paths) + 1} pages once, but gave {len(pages)} items")

    verdicts: Counter[str] = Counter()
    values: Counter[str] = Counter()
    unexplained = []
    for page in pages:
        for query, result in zip(queries, page["verdicts"], strict=True):
            verdicts[result["verdict"] or "unexplained"] += 1
            values[query] += result["values"]
            if not result["verdict"]:
                unexplained.append(f"{page['path']}: {query}: {result['detail']}")
    print(f"{len(queries)} queries on {len(pages):,} pages gave {values.total():,} values")
    for verdict, count in verdicts.most_common():
        print(f"{count:>9,}  {verdict}")
    if unexplained:
        raise Failure("\n".join([f"{len(unexplained)} answers differ from parsel's, such as:", *unexplained[:SHOWN]]))
    idle = [query for query in queries if not values[query]]
    if idle and arguments.every == 1:
        raise Failure(f"these queries match nothing, and so test nothing: {idle}")


def mount(root: Path, every: int) -> list[str]:
    """Puts the manuals under `root`, with a start page that links to the chosen pages, and returns their paths."""
    paths = []
    for site in USUAL_SITES:
        (root / site.name).symlink_to(site.folder)
        paths += [f"/{site.name}/{page.relative_to(site.folder)}" for page in sorted(site.pages())[::every]]
    links = "".join(f'<a class="sampled" href="{escape(quote(path))}">page</a>' for path in paths)
    (root / START[1:]).write_text(f"<!doctype html><title>Start</title><body>{links}")
    return paths
