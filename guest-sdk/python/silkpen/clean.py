"""Cleaners for scraped text. Each raises `ValueError` for text that it can't read, and for `None`."""

import datetime as dt
from decimal import Decimal

from wit_world.imports import clean

from ._host import ask, sendable


def trim(text: str | None) -> str:
    """Takes whitespace of any script, and zero-width characters, off both ends."""
    return clean.trim(_given(text))


def squeeze(text: str | None) -> str:
    """Trims, turns each run of whitespace into one space, and drops zero-width spaces throughout."""
    return clean.squeeze(_given(text))


def decimal(text: str | None, separator: str | None = None) -> Decimal:
    """The one number in the text. `separator` is the site's decimal separator."""
    if separator is not None and len(separator) != 1:
        raise ValueError(f"a decimal separator is one character, not {separator!r}")
    return Decimal(ask(clean.number, _given(text), separator))


def number(text: str | None, separator: str | None = None) -> float:
    return float(decimal(text, separator))


def integer(text: str | None, separator: str | None = None) -> int:
    value = decimal(text, separator)
    if value != int(value):
        raise ValueError(f"{text!r} is not a whole number")
    return int(value)


def date(text: str | None, format: str | None = None) -> dt.date:
    """The one date in the text. `format` is as for `strptime`."""
    return dt.date.fromisoformat(_moment(text, "date", format))


def time(text: str | None, format: str | None = None) -> dt.time:
    return dt.time.fromisoformat(_moment(text, "time", format))


def datetime(text: str | None, format: str | None = None) -> dt.datetime:
    """The date and time as they are written, in no zone."""
    return dt.datetime.fromisoformat(_moment(text, "datetime", format))


def timestamp(text: str | None, format: str | None = None) -> dt.datetime:
    """The instant, in UTC. The text needs an offset."""
    return dt.datetime.fromisoformat(_moment(text, "timestamp", format))


def _moment(text: str | None, kind: str, format: str | None) -> str:
    return ask(clean.moment, _given(text), kind, None if format is None else sendable(format))


def _given(text: str | None) -> str:
    if not isinstance(text, str):
        hint = ": the query matched nothing" if text is None else ""
        raise ValueError(f"a cleaner takes text, and got {text!r}{hint}")
    return sendable(text)
