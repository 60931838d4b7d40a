"""The crawlers that are compared. Each crawls from a URL and writes its items to `ITEMS` in the current folder."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .measure import Command
from .tools import ROOT, Failure, cargo_build, python_with

ITEMS = "out.jsonl"
IN_FLIGHT = 64
FOLLOW = 'a[href$=".html"], a[href*=".html#"]'

Launcher = Callable[[str], Command]


@dataclass(frozen=True)
class Peer:
    name: str
    # Builds or installs the crawler.
    prepare: Callable[[], Launcher]
    # The part of a site's copies that it crawls, so that a slow one doesn't take minutes.
    share: float = 1.0


def silkpen_binary() -> Path:
    named = os.environ.get("SILKPEN")
    if not named:
        return cargo_build(ROOT, "silkpen")
    found = shutil.which(named)
    if not found:
        raise Failure(f"SILKPEN names {named}, which is not a program")
    return Path(found).resolve()


def silkpen() -> Launcher:
    binary = silkpen_binary()
    job = ["--field", "title=title", "--field", "headings[]=h1, h2", "--follow", FOLLOW, "-o", ITEMS]
    pace = ["--set", "fetch.delay=0s", "--set", f"fetch.per_host={IN_FLIGHT}"]
    return lambda url: [binary, "crawl", url, *job, "--state", "state", *pace]


def program(*command: str | Path) -> Launcher:
    """A program in `peers/`. All take the same four arguments."""
    return lambda url: [*command, url, FOLLOW, str(IN_FLIGHT), ITEMS]


def rust_peer(name: str) -> Launcher:
    return program(cargo_build(ROOT / "bench/peers" / name, name))


def python_peer(name: str) -> Launcher:
    folder = ROOT / "bench/peers" / name
    return program(python_with(folder / "requirements.txt"), folder / f"{name}_peer.py")


PEERS = {
    peer.name: peer
    for peer in [
        Peer("silkpen", silkpen),
        Peer("bare", lambda: rust_peer("bare")),
        Peer("scrapy", lambda: python_peer("scrapy"), share=1 / 8),
    ]
}
