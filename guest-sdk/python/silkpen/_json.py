"""Writing Python's values as the JSON that the host takes."""

import dataclasses
import json
from base64 import b64encode
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any

from ._types import members
from .item import no_such_field


def columns_of(item: Any) -> dict[str, object]:
    kind: Any = type(item)
    fields = {member.column: getattr(item, member.attribute) for member in members(kind)}
    # A plain dataclass takes any assignment, so a misspelt field shows only here.
    if len(getattr(item, "__dict__", ())) > len(fields):
        for name in vars(item):
            if name not in kind.__dataclass_fields__ and not hasattr(kind, name):
                raise AttributeError(no_such_field(item, name))
    return fields


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return columns_of(value)
    kind = type(value).__name__
    fix = "call .get(), .getall() or .text() on it" if kind.startswith("Selector") else "make it text, a list or a dict"
    raise TypeError(f"a {kind} can't be written as JSON: {fix}")


encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain).encode


def body(content: str | bytes) -> dict[str, str]:
    return {"text": content} if isinstance(content, str) else {"base64": b64encode(content).decode()}
