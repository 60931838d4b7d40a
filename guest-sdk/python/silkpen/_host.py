"""What all calls to the host share: its refusals, and knowing which of its own calls is running."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from componentize_py_types import Err

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# Counts the host's calls to this instance. It is 0 while the spider is being built.
call = 0


def ask(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Calls a host function that can refuse, which raises `ValueError`."""
    try:
        return function(*arguments)
    except Err as refusal:
        raise ValueError(refusal.value) from None


def check_current(made_in: int) -> None:
    if made_in != call:
        raise RuntimeError("this response or selector is from an earlier page: keep what .get() gives, in cb_kwargs")


def sendable(text: str) -> str:
    """The bindings abort on anything but valid Unicode, and a `str` can hold half a surrogate pair."""
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {text!r}")
    return text.encode(errors="backslashreplace").decode()
