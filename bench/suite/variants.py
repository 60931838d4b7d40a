"""The sites and jobs of the `wide` benchmark."""

import csv
import gzip
import json
import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean
from urllib.parse import urlsplit

from . import nginx
from .items import Referee
from .peers import IN_FLIGHT, ITEMS, JOB
from .servers import tinyproxy
from .sites import SITES
from .tools import Failure, scratch

SITE = SITES["small"]
HOSTS = [f"127.1.0.{number}" for number in range(1, 201)]
ROWS = 5000


@dataclass(frozen=True)
class Job:
    # Those of `silkpen crawl`.
    arguments: list[str]
    page_bytes: float
    # Takes the variant's name and the crawl's folder, fails on wrong items, and returns the number of pages.
    check: Callable[[str, Path], int]


@dataclass(frozen=True)
class Stage:
    stack: ExitStack
    copies: int
    referee: Referee

    def manual(
        self,
        start: str,
        job: Sequence[str] = JOB,
        output: str = ITEMS,
        restore: Callable[[str], str] = str,
    ) -> Job:
        """A crawl that must give the plain crawl's items, once `restore` has undone what the variant changes."""

        def check(name: str, folder: Path) -> int:
            (folder / ITEMS).write_text(restore((folder / output).read_text("utf-8-sig")), "utf-8")
            return self.referee.check(name, folder / ITEMS, self.copies)

        return Job([start, *job, "-o", output], mean(page.stat().st_size for page in SITE.pages()), check)

    def unchanged(self) -> str:
        root, url = self.stack.enter_context(nginx.serve())
        return url + SITE.mount(root, self.copies)

    def changed(self, root: Path, change: Callable[[bytes], bytes], suffix: str = "") -> str:
        """Mounts the manual with each page changed, and returns the start page's path."""
        (root / "manual").mkdir()
        for page in SITE.pages():
            (root / "manual" / (page.name + suffix)).write_bytes(change(page.read_bytes()))
        return replace(SITE, folder=root / "manual").mount(root, self.copies)

    def repeated(self, name: str, body: str, pages: int, job: list[str], expected: Sequence[object]) -> Job:
        """One file at many URLs, each of which must give items with these values of the field `value`."""
        root, url = self.stack.enter_context(nginx.serve("types { text/html html; application/json json; }"))
        (root / name).write_text(body)
        (root / "start.html").write_text("".join(f'<a href="{name}?{n}" rel="next">{n}</a>' for n in range(pages)))

        def check(variant: str, folder: Path) -> int:
            with (folder / ITEMS).open("rb") as lines:
                found = Counter(str(item["value"]) for item in map(json.loads, lines) if name in item["url"])
            if found != dict.fromkeys(map(str, expected), pages):
                raise Failure(f"{variant} didn't give each of its values once for each of {pages} pages")
            return pages

        return Job([f"{url}/start.html", "--follow", "a[rel=next]", *job, "-o", ITEMS], len(body), check)


def https(stage: Stage) -> Job:
    # Only the compressed files exist, so a crawl that didn't ask for gzip would find nothing.
    root, url = stage.stack.enter_context(nginx.serve("gzip_static on;", tls=True))
    start = url + stage.changed(root, lambda page: gzip.compress(page, 6), ".gz")
    return stage.manual(start, [*JOB, f"--set=fetch.ca={root / nginx.CERTIFICATE}"])


def gbk(stage: Stage) -> Job:
    words = {"the": "这个", "of": "属于", "a": "一个", "to": "到达", "is": "就是", "and": "以及", "in": "在内"}
    english, chinese = re.compile(f"(?<= )({'|'.join(words)})(?= )"), re.compile("|".join(words.values()))
    back = {translation: word for word, translation in words.items()}

    def translate(page: bytes) -> bytes:
        text = re.sub('(encoding="|charset=)UTF-8', r"\1GBK", page.decode(), count=2)
        return english.sub(lambda word: words[word[0]], text).encode("gbk", "xmlcharrefreplace")

    root, url = stage.stack.enter_context(nginx.serve("charset gbk;"))
    start = url + stage.changed(root, translate)
    return stage.manual(start, restore=lambda items: chinese.sub(lambda word: back[word[0]], items))


def xpath(stage: Stage) -> Job:
    fields = ["--field", "title=//title", "--field", "headings[]=//h1 | //h2"]
    return stage.manual(stage.unchanged(), [*fields, "--follow", '//a[contains(@href, ".html")]/@href'])


def hosts(stage: Stage) -> Job:
    root, url = stage.stack.enter_context(nginx.serve(more_addresses=HOSTS))
    places = [f"{host}:{urlsplit(url).port}" for host in HOSTS]

    def move(link: re.Match[bytes]) -> bytes:
        # The start page links to the index on its own host.
        place = url if link[1] == b"index.html" else f"http://{places[zlib.crc32(link[1]) % len(places)]}"
        return b'href="%s/@COPY@/%s' % (place.encode(), link[1])

    for copy in range(stage.copies):
        (root / str(copy)).mkdir()
    for page in SITE.pages():
        moved = re.sub(rb'href="([\w.-]+\.html)', move, page.read_bytes())
        for copy in range(stage.copies):
            (root / str(copy) / page.name).write_bytes(moved.replace(b"@COPY@", b"%d" % copy))
    scope = json.dumps([urlsplit(url).netloc, *places])
    settings = [f"--set=scope.hosts={scope}", "--set=fetch.per_host=2", f"--set=fetch.concurrency={IN_FLIGHT}"]
    return stage.manual(url + SITE.mount(root, stage.copies), [*JOB, *settings])


def proxy(stage: Stage) -> Job:
    port = tinyproxy(stage.stack, stage.stack.enter_context(scratch()))
    return stage.manual(stage.unchanged(), [*JOB, f"--set=proxy.urls=127.0.0.1:{port}"])


def to_csv(stage: Stage) -> Job:
    def restore(table: str) -> str:
        rows = csv.DictReader(table.splitlines(keepends=True))
        return "".join(json.dumps(row | {"headings": json.loads(row["headings"])}) + "\n" for row in rows)

    return stage.manual(stage.unchanged(), output="out.csv", restore=restore)


def api(stage: Stage) -> Job:
    names = [f"Product {number}" for number in range(75)]
    details = {"price": 19.9, "tags": ["new", "cotton"], "seller": {"id": 7, "city": "Hangzhou"}, "note": "In stock"}
    body = json.dumps({"total": len(names), "items": [{"name": name, **details} for name in names]})
    fields = ["--field", "total=json:$.total", "--field", "value[]=json:$.items[*].name"]
    return stage.repeated("api.json", body, 1000 * stage.copies, fields, [names])


def listing(stage: Stage) -> Job:
    row = '<tr class="row"><td class="id">{0}</td><td><a href="/item/{0}">Product {0}</a></td><td>{0}.50</td></tr>'
    body = f"<!doctype html><title>Listing</title><table>{''.join(map(row.format, range(ROWS)))}</table>"
    fields = ["--field", "value=.id", "--field", "link=a::attr(href)", "--field", "price=td:last-child"]
    return stage.repeated("listing.html", body, 4 * stage.copies, ["--each", "tr.row", *fields], range(ROWS))


def huge(stage: Stage) -> Job:
    text = '<p class="text">Some <em>words</em> in a paragraph, with <a href="/elsewhere">a link</a> among them.</p>\n'
    headings = [f"Section {number}" for number in range(2000)]
    sections = (f"<div><h2>{heading}</h2>{text * (10_000 // len(text))}</div>" for heading in headings)
    body = f"<!doctype html><title>Huge</title>{''.join(sections)}"
    return stage.repeated("huge.html", body, math.ceil(stage.copies / 2), ["--field", "value[]=h1, h2"], [headings])


VARIANTS: dict[str, Callable[[Stage], Job]] = {
    "plain": lambda stage: stage.manual(stage.unchanged()),
    "https": https,
    "gbk": gbk,
    "json": api,
    "xpath": xpath,
    "listing": listing,
    "huge": huge,
    "hosts": hosts,
    "proxy": proxy,
    "csv": to_csv,
}
