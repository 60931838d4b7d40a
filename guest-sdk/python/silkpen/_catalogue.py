"""The spider's item types, and which of them a yielded value is."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from wit_world.imports import crawl

from ._host import ask, sendable
from ._json import columns_of, encode
from ._types import members, records_in
from .description import columns, fields
from .item import Record


class Catalogue:
    def __init__(self, records: Iterable[type]) -> None:
        self.names = {record: vars(record).get("__item_name__", record.__name__) for record in records}
        parts: set[type] = set()
        for record in self.names:
            parts.update(record.__mro__[1:], getattr(record, "__orig_bases__", ()))
            for member in members(record):
                records_in(member.annotation, parts)
        self.described: list[dict[str, Any]] = [
            {"name": name, "fields": fields(name, columns(record)), "part": record in parts}
            for record, name in sorted(self.names.items(), key=lambda entry: entry[1])
        ]
        self.by_keys: dict[frozenset[str], str] = {}

    def emit(self, item: Any) -> None:
        if name := self.names.get(type(item)):
            ask(crawl.emit, name, encode(columns_of(item)))
        elif isinstance(item, Record):
            ask(crawl.emit, sendable(item.item_type), encode(item.fields))
        elif isinstance(item, Mapping):
            keys = frozenset(item)
            if keys not in self.by_keys:
                self.by_keys[keys] = self._type_of(item)
            ask(crawl.emit, self.by_keys[keys], encode(item))
        elif dataclasses.is_dataclass(item) and not isinstance(item, type):
            kind = type(item).__name__
            raise TypeError(f"{kind} is not one of the spider's item types: make it a top-level subclass of Item")
        else:
            fix = ": use `yield from` for several" if isinstance(item, Iterable) and not isinstance(item, str) else ""
            raise TypeError(f"a callback gives items and requests, not a {type(item).__name__}{fix}")

    def _type_of(self, item: Mapping[str, object]) -> str:
        if not self.described:
            hints = "; ".join(f"{key}: {'str | None' if v is None else type(v).__name__}" for key, v in item.items())
            raise TypeError(f"a dict needs a declared item type. Add one, such as `class Row(TypedDict): {hints}`")
        faults = {kind["name"]: _fault(kind["fields"], item) for kind in self.described}
        fitting = [kind for kind in self.described if not faults[kind["name"]]]
        if not fitting:
            raise TypeError("the dict fits no item type: " + "; ".join(f"{n} {fault}" for n, fault in faults.items()))
        fitting = [kind for kind in fitting if len(kind["fields"]) == len(item)] or fitting
        fitting = [kind for kind in fitting if not kind["part"]] or fitting
        names: list[str] = [kind["name"] for kind in fitting]
        if len(names) > 1:
            raise TypeError(f'the dict could be a {" or a ".join(names)}: yield Record("{names[0]}", fields) to say')
        return names[0]


def _fault(declared: list[dict[str, Any]], item: Mapping[str, object]) -> str | None:
    names = {field["name"] for field in declared}
    unknown = (f"has no field `{key}`" for key in item if key not in names)
    missing = (f"needs `{field['name']}`" for field in declared if field["required"] and field["name"] not in item)
    return next(unknown, None) or next(missing, None)
