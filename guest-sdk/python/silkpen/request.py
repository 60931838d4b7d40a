"""Requests and steps, which a callback yields."""

import copy
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import urlencode

from wit_world.imports import crawl

from . import _json
from ._host import sendable
from .selector import Node

Callback = Callable[..., object]
Pairs = Mapping[str, object] | Iterable[tuple[str, object]]

# Keys of `meta` that change what Scrapy does, and what takes their place.
_CONFIGURED = {
    "proxy": "[proxy]",
    "download_timeout": "fetch.timeout",
    "max_retry_times": "fetch.retries",
    "dont_retry": "fetch.retries",
    "dont_merge_cookies": "fetch.cookies",
    "dont_obey_robotstxt": "fetch.robots",
    "dont_cache": "fetch.cache",
}


class Options(TypedDict, total=False):
    """The keyword arguments of any request."""

    method: str | None
    headers: Pairs | None
    body: str | bytes | None
    cookies: Mapping[str, object] | None
    params: Pairs | None
    meta: Mapping[str, Any] | None
    cb_kwargs: Mapping[str, Any] | None
    errback: Callback | None
    priority: int
    dont_filter: bool
    dedup_key: str | None
    not_before: datetime | None
    session: str | None
    accept: Iterable[int]
    binary: bool


class Work:
    """What a callback can queue. An option is also an attribute, which can be changed until it is yielded."""

    callback: Callback | None = None
    priority = 0
    dedup_key: str | None = None
    not_before: datetime | None = None
    session: str | None = None
    meta: dict[str, Any]
    cb_kwargs: dict[str, Any]

    def options(self) -> dict[str, object]:
        """The options as the host takes them, but for those that name callbacks or hold state."""
        options: dict[str, object] = {}
        if self.priority:
            options["priority"] = self.priority
        if self.dedup_key is not None:
            options["dedup"] = str(self.dedup_key)
        if self.not_before is not None:
            options["not_before"] = int(self.not_before.timestamp() * 1000)
        if self.session is not None:
            options["session"] = self.session
        return options

    def queue(self, callback: str, options: str | None) -> None:
        raise NotImplementedError


class Step(Work):
    """A call of a `@step` method, which is queued like a request but fetches nothing."""

    def __init__(
        self,
        callback: Callback,
        *,
        cb_kwargs: Mapping[str, Any] | None = None,
        priority: int = 0,
        dedup_key: str | None = None,
        not_before: datetime | None = None,
        session: str | None = None,
    ) -> None:
        self.callback, self.cb_kwargs, self.meta = callback, dict(cb_kwargs or ()), {}
        self.priority, self.dedup_key, self.not_before, self.session = priority, dedup_key, not_before, session

    def queue(self, callback: str, options: str | None) -> None:
        crawl.step(callback, options)


class Request(Work):
    """A URL to fetch for `callback`, which is `parse` unless given. On a page, the URL may be relative."""

    method: str | None = None
    body: str | bytes | None = None
    content_type: str | None = None
    cookies: Mapping[str, object] | None = None
    params: Pairs | None = None
    errback: Callback | None = None
    dont_filter = False
    accept: Iterable[int] = ()
    binary = False
    headers: dict[str, Any]

    def __init__(self, url: str, callback: Callback | None = None, **options: Unpack[Options]) -> None:
        if not isinstance(url, str):
            raise TypeError(f"a request's URL is a str, not {url!r}")
        self.url, self.callback, self.meta, self.cb_kwargs, self.headers = url, callback, {}, {}, {}
        self._set(options)

    def replace(self, *, url: str | None = None, callback: Callback | None = None, **options: Unpack[Options]) -> Self:
        """A copy with these arguments changed."""
        other = copy.copy(self)
        other.callback = callback or self.callback
        if url is not None:
            other.url = url
        other._set({"meta": self.meta, "cb_kwargs": self.cb_kwargs, "headers": self.headers, **options})
        return other

    def _set(self, options: Mapping[str, Any]) -> None:
        for name, value in options.items():
            if name not in Options.__optional_keys__:
                raise TypeError(f"a request has no option `{name}`; it has {', '.join(Options.__annotations__)}")
            if name == "headers":
                self.headers = {}
                for header, each in pairs(value or ()):
                    self.headers[header] = [self.headers[header], each] if header in self.headers else each
            else:
                setattr(self, name, dict(value or ()) if name in ("meta", "cb_kwargs") else value)

    def options(self) -> dict[str, object]:
        options = super().options()
        if self.dont_filter:
            options["dedup"] = False
        if self.method:
            options["method"] = self.method.upper()
        if self.headers or self.cookies:
            jar = "; ".join(f"{name}={value}" for name, value in pairs(self.cookies or ()))
            headers = pairs([*self.headers.items(), ("Cookie", jar or None)])
            options["headers"] = [header for header in headers if header[1] is not None]
        if self.body is not None:
            if not isinstance(self.body, str | bytes):
                raise TypeError("a request's body is a str or bytes: for a dict, use JsonRequest or FormRequest")
            options["body"] = _json.body(self.body)
        if self.content_type:
            options["content_type"] = self.content_type
        if self.accept:
            options["accept"] = list(self.accept)
        if self.binary:
            options["binary"] = True
        if self.meta:
            self._heed_meta(options)
        return options

    def _heed_meta(self, options: dict[str, object]) -> None:
        meta = self.meta
        for key in meta.keys() & _CONFIGURED.keys():
            raise ValueError(f"meta[{key!r}] has no effect here: set {_CONFIGURED[key]} in the spider's config")
        if "cookiejar" in meta:
            options.setdefault("session", str(meta["cookiejar"]))
        statuses = [*self.accept, *meta.get("handle_httpstatus_list", ())]
        if meta.get("handle_httpstatus_all") or meta.get("dont_redirect"):
            statuses += range(300, 600 if meta.get("handle_httpstatus_all") else 400)
        if statuses:
            options["accept"] = statuses

    def queue(self, callback: str, options: str | None) -> None:
        url = sendable(self.url)
        crawl.follow(with_query(url, self.params) if self.params else url, callback, options)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.url}>"


class JsonRequest(Request):
    """A request that sends `data` as JSON, by POST unless `method` says otherwise."""

    def __init__(
        self, url: str, callback: Callback | None = None, *, data: object = None, **options: Unpack[Options]
    ) -> None:
        super().__init__(url, callback, **options)
        if data is not None:
            self.body = _json.encode(data)
        if self.body is not None:
            self.content_type = "application/json"
        if not any(name.lower() == "accept" for name in self.headers):
            self.headers["Accept"] = "application/json, */*;q=0.1"


class Links(Request):
    """A request for each link that a query matches. The host finds them, so they never cross to the spider."""

    def __init__(self, root: Node, query: str, callback: Callback | None, options: Options) -> None:
        self.root, self.query, self.callback = root, query, callback
        self.meta, self.cb_kwargs, self.headers = {}, {}, {}
        if options:
            self._set(options)

    def queue(self, callback: str, options: str | None) -> None:
        crawl.follow_all(self.root.handle, self.query, callback, options)

    @property
    def url(self) -> str:
        raise TypeError("follow_all() gives one request for all its links: to see each URL, loop and use follow()")

    @url.setter
    def url(self, _: str) -> None:
        raise TypeError("follow_all() gives one request for all its links: to change a URL, loop and use follow()")

    def __repr__(self) -> str:
        return f"<Links {self.query}>"


def pairs(given: Pairs) -> list[tuple[str, str | None]]:
    """Names and values as text. A list of values repeats its name."""
    found: list[tuple[str, str | None]] = []
    for name, value in given.items() if isinstance(given, Mapping) else given:
        if isinstance(value, list | tuple):
            found += pairs((name, each) for each in value)
        else:
            found.append((_text(name), None if value is None else _text(value)))
    return found


def urlencoded(given: Pairs, encoding: str = "utf-8") -> str:
    return urlencode([pair for pair in pairs(given) if pair[1] is not None], encoding=encoding)


def with_query(url: str, parameters: Pairs, encoding: str = "utf-8") -> str:
    address, _, query = url.partition("#")[0].partition("?")
    return address + "?" + "&".join(filter(None, (query, urlencoded(parameters, encoding))))


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else sendable(str(value))
