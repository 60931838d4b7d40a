"""The page that is being handled."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Unpack

from wit_world.imports import crawl, page

from . import _host
from .request import Callback, Links, Options, Request
from .selector import Node, Selector, SelectorList


class SitemapEntry(NamedTuple):
    url: str
    lastmod: str | None
    is_sitemap: bool


class Origin(NamedTuple):
    """What is kept of the request that led to a response or a failure."""

    url: str
    meta: dict[str, Any]
    cb_kwargs: dict[str, Any]


class Headers(Mapping[str | bytes, bytes]):
    """As in Scrapy: names match in any letter case, values are bytes, and a repeated header gives its last."""

    def __init__(self, headers: list[tuple[str, str]]) -> None:
        self._values: dict[bytes, list[bytes]] = {}
        for name, value in headers:
            self._values.setdefault(name.encode().title(), []).append(value.encode())

    def getlist(self, name: str | bytes) -> list[bytes]:
        return self._values.get((name.encode() if isinstance(name, str) else name).title(), [])

    def __getitem__(self, name: str | bytes) -> bytes:
        if values := self.getlist(name):
            return values[-1]
        raise KeyError(name)

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


class Response(Node):
    """A fetched page. The host holds it, and only what is asked for crosses."""

    def __init__(self, meta: dict[str, Any], cb_kwargs: dict[str, Any]) -> None:
        self._node, self._call, self._meta, self.cb_kwargs = 0, _host.call, meta, cb_kwargs

    @property
    def url(self) -> str:
        """The URL after redirects. That before them is `request.url`."""
        _host.check_current(self._call)
        return page.url()

    @property
    def request(self) -> Origin:
        _host.check_current(self._call)
        return Origin(page.requested_url(), self.meta, self.cb_kwargs)

    @property
    def status(self) -> int:
        _host.check_current(self._call)
        return page.status()

    @property
    def depth(self) -> int:
        """How many links lie between a start URL and this page."""
        _host.check_current(self._call)
        return page.depth()

    @property
    def kind(self) -> str:
        """What the content is: `html`, `xml`, `sitemap`, `json`, `text` or `binary`."""
        _host.check_current(self._call)
        return page.kind()

    @property
    def lastmod(self) -> str | None:
        """When the page last changed, as the sitemap that listed it says."""
        _host.check_current(self._call)
        return page.lastmod()

    @cached_property
    def meta(self) -> dict[str, Any]:
        """The request's `meta`, with `depth` unless that has its own."""
        return {"depth": self.depth, **self._meta}

    @cached_property
    def headers(self) -> Headers:
        _host.check_current(self._call)
        return Headers(page.headers())

    @cached_property
    def body(self) -> bytes:
        _host.check_current(self._call)
        return page.body()

    @cached_property
    def text(self) -> str:
        _host.check_current(self._call)
        return page.text()

    @property
    def selector(self) -> Selector:
        return Selector(0, self._call)

    def header(self, name: str) -> str | None:
        """The first header of this name, as text."""
        return next((value.decode() for value in self.headers.getlist(name)), None)

    def json(self) -> Any:
        return json.loads(self.text)

    def sitemap(self) -> list[SitemapEntry]:
        """What this sitemap lists. Sitemaps go to the callback named `sitemap`, if the spider has one."""
        _host.check_current(self._call)
        return [SitemapEntry(*entry) for entry in _host.ask(page.sitemap)]

    def urljoin(self, url: str) -> str:
        """Makes a link absolute, as a browser would on this page."""
        _host.check_current(self._call)
        return _host.ask(page.resolve, _link(url))

    def follow(self, url: str | Selector, callback: Callback | None = None, **options: Unpack[Options]) -> Request:
        """A request for a link: text, or a match that is text or has an `href`."""
        return Request(self.urljoin(_link(url)), callback, **options)

    def follow_all(
        self,
        urls: Iterable[str | Selector] | None = None,
        callback: Callback | None = None,
        *,
        css: str | None = None,
        xpath: str | None = None,
        **options: Unpack[Options],
    ) -> list[Request]:
        """Requests for all these links, or all that a query matches. Those that can't be fetched are passed over."""
        if (urls is None) + (css is None) + (xpath is None) != 2 or isinstance(urls, str):
            raise TypeError("follow_all takes one of a list of links, css= and xpath=")
        if urls is None:
            urls = self.xpath(xpath or "") if css is None else self.css(css)
        if isinstance(urls, SelectorList) and "params" not in options and (whole := urls.as_query()):
            return [Links(*whole, callback, options)]
        return [Request(url, callback, **options) for url in self._fetchable(urls)]

    def _fetchable(self, links: Iterable[str | Selector]) -> Iterator[str]:
        for link in links:
            try:
                url = self.urljoin(_link(link))
            except ValueError:
                continue
            if url.startswith(("http:", "https:")):
                yield url

    def logged_in(self) -> None:
        """Ends a login. Without this, what a login's callback yields is a further part of it."""
        crawl.logged_in()

    def __repr__(self) -> str:
        return f"<{self.status} {self.url}>"


def _link(link: str | Selector) -> str:
    if isinstance(link, str):
        return _host.sendable(link)
    if not isinstance(link, Selector):
        fix = "check that the query matched" if link is None else "for several, use follow_all"
        raise TypeError(f"a link is a str or one Selector, not a {type(link).__name__}: {fix}")
    if (href := link.attrib.get("href")) is not None:
        return href
    if (text := link.get()).startswith("<"):
        raise ValueError(f"the element has no href to follow: {text[:80]}")
    return text
