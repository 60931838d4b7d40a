"""The spider's private store, which lasts across runs. Values are kept as JSON, and saved with the call's items."""

import json
from typing import Any

from wit_world.imports import state

from ._host import sendable
from ._json import encode


def get(key: str, default: Any = None) -> Any:
    """A copy of the value: after changing it, `set` it again."""
    text = state.get(sendable(key))
    return default if text is None else json.loads(text)


def contains(key: str) -> bool:
    return state.get(sendable(key)) is not None


def set(key: str, value: object) -> None:
    state.set(sendable(key), encode(value))


def remove(key: str) -> None:
    state.set(sendable(key), None)


def increment(key: str, by: int = 1) -> int:
    """Adds to a counter that starts at 0, and returns its new value."""
    count: int = get(key, 0) + by
    set(key, count)
    return count
