"""Declaring items."""

import dataclasses
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, dataclass_transform


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Field:
    """Notes on an item's field, as in `price: Annotated[Decimal, Field(meta={"unit": "EUR"})]`."""

    key: bool = False
    name: str | None = None
    meta: Mapping[str, object] | None = None


Key = Field(key=True)
"""Makes a field part of the item's key: `url: Annotated[str, Key]`."""

INSTANT = object()
Timestamp = Annotated[datetime, INSTANT]
"""A `datetime` with a time zone, which is written in UTC."""


@dataclass_transform(kw_only_default=True)
class Item:
    """Its subclasses are dataclasses with keyword arguments, which refuse a field that they don't declare."""

    __dataclass_fields__: ClassVar[dict[str, "dataclasses.Field[Any]"]]
    __item_name__: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None) -> None:
        cls.__item_name__ = name or cls.__name__
        for field, value in vars(cls).items():
            if isinstance(value, Field):
                raise TypeError(
                    f"declare {cls.__name__}.{field} by its type, as in `{field}: str | None = None`, "
                    f"or `{field}: Annotated[str, Field(key=True)]` with notes"
                )
        dataclasses.dataclass(cls, kw_only=True)
        # As in Scrapy, an item may be filled after it is made. The host refuses one that still lacks a value.
        make: Any = vars(cls)["__init__"]
        make.__kwdefaults__ = dict.fromkeys(cls.__dataclass_fields__) | (make.__kwdefaults__ or {})

    def __getitem__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise KeyError(no_such_field(self, name))
        return getattr(self, name)

    def __setitem__(self, name: str, value: object) -> None:
        if name not in self.__dataclass_fields__:
            raise KeyError(no_such_field(self, name))
        setattr(self, name, value)

    # A type checker that saw this method would let any attribute be assigned.
    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            if name not in self.__dataclass_fields__:
                raise AttributeError(no_such_field(self, name))
            self.__dict__[name] = value


@dataclasses.dataclass
class Record:
    """An item of a type that the spider's `describe` declared."""

    item_type: str
    fields: Mapping[str, object]


def no_such_field(item: Any, name: str) -> str:
    known = ", ".join(field.name for field in dataclasses.fields(item))
    return f"{type(item).__name__} has no field `{name}`; its fields are {known}"
