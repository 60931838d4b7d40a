"""Holds Silkpen's answers against parsel's, and prints a verdict on each as JSON Lines.

A difference is explained only if parsel gives exactly Silkpen's answer once its tree has a documented difference.
"""

import json
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from parsel import Selector
from parsel.utils import extract_regex
from selectolax.lexbor import LexborHTMLParser, LexborNode

QUERIES = Path(__file__).with_name("queries.txt").read_text().splitlines()
XPATH = re.compile(r"[/(]|\.\.?/|[a-z-]+\(")
WRITTEN = "data-written-in-the-page"


def answer(query: str, text: str, page: Selector) -> list[str]:
    if query.startswith("re:"):
        # Selector.re() would search the page as lxml writes it out, and not as it was served.
        return extract_regex(query.removeprefix("re:"), text)
    found = [page]
    for step in query.split(" >> "):
        if step.startswith("re:"):
            return [piece for match in found for piece in match.re(step.removeprefix("re:"))]
        found = [inner for match in found for inner in (match.xpath if XPATH.match(step) else match.css)(step)]
    return [value(match) for match in found]


def value(match: Selector) -> str:
    if not hasattr(match.root, "tag"):
        return str(match.get())
    if not isinstance(match.root.tag, str):
        return str(match.root.text)
    return re.sub(r"[ \t\n\r\f]+", " ", text_in(match.root)).strip(" ")


def text_in(element: Any) -> str:
    pieces = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str) and child.tag not in ("script", "style"):
            pieces.append(text_in(child))
        pieces.append(child.tail or "")
    return "".join(pieces)


def parsels_tree(text: str, _names_tbody: bool) -> Selector:
    return Selector(text, type="html")


def without_first_newlines(text: str, names_tbody: bool) -> Selector:
    return parsels_tree(re.sub(r"(<pre\b[^>]*>)\n", r"\1", text), names_tbody)


def with_implied_tbody(text: str, names_tbody: bool) -> Selector:
    page = without_first_newlines(text, names_tbody)
    for table in page.root.xpath("//table[tr]") if names_tbody else []:
        body = table.makeelement("tbody")
        body.extend(table.findall("tr"))
        table.append(body)
    return page


def browsers_tree(text: str, names_tbody: bool) -> Selector:
    """The tree that Lexbor, an independent parser of standard HTML, builds."""
    page = Selector("<html></html>", type="html")
    source = LexborHTMLParser(re.sub(r"<tbody\b", f"<tbody {WRITTEN}", text)).root
    assert source is not None
    copy(source, page.root, names_tbody)
    return page


def copy(source: LexborNode, target: Any, names_tbody: bool) -> None:
    target.attrib.update({name.lower(): text or "" for name, text in source.attributes.items() if name != WRITTEN})
    node = source.child
    while node is not None:
        if node.is_text_node:
            last = next(target.iterchildren(reversed=True), None)
            if last is None:
                target.text = (target.text or "") + node.text()
            else:
                last.tail = (last.tail or "") + node.text()
        elif node.is_comment_node:
            target.append(Selector(f"<p>{node.html}</p>", type="html").root.xpath("//comment()")[0])
        elif node.tag == "tbody" and WRITTEN not in node.attributes and not names_tbody:
            copy(node, target, names_tbody)
        else:
            child = target.makeelement(str(node.tag).lower())
            target.append(child)
            copy(node, child, names_tbody)
        node = node.next


# Each tree has the differences of those before it.
TREES: dict[str, Callable[[str, bool], Selector]] = {
    "equal": parsels_tree,
    "a newline after <pre> is dropped": without_first_newlines,
    "a query that names tbody sees the implied one": with_implied_tbody,
    "markup is repaired as in a browser": browsers_tree,
}


def judge(site: Path, line: str) -> str:
    item = json.loads(line)
    path = unquote(urlsplit(item["url"]).path)
    text = (site / path[1:]).read_bytes().decode()
    trees = {verdict: cache(partial(build, text)) for verdict, build in TREES.items()}
    verdicts = []
    for number, query in enumerate(QUERIES):
        ours = item[f"q{number}"]
        agreeing = (name for name, tree in trees.items() if answer(query, text, tree("tbody" in query)) == ours)
        verdict = next(agreeing, None)
        detail = None if verdict else first_difference(ours, answer(query, text, trees["equal"](False)))
        verdicts.append({"verdict": verdict, "values": len(ours), "detail": detail})
    return json.dumps({"path": path, "verdicts": verdicts})


def first_difference(ours: list[str], theirs: list[str]) -> str:
    pairs = enumerate(zip(ours, theirs, strict=False))
    at = next((at for at, (one, other) in pairs if one != other), min(len(ours), len(theirs)))
    return f"value {at} is {ours[at : at + 1]!r:.200}, but in parsel {theirs[at : at + 1]!r:.200}"


def main(site: str, items: str) -> None:
    with Pool() as pool, Path(items).open(encoding="utf-8") as lines:
        for verdicts in pool.imap_unordered(partial(judge, Path(site)), lines):
            print(verdicts)


if __name__ == "__main__":
    main(*sys.argv[1:])
