"""extract_peer.py FILE TIMES ID...: prints, as JSON, what each Python library finds and how long it takes."""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import soupsieve
from bs4 import BeautifulSoup
from lxml import etree
from lxml.cssselect import CSSSelector
from selectolax.lexbor import LexborHTMLParser

BODY, TIMES, IDS = Path(sys.argv[1]).read_bytes(), int(sys.argv[2]), sys.argv[3:]
CSS = [f"tr#fact-{name} > td.value" for name in IDS]
REGEXES = [re.compile(f'<tr id="fact-{name}">.*?<td class="value">([^<]*)</td>') for name in IDS]
SOUP = [soupsieve.compile(query) for query in CSS]
LXML_CSS = [CSSSelector(query) for query in CSS]
LXML_XPATH = [etree.XPath(f'//tr[@id="fact-{name}"]/td[@class="value"]') for name in IDS]
LXML_PARSER = etree.HTMLParser(encoding="utf-8")


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    for _ in range(TIMES):
        work()
    return time.perf_counter() - began


def race(parse: Callable[[], Any], queries: list[Any], find: Callable[[Any, Any], str]) -> dict[str, object]:
    def extract(tree: Any) -> list[str | int]:
        pairs = ((name, find(tree, query)) for name, query in zip(IDS, queries, strict=True))
        return [
            int(text.split()[0].replace(",", "")) if name in ("area", "population") else text for name, text in pairs
        ]

    tree = parse()
    values = extract(tree)
    return {"values": values, "parsed": seconds(lambda: extract(tree)), "parsing": seconds(lambda: extract(parse()))}


def race_lxml(queries: list[Any]) -> dict[str, object]:
    return race(lambda: etree.fromstring(BODY, LXML_PARSER), queries, lambda tree, query: query(tree)[0].text or "")


RESULTS = {
    "re": race(BODY.decode, REGEXES, lambda text, regex: regex.search(text)[1]),
    "BeautifulSoup": race(lambda: BeautifulSoup(BODY, "lxml"), SOUP, lambda soup, query: query.select_one(soup).text),
    "lxml CSS": race_lxml(LXML_CSS),
    "lxml XPath": race_lxml(LXML_XPATH),
    "selectolax": race(lambda: LexborHTMLParser(BODY), CSS, lambda tree, query: tree.css_first(query).text()),
}
print(json.dumps(RESULTS))
