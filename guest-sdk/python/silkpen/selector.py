"""Queries on the page, in parsel's words. The host holds the page, and only what is asked for crosses."""

import html
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, overload

from wit_world.imports import page, query

from . import _host
from ._json import encode

T = TypeVar("T")
Regex = str | re.Pattern[str]
Variable = str | int | float | bool
_ALL = 2**32 - 1
_REQUIRED: Any = object()
_REFERENCE = re.compile(r"&(?!lt;|amp;)#?\w+;")


class NoMatch(LookupError):
    """A query that had to match didn't."""


class Node:
    """What can be queried: the page, or a match in it."""

    __slots__ = ("_call", "_node")

    def __init__(self, node: int, call: int) -> None:
        self._node, self._call = node, call

    @property
    def handle(self) -> int:
        """The host's number for it."""
        _host.check_current(self._call)
        return self._node

    def css(self, query: str) -> "SelectorList":
        return SelectorList(self, "css:" + query)

    def xpath(self, query: str, **variables: Variable) -> "SelectorList":
        if "namespaces" in variables:
            raise TypeError("there are no namespaces to register: write names as the document does, as in //dc:creator")
        return self.query("xpath:" + query, **variables)

    def query(self, query: str, **variables: Variable) -> "SelectorList":
        """A query in any of Silkpen's languages, such as `script >> json:$.price`."""
        return SelectorList(self, _host.sendable(query), encode(variables) if variables else None)


class _Matches:
    """What a selector and a list of them share."""

    __slots__ = ()

    def getall(self) -> list[str]:
        raise NotImplementedError

    def re(self, regex: Regex, replace_entities: bool = True) -> list[str]:
        """The group named `extract` of the first match, or else all groups of each, or else each whole match."""
        return list(self._search(regex, replace_entities))

    @overload
    def re_first(self, regex: Regex, *, replace_entities: bool = True) -> str | None: ...
    @overload
    def re_first(self, regex: Regex, default: T, replace_entities: bool = True) -> str | T: ...
    def re_first(self, regex: Regex, default: object = None, replace_entities: bool = True) -> object:
        return next(self._search(regex, replace_entities), default)

    def _search(self, regex: Regex, replace_entities: bool) -> Iterator[str]:
        pattern = re.compile(regex)
        for text in self.getall():
            for found in _groups(pattern, text):
                yield _REFERENCE.sub(lambda match: html.unescape(match[0]), found) if replace_entities else found


def _groups(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    if "extract" not in pattern.groupindex:
        for each in pattern.finditer(text):
            yield from each.groups("") or (each[0],)
    elif (first := pattern.search(text)) and first["extract"] is not None:
        yield first["extract"]


class Selector(Node, _Matches):
    """One match."""

    __slots__ = ()

    def __init__(self, node: int = -1, call: int = -1, **parsel_arguments: object) -> None:
        if call < 0 or parsel_arguments:
            raise TypeError("a Selector comes from the response. For HTML in JSON, use response.query('json:$.a >> b')")
        self._node, self._call = node, call

    def get(self) -> str:
        """An element's markup, or any other match as it stands."""
        return query.markup(self.handle)

    extract = __str__ = get

    def getall(self) -> list[str]:
        return [self.get()]

    def text(self) -> str:
        """All of an element's text with whitespace collapsed, or any other match as it stands."""
        return query.value(self.handle)

    @property
    def attrib(self) -> Mapping[str, str]:
        return _Attributes(self)

    def __repr__(self) -> str:
        return f"<Selector {self.get()[:40]!r}>"


class _Attributes(Mapping[str, str]):
    def __init__(self, element: Selector) -> None:
        self.element = element

    def __getitem__(self, name: str) -> str:
        value = query.attribute(self.element.handle, _host.sendable(name))
        if value is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return (self.element.xpath("name(@*[$at])", at=at + 1).text() for at in range(len(self)))

    def __len__(self) -> int:
        return len(self.element.xpath("@*"))

    def __repr__(self) -> str:
        return repr(dict(self))


class SelectorList(_Matches, Sequence[Selector]):
    """A query's matches. It runs when they are needed, so `.get()` stops at the first."""

    __slots__ = ("_found", "_query", "_root", "_variables")

    def __init__(
        self, root: Node, query: str, variables: str | None = None, found: list[Selector] | None = None
    ) -> None:
        self._root, self._query, self._variables, self._found = root, query, variables, found

    def css(self, query: str) -> "SelectorList":
        return self._under(query, lambda each: each.css(query))

    def xpath(self, query: str, **variables: Variable) -> "SelectorList":
        return self._under(query, lambda each: each.xpath(query, **variables))

    def query(self, query: str, **variables: Variable) -> "SelectorList":
        return self._under(query, lambda each: each.query(query, **variables))

    @overload
    def get(self) -> str | None: ...
    @overload
    def get(self, default: T) -> str | T: ...
    def get(self, default: object = None) -> object:
        """The first match: an element's markup, or any other as it stands."""
        found = self._strings(query.markups, Selector.get, 1)
        return found[0] if found else default

    def getall(self) -> list[str]:
        return self._strings(query.markups, Selector.get, _ALL)

    extract_first = get
    extract = getall

    @overload
    def text(self) -> str: ...
    @overload
    def text(self, default: T) -> str | T: ...
    def text(self, default: object = _REQUIRED) -> object:
        """The first match's text, with an element's whitespace collapsed. Without a default, there must be one."""
        found = self._strings(query.values, Selector.text, 1)
        if not found and default is _REQUIRED:
            raise self._no_match()
        return found[0] if found else default

    def texts(self) -> list[str]:
        return self._strings(query.values, Selector.text, _ALL)

    def first(self) -> Selector:
        """The first match, which there must be."""
        if not self:
            raise self._no_match()
        return self[0]

    @property
    def attrib(self) -> Mapping[str, str]:
        return self[0].attrib if self else {}

    def as_query(self) -> tuple[Node, str] | None:
        """Its root and query, if those alone give its matches."""
        return (self._root, self._query) if self._found is None and self._variables is None else None

    @overload
    def __getitem__(self, at: int) -> Selector: ...
    @overload
    def __getitem__(self, at: slice) -> "SelectorList": ...
    def __getitem__(self, at: int | slice) -> "Selector | SelectorList":
        if isinstance(at, slice):
            return SelectorList(self._root, self._query, found=self._selectors()[at])
        return self._selectors()[at]

    def __iter__(self) -> Iterator[Selector]:
        return iter(self._selectors())

    def __len__(self) -> int:
        return len(self._selectors())

    def __add__(self, other: Sequence[Selector]) -> "SelectorList":
        return SelectorList(self._root, self._query, found=[*self, *other])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | SelectorList) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(self._selectors())

    def _selectors(self) -> list[Selector]:
        if self._found is None:
            nodes = _host.ask(query.select, self._root.handle, self._query, self._variables, _ALL)
            self._found = [Selector(node, _host.call) for node in nodes]
        return self._found

    def _strings(
        self, at_once: Callable[[int, str, str | None, int], list[str]], each: Callable[[Selector], str], limit: int
    ) -> list[str]:
        if self._found is None:
            return _host.ask(at_once, self._root.handle, self._query, self._variables, limit)
        return [each(selector) for selector in self._found[:limit]]

    def _under(self, query: str, search: Callable[[Selector], "SelectorList"]) -> "SelectorList":
        found = [match for each in self for match in search(each)]
        return SelectorList(self._root, f"{self._query} >> {query}", found=found)

    def _no_match(self) -> NoMatch:
        return NoMatch(f"nothing matches `{self._query.removeprefix('css:')}` on {page.url()}")
