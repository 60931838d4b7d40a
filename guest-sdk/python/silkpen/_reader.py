"""Reading JSON as the types that annotations name: settings, a callback's arguments and a source's rows."""

import dataclasses
import functools
from collections import abc
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, Union

from ._types import LISTS, MAPS, Member, is_record, members, shape
from .item import Item

Reader = Callable[[Any, str], Any]
"""Takes a value, and the path to it for errors."""


class Misfit(ValueError):
    """A value isn't of the type that it was declared as."""


# What each type is called in an error, the JSON that it is read from, and how.
SCALARS: dict[object, tuple[str, tuple[type, ...], Callable[[Any], object]]] = {
    str: ("text", (str,), str),
    bool: ("true or false", (bool,), bool),
    int: ("an integer", (int,), int),
    float: ("a number", (int, float), float),
    Decimal: ("a decimal number", (str, int, float), lambda value: Decimal(str(value))),
    date: ("a date", (str,), date.fromisoformat),
    time: ("a time", (str,), time.fromisoformat),
    datetime: ("a date and time", (str,), datetime.fromisoformat),
}


def reader(annotation: Any, strict: bool = True) -> Reader:
    """Unless `strict`, a record passes over keys that it doesn't declare."""
    base, arguments, optional, _ = shape(annotation)
    read = _required(base, arguments, strict)
    return (lambda value, path: None if value is None else read(value, path)) if optional else read


def object_reader(declared: Iterable[Member], strict: bool) -> Reader:
    """Reads an object into a dict by attribute, which lacks the members that are left to their defaults."""
    fields = {member.column: (member, reader(member.annotation, strict)) for member in declared}

    def read(value: Any, path: str) -> dict[str, Any]:
        prefix, found = f"{path}." if path else "", {}
        _expect(isinstance(value, dict), "a table", value, path)
        if strict and (unknown := value.keys() - fields.keys()):
            known = f"the known keys are {', '.join(fields)}" if fields else "the spider declares none"
            raise Misfit(f"`{prefix}{min(unknown)}` is unknown; {known}")
        for column, (member, read_member) in fields.items():
            if column in value:
                found[member.attribute] = read_member(value[column], prefix + column)
            elif not member.has_default:
                if not shape(member.annotation).optional:
                    raise Misfit(f"`{prefix}{column}` is missing")
                found[member.attribute] = None
        return found

    return read


def _required(base: Any, arguments: tuple[Any, ...], strict: bool) -> Reader:
    if base in SCALARS:
        return _scalar(*SCALARS[base])
    if base is Literal:
        return _choice(arguments, arguments)
    if isinstance(base, type) and issubclass(base, Enum):
        return _choice(tuple(case.value for case in base), tuple(base))
    if base is Union:
        return _either([reader(argument, strict) for argument in arguments])
    if base in LISTS:
        return _list(base, arguments, strict)
    if base in MAPS:
        return _map(*(arguments or (str, Any)), strict=strict)
    if is_record(base):
        return _record(base, strict)
    return lambda value, _: value


def _expect(holds: bool, wanted: str, value: object, path: str) -> None:
    if not holds:
        raise _misfit(wanted, value, path)


def _misfit(wanted: str, value: object, path: str) -> Misfit:
    # The value may be a password, so only its type is told.
    return Misfit(f"`{path}` should be {wanted}, which this {type(value).__name__} is not")


def _scalar(wanted: str, sources: tuple[type, ...], convert: Callable[[Any], object]) -> Reader:
    def read(value: Any, path: str) -> object:
        if type(value) in sources:
            with suppress(ValueError, ArithmeticError):
                return convert(value)
        raise _misfit(wanted, value, path)

    return read


def _choice(values: tuple[object, ...], meanings: tuple[object, ...]) -> Reader:
    wanted = "one of " + ", ".join(map(repr, values))

    def read(value: Any, path: str) -> object:
        _expect(value in values, wanted, value, path)
        return meanings[values.index(value)]

    return read


def _either(readers: list[Reader]) -> Reader:
    def read(value: Any, path: str) -> object:
        for attempt in readers[:-1]:
            with suppress(Misfit):
                return attempt(value, path)
        return readers[-1](value, path)

    return read


def _list(base: Any, arguments: tuple[Any, ...], strict: bool) -> Reader:
    readers = [reader(argument, strict) for argument in arguments or (Any,) if argument is not ...]
    is_fixed = base is tuple and bool(arguments) and ... not in arguments
    wanted, make = f"a list of {len(readers)}" if is_fixed else "a list", list if base is abc.Sequence else base

    def read(value: Any, path: str) -> object:
        _expect(isinstance(value, list) and (not is_fixed or len(value) == len(readers)), wanted, value, path)
        return make(readers[at if is_fixed else 0](each, f"{path}[{at}]") for at, each in enumerate(value))

    return read


def _map(keys: Any, values: Any, *, strict: bool) -> Reader:
    # JSON's keys are always text.
    read_key = _scalar("named by an integer", (str,), int) if keys is int else reader(keys)
    read_value = reader(values, strict)

    def read(value: Any, path: str) -> object:
        _expect(isinstance(value, dict), "a table", value, path)
        return {read_key(key, f"{path}.{key}"): read_value(each, f"{path}.{key}") for key, each in value.items()}

    return read


def _record(record: Any, strict: bool) -> Reader:
    def loosened(member: Member) -> Member:
        """An `Item` may be passed on half filled."""
        return member._replace(annotation=member.annotation | None) if issubclass(record, Item) else member

    # Made on first use, because a record can hold itself.
    fields = functools.cache(lambda: object_reader(map(loosened, members(record)), strict))
    derived = [f.name for f in dataclasses.fields(record) if not f.init] if dataclasses.is_dataclass(record) else []

    def read(value: Any, path: str) -> object:
        found = fields()(value, path)
        later = {name: found.pop(name) for name in derived if name in found}
        made = record(**found)
        for name, each in later.items():
            object.__setattr__(made, name, each)
        return made

    return read
