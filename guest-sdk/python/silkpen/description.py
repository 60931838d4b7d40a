"""What a spider tells the host about its items and queries at load."""

import dataclasses
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, is_typeddict

from ._types import LISTS, MAPS, field_notes, is_record, members, shape
from .item import INSTANT, Timestamp

_NAMES: dict[Any, str] = {
    str: "text",
    int: "integer",
    float: "float",
    Decimal: "decimal",
    bool: "boolean",
    date: "date",
    time: "time",
    datetime: "datetime",
    Timestamp: "timestamp",
    Any: "json",
}


@dataclasses.dataclass
class Column:
    """One field of an item type. `type` is an annotation, such as `str` or `list[int] | None`."""

    name: str
    type: Any
    key: bool = False
    meta: Mapping[str, object] | None = None


class Description:
    """Handed to a spider's `describe`, which adds what only the settings or the source decide."""

    def __init__(self, source: Mapping[str, Any] | None) -> None:
        self.items: list[dict[str, object]] = []
        self.queries: list[str] = []
        self.source_columns = [_source_column(column) for column in source["columns"]] if source else []
        """The columns of the spider's `[source]`, if it has one, with `source.key` as their key."""

    def item(self, name: str, columns: Iterable[Column]) -> None:
        """Declares an item type, to be yielded as a `Record`."""
        self.items.append({"name": name, "fields": fields(name, columns)})

    def query(self, query: str) -> None:
        """Has the host check a query at load, so that a bad one stops the spider before it fetches."""
        self.queries.append(query)


def columns(record: Any) -> list[Column]:
    """The columns of a dataclass or a TypedDict."""
    may_lack = is_typeddict(record)
    return [
        Column(member.column, member.annotation | None if may_lack and member.has_default else member.annotation)
        for member in members(record)
    ]


def fields(owner: str, declared: Iterable[Column], within: tuple[type, ...] = ()) -> list[dict[str, object]]:
    """Columns as the host takes them. `within` has the records that they are nested in, where keys mean nothing."""
    described: list[dict[str, object]] = []
    for column in declared:
        notes = field_notes(column.type)
        metas = [*(note.meta for note in notes), column.meta]
        meta = {name: value for each in metas if each for name, value in each.items()}
        described.append(
            {
                "name": column.name,
                "type": _type(column.type, f"{owner}.{column.name}", within),
                "required": not shape(column.type).optional,
                "key": not within and (column.key or any(note.key for note in notes)),
                **({"meta": meta} if meta else {}),
            }
        )
    return described


def _type(annotation: Any, path: str, within: tuple[type, ...]) -> object:
    base, arguments, _, notes = shape(annotation)
    if base in _NAMES:
        return "timestamp" if INSTANT in notes else _NAMES[base]
    if base in MAPS:
        return "json"
    if base in LISTS and len(set(arguments) - {...}) <= 1:
        element = arguments[0] if arguments else Any
        inner = _type(element, path, within)
        return {"list": {"optional": inner} if shape(element).optional else inner}
    if base in within:
        raise TypeError(f"the item field {path} holds its own type: declare it as `Any`, which is any JSON")
    if is_record(base):
        return {"record": fields(path, columns(base), (*within, base))}
    if isinstance(base, type) and issubclass(base, Enum):
        return _type(Literal[tuple(case.value for case in base)], path, within)
    if base is Literal and len(kinds := set(map(type, arguments))) == 1:
        return _type(kinds.pop(), path, within)
    raise TypeError(
        f"the item field {path} can't be a {annotation}: use str, int, float, bool, Decimal, a date or time, a list, "
        "another item or Any. If its class is not an item, start the class's name with _"
    )


def _source_column(column: Mapping[str, Any]) -> Column:
    kind = next(kind for kind, name in _NAMES.items() if name == column["type"])
    return Column(column["name"], kind if column["required"] else kind | None, column["key"])
