"""Checks that every crawl of a site gave the same items."""

import json
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit

from .tools import Failure

# From a page's path within the manual to its title and headings.
Pages = dict[str, tuple[str | None, list[str]]]


class Referee:
    """Holds every copy of the manual, in every crawl, against the first that it saw."""

    def __init__(self, files: int) -> None:
        self.files = files
        self.first: tuple[str, Pages] | None = None

    def check(self, peer: str, items: Path, copies: int) -> int:
        """Returns the number of items."""
        found = read(peer, items)
        count = sum(map(len, found.values()))
        for copy in range(copies):
            self.compare(peer, copy, found.pop(str(copy), {}))
        if list(found) != [f"start-{copies}.html"]:
            raise Failure(f"beside the manual, {peer} should give only the start page, but gave {list(found)}")
        return count

    def compare(self, peer: str, copy: int, pages: Pages) -> None:
        # A manual may have a few files that nothing links to.
        if len(pages) < 0.99 * self.files:
            raise Failure(f"{peer} gave {len(pages)} of the {self.files} pages under /{copy}/")
        self.first = self.first or (peer, pages)
        other, expected = self.first
        for path in pages.keys() | expected.keys():
            if pages.get(path) != expected.get(path):
                raise Failure(f"/{copy}/{path}: {peer} gave {pages.get(path)}, but {other} gave {expected.get(path)}")


def read(peer: str, items: Path) -> dict[str, Pages]:
    """The pages under each first segment of a path."""
    if not items.exists():
        raise Failure(f"{peer} wrote no {items.name}")
    found: dict[str, Pages] = defaultdict(dict)
    with items.open("rb") as lines:
        for item in map(json.loads, lines):
            prefix, _, path = urlsplit(item["url"]).path[1:].partition("/")
            if path in found[prefix]:
                raise Failure(f"{peer} gave {item['url']} twice")
            found[prefix][path] = (item["title"], item["headings"])
    return found
