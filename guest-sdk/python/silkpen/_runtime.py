"""The component's exports: each makes a spider object, calls it, and hands what it yields to the host."""

import inspect
import json
import random
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, TypeVar

from componentize_py_types import Err
from wit_world.imports import context, crawl

from . import _archive, _host, _json
from ._callbacks import Callback, Callbacks, hints
from ._catalogue import Catalogue
from ._reader import Misfit, reader
from ._report import Place, report
from ._settings import Settings
from ._types import records_in
from .description import Description
from .hooks import Attempt, Banned, Failure, SessionExpired
from .item import Item
from .request import Work
from .response import Origin, Response
from .spider import Spider

T = TypeVar("T")


class Runtime:
    """It is made during the build, so all that reflection finds is in the component's snapshot."""

    def __init__(self, spider: type[Spider], records: list[type]) -> None:
        self.spider: Any = spider
        self.settings, self.callbacks = Settings(spider), Callbacks(spider)
        row = getattr(spider, "row", None)
        row_type = hints(row).get(list(inspect.signature(row).parameters)[-1], Any) if row else Any
        self.read_row = reader(row_type, strict=False)
        self.catalogue = Catalogue(self._item_types(records, row_type))
        self.is_configured = False
        # What is giving output, to blame if the host refuses some.
        self.producer: Any = None

    def _item_types(self, records: list[type], row_type: Any) -> list[type]:
        """A plain dataclass or TypedDict is an item type, unless it is private or the spider only takes it in."""
        taken, given = records_in(row_type, set()), set[type]()
        for member in self.settings.members:
            records_in(member.annotation, taken)
        for callback in self.callbacks.by_name.values():
            for annotation in callback.annotations.values():
                records_in(annotation, taken)
        for _, method in inspect.getmembers_static(self.spider, inspect.isfunction):
            records_in(hints(method).get("return"), given)
        plain = [record for record in records if not record.__name__.startswith("_") and not issubclass(record, Item)]
        declared = [record for record in records if issubclass(record, Item)]
        items = declared + [record for record in plain if record in given or record not in taken]
        # A half-filled item that is passed along in cb_kwargs may be the only type there is.
        return items or [record for record in plain if record not in self._in_settings()]

    def _in_settings(self) -> set[type]:
        return {record for member in self.settings.members for record in records_in(member.annotation, set())}

    def export(self, work: Callable[..., T], *arguments: object) -> T:
        if not _host.call:
            _archive.serve_imports()
            # Each instance starts from the same snapshot.
            random.seed()
        _host.call += 1
        self.producer = None
        try:
            if not self.is_configured:
                self.settings.apply(context.settings())
                self.is_configured = True
            return work(*arguments)
        except Misfit as misfit:
            raise Err(str(misfit)) from None
        except BaseException as error:
            raise Err(report(error, _place(self.producer))) from None
        finally:
            sys.stdout.flush()
            sys.stderr.flush()

    def describe(self, told: str) -> str:
        spider, description = self.spider(), Description(json.loads(told).get("source"))
        self.settings.check_ported(vars(spider).keys() - {"start_urls"})
        spider.describe(description)
        return _json.encode(
            {
                "callbacks": [{"name": each.name, "kind": each.kind} for each in self.callbacks.by_name.values()],
                "items": self.catalogue.described + description.items,
                "queries": description.queries,
                "prepares": hasattr(spider, "prepare"),
                "rows": hasattr(spider, "row"),
                "reusable": True,
            }
        )

    def start(self, urls: list[str]) -> None:
        spider = self.spider()
        spider.start_urls = urls + getattr(spider, "start_urls", [])
        self._run(spider.start)

    def handle(self, name: str, state: str) -> None:
        callback = self._callback(name)
        meta, cb_kwargs = callback.read(state)
        if callback.kind == "step":
            return self._run(callback.function, self.spider(), **cb_kwargs)
        try:
            self._run(callback.function, self.spider(), Response(meta, cb_kwargs), **cb_kwargs)
        except Banned as ban:
            crawl.report_ban(_host.sendable(str(ban)))
        except SessionExpired as expiry:
            crawl.expire_session()
            self.callbacks.queue(expiry.login)

    def handle_row(self, row: str) -> None:
        try:
            value = self.read_row(json.loads(row), "")
        except Misfit as misfit:
            raise Misfit(f"the row doesn't fit the spider's type: {misfit}") from None
        self._run(self.spider().row, value)

    def handle_failure(self, name: str, state: str, text: str) -> None:
        callback, told = self._callback(name), json.loads(text)
        meta, cb_kwargs = callback.read(state)
        facts = {fact: told[fact] for fact in ("url", "reason", "message", "status", "attempts")}
        failure = Failure(**facts, request=Origin(told["url"], meta, cb_kwargs))
        wanted = {key: value for key, value in cb_kwargs.items() if key in callback.readers}
        self._run(callback.function, self.spider(), failure, **wanted)

    def prepare(self, text: str) -> str:
        request = json.loads(text)
        attempt = Attempt(request)
        self.spider().prepare(attempt)
        body = _json.body(attempt.body) if attempt.body or request.get("body") else None
        return _json.encode({"url": attempt.url, "headers": attempt.headers, "body": body})

    def _callback(self, name: str) -> Callback:
        if name not in self.callbacks.by_name:
            raise LookupError(f"the spider has no callback named `{name}`")
        return self.callbacks.by_name[name]

    def _run(self, function: Callable[..., Any], /, *arguments: object, **keywords: object) -> None:
        self.producer = function
        output = function(*arguments, **keywords)
        if isinstance(output, GeneratorType):
            self.producer = output
        else:
            output = _iterable(output)
        for each in output:
            if isinstance(each, Work):
                self.callbacks.queue(each)
            elif each is not None:
                self.catalogue.emit(each)


def _iterable(output: Any) -> Any:
    if isinstance(output, CoroutineType):
        output = _finish(output)
    if isinstance(output, AsyncGeneratorType):
        return _drain(output)
    is_several = hasattr(output, "__iter__") and not isinstance(output, Mapping | str | bytes)
    return output if is_several else (output,)


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Scrapy's callbacks may be `async`. With nothing to wait for, they need no event loop."""
    try:
        coroutine.send(None)
        coroutine.throw(RuntimeError("a spider has no event loop, so it can't wait for this"))
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("a spider has no event loop, so a callback can't wait")


def _drain(generator: AsyncIterator[T]) -> Iterator[T]:
    async def following() -> list[T]:
        async for each in generator:
            return [each]
        return []

    while found := _finish(following()):
        yield found[0]


def _place(producer: Any) -> Place | None:
    """The `yield` that a generator stands at, or where a function starts."""
    while isinstance(getattr(producer, "gi_yieldfrom", None), GeneratorType):
        producer = producer.gi_yieldfrom
    if frame := getattr(producer, "gi_frame", None):
        return frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name
    code = getattr(producer, "__code__", None)
    if code is None or not code.co_filename.startswith(_archive.SPIDER):
        return None
    return code.co_filename, code.co_firstlineno, code.co_name
