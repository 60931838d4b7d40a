"""What annotations say, in the terms that items, settings and state need."""

import dataclasses
import functools
import typing
from collections import abc
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, NotRequired, Required, Union, get_args, get_origin

from .item import Field

LISTS = (list, tuple, set, frozenset, abc.Sequence)
MAPS = (dict, abc.Mapping)


class Shape(NamedTuple):
    """An annotation without its wrappings: `list[int] | None` has the base `list` and the arguments `(int,)`."""

    base: Any
    arguments: tuple[Any, ...]
    optional: bool
    notes: tuple[object, ...]


class Member(NamedTuple):
    """A field of a dataclass or a TypedDict."""

    attribute: str
    column: str
    annotation: Any
    has_default: bool


def shape(annotation: Any, optional: bool = False, notes: tuple[object, ...] = ()) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Required, NotRequired):
        return shape(arguments[0], optional, notes + arguments[1:])
    if origin in (Union, UnionType):
        others = tuple(argument for argument in arguments if argument is not NoneType)
        optional = optional or len(others) < len(arguments)
        return shape(others[0], optional, notes) if len(others) == 1 else Shape(Union, others, optional, notes)
    # These are what a NewType and a `type` statement stand for.
    if meant := getattr(annotation, "__supertype__", None) or getattr(annotation, "__value__", None):
        return shape(meant, optional, notes)
    base = origin or annotation
    return Shape(Any, (), True, notes) if base in (Any, object) else Shape(base, arguments, optional, notes)


def is_record(kind: object) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or typing.is_typeddict(kind))


def field_notes(annotation: Any) -> list[Field]:
    return [note for note in shape(annotation).notes if isinstance(note, Field)]


@functools.cache
def members(record: Any) -> tuple[Member, ...]:
    hints = typing.get_type_hints(record, include_extras=True)
    if typing.is_typeddict(record):
        if any(note.name for hint in hints.values() for note in field_notes(hint)):
            raise TypeError(f"the keys of the TypedDict {record.__name__} are its columns, and can't be renamed")
        # `__optional_keys__` misses a `NotRequired` under `from __future__ import annotations`.
        return tuple(
            Member(name, name, hint, name in record.__optional_keys__ or get_origin(hint) is NotRequired)
            for name, hint in hints.items()
        )
    return tuple(
        Member(
            field.name,
            next((note.name for note in field_notes(hints[field.name]) if note.name), field.name),
            hints[field.name],
            field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING,
        )
        for field in dataclasses.fields(record)
    )


def records_in(annotation: Any, found: set[type]) -> set[type]:
    """Adds the dataclasses and TypedDicts that an annotation holds, at any depth, to `found`."""
    base, arguments, *_ = shape(annotation)
    if is_record(base) and base not in found:
        found.add(base)
        arguments = tuple(member.annotation for member in members(base))
    for argument in arguments:
        records_in(argument, found)
    return found
