"""A spider's callbacks, and how requests name them and carry their state."""

import inspect
import json
from collections.abc import Callable
from typing import Any, get_type_hints

from ._host import ask
from ._json import encode
from ._reader import Misfit, reader
from .hooks import Failure
from .request import Request, Step, Work
from .response import Response
from .spider import Spider

# A request's state is its `cb_kwargs`, with its `meta` under a key that no parameter can have.
META = "$meta"
HOOKS = ("start", "start_requests", "describe", "prepare", "row", "log")
HOW_TO_DECLARE = {
    "page": "a method of the spider that takes `response` first",
    "failure": "a method of the spider that takes `failure` first",
    "step": "a method of the spider that is marked @step",
}


def hints(function: Callable[..., object]) -> dict[str, Any]:
    try:
        return get_type_hints(function, include_extras=True)
    except NameError:
        # A name that is imported only for type checkers is no fault.
        return {}


class Callback:
    def __init__(self, name: str, kind: str, function: Callable[..., object]) -> None:
        self.name, self.kind, self.function = name, kind, function
        parameters = list(inspect.signature(function).parameters.values())[1 if kind == "step" else 2 :]
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        types = hints(function)
        self.annotations = {each.name: types.get(each.name, Any) for each in named}
        self.readers = {name: reader(annotation) for name, annotation in self.annotations.items()}
        self.required = {each.name for each in named if each.default is each.empty}
        self.takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)

    def check(self, cb_kwargs: dict[str, Any]) -> None:
        for name in self.required - cb_kwargs.keys():
            raise TypeError(f"{self.name}() needs `{name}`, which the request's cb_kwargs lack")
        for name in () if self.takes_any else cb_kwargs.keys() - self.readers.keys():
            raise TypeError(f"{self.name}() has no parameter `{name}`, which the request's cb_kwargs have")

    def read(self, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """The `meta` and `cb_kwargs` in a state. One from a feed is meta, as far as it names no parameter."""
        if text == "null":
            return {}, {}
        state = json.loads(text)
        if not isinstance(state, dict):
            state = {next(iter(self.readers), "state"): state}
        meta, cb_kwargs = state.pop(META, {}), {}
        for name, value in state.items():
            if name in self.readers:
                try:
                    cb_kwargs[name] = self.readers[name](value, name)
                except Misfit as misfit:
                    raise TypeError(f"in the cb_kwargs of {self.name}(), {misfit}") from None
            else:
                (cb_kwargs if self.takes_any or self.kind == "failure" else meta)[name] = value
        return meta, cb_kwargs


class Callbacks:
    def __init__(self, spider: type[Spider]) -> None:
        self.by_name = {
            name: Callback(name, kind, function)
            for name, function in inspect.getmembers_static(spider, inspect.isfunction)
            if name not in HOOKS and (kind := _kind(name, function))
        }
        self.by_function = {callback.function: callback for callback in self.by_name.values()}
        self.accepted = list(getattr(spider, "handle_httpstatus_list", ()))

    def queue(self, work: Work) -> None:
        callback = self._find(work.callback, "step" if isinstance(work, Step) else "page")
        options, state = work.options(), work.cb_kwargs
        if state or callback.required:
            callback.check(state)
        if work.meta:
            state = {**state, META: work.meta}
        if state:
            options["state"] = state
        if isinstance(work, Request):
            if work.errback:
                options["on_failure"] = self._find(work.errback, "failure").name
            if self.accepted:
                options.setdefault("accept", self.accepted)
        ask(work.queue, callback.name, encode(options) if options else None)

    def _find(self, method: Any, kind: str) -> Callback:
        found = (
            self.by_name.get("parse") if method is None else self.by_function.get(getattr(method, "__func__", method))
        )
        if inspect.isgenerator(method):
            raise TypeError(f"pass the callback without calling it: `self.{method.__name__}`")
        if found is None or found.kind != kind:
            name = "parse" if method is None else getattr(method, "__name__", method)
            raise TypeError(f"`{name}` can't be a {kind} callback: pass {HOW_TO_DECLARE[kind]}, and data in cb_kwargs")
        return found


def _kind(name: str, function: Callable[..., object]) -> str | None:
    if getattr(function, "is_step", False):
        return "step"
    first = next(iter(list(inspect.signature(function).parameters)[1:]), None)
    if first is None:
        return None
    annotation = hints(function).get(first)
    if annotation is Failure or (annotation is None and first == "failure"):
        return "failure"
    looks_like_one = first in ("response", "resp", "res") or name.startswith("parse") or name == "sitemap"
    return "page" if annotation is Response or (annotation is None and looks_like_one) else None
