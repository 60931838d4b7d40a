"""The crawlers that are compared. Each crawls from a URL and writes its items to `ITEMS` in the current folder."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .measure import Command
from .tools import ROOT, Failure, cargo_build, go_build, output, python_with

ITEMS = "out.jsonl"
IN_FLIGHT = 64
FOLLOW = 'a[href$=".html"], a[href*=".html#"]'
SPIDERS = ROOT / "bench/spiders"
JOB = ["--field", "title=title", "--field", "headings[]=h1, h2", "--follow", FOLLOW]
PACE = ["--set", "fetch.delay=0s", "--set", f"fetch.per_host={IN_FLIGHT}"]
FRESH = ["--set", "limits.reuse=1"]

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
    return lambda url: [binary, "crawl", url, *JOB, "-o", ITEMS, "--state", "state", *PACE]


def build_spider(binary: Path, name: str) -> Path:
    os.environ["PATH"] += os.pathsep + output(ROOT / "scripts/wasm-toolchain")
    output(binary, "-C", SPIDERS, "build", name)
    return SPIDERS / f"plugins/{name}.wasm"


def sdk(spider: str, *options: str) -> Launcher:
    binary = silkpen_binary()
    config = f"component = '{build_spider(binary, spider)}'\nsettings.follow = '{FOLLOW}'"
    # A project is a folder, so the command makes the current one into a project before it becomes the host.
    in_project = ["sh", "-c", 'mkdir plugins && echo "$0" >plugins/manual.toml && exec "$@"', config]
    run = ["run", "--once", "--set", f"output.file={ITEMS}", *PACE, *options]
    return lambda url: [*in_project, binary, *run, "--set", f"start_urls={url}"]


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
        Peer("sdk", lambda: sdk("manual")),
        Peer("python", lambda: sdk("manual_py")),
        Peer("js", lambda: sdk("manual_js")),
        Peer("python-fresh", lambda: sdk("manual_py", *FRESH), share=1 / 20),
        Peer("js-fresh", lambda: sdk("manual_js", *FRESH), share=1 / 20),
        Peer("bare", lambda: rust_peer("bare")),
        Peer("spider-rs", lambda: rust_peer("spider-rs"), share=1 / 4),
        Peer("colly", lambda: program(go_build(ROOT / "bench/peers/colly")), share=1 / 8),
        Peer("crawlee", lambda: python_peer("crawlee"), share=1 / 40),
        Peer("scrapy", lambda: python_peer("scrapy"), share=1 / 20),
    ]
}
