"""Exceptions and log records, as the spider's author reads them."""

import errno
import logging
import sys
import traceback
from collections.abc import Iterator
from types import TracebackType

from . import _archive
from ._host import sendable
from .context import log

# The host keeps 8 KiB of an error.
MAX_MESSAGE, MAX_FRAMES, MAX_CAUSES = 1500, 16, 3
OURS = (f"{_archive.SDK}/", "/world/", "/bundled/", "<frozen importlib", "<string>", f"{_archive.STANDARD}/importlib/_")
SPIDER = f"{_archive.SPIDER}/"

Place = tuple[str, int, str]


def report(error: BaseException, fallback: Place | None = None) -> str:
    """A line that sums it up, then the traceback. `fallback` is blamed if none of the author's code was running."""
    places = _places(error)
    if fallback and not any(path.startswith(SPIDER) for path, *_ in places):
        places = [fallback]
    own = [f" ({_short(path)}:{line})" for path, line, _ in places if path.startswith(SPIDER)]
    first, *rest = _message(error).split("\n")
    lines = [first + _hint(error) + "".join(own[-1:]), *rest, *_traceback(places)]
    for _ in range(MAX_CAUSES):
        cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        if cause is None:
            break
        error = cause
        lines += [f"It followed {_message(error)}", *_traceback(_places(error))]
    return sendable("\n".join(lines))


def _places(error: BaseException) -> list[Place]:
    places = [place for place in _walk(error.__traceback__) if not place[0].startswith(OURS)]
    if isinstance(error, SyntaxError) and error.filename in _archive.files:
        places.append((error.filename, error.lineno or 1, "<module>"))
    return places


def _walk(start: TracebackType | None) -> Iterator[Place]:
    return ((frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in traceback.walk_tb(start))


def _message(error: BaseException) -> str:
    shown = traceback.TracebackException.from_exception(error, lookup_lines=False, compact=True)
    lines = list(shown.format_exception_only())
    text = lines[-1] if isinstance(error, SyntaxError) else "".join(lines)
    name, colon, message = text.rstrip().partition(":")
    message = message.replace(f"'{SPIDER}", "'").replace(f"({SPIDER}", "(")
    return name.rpartition(".")[2] + colon + message[:MAX_MESSAGE] + ("..." if len(message) > MAX_MESSAGE else "")


def _hint(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError):
        package = (error.name or "").partition(".")[0]
        if package in ("scrapy", "parsel", "itemloaders"):
            return "; import Spider, Request and Item from silkpen"
        if package in sys.stdlib_module_names:
            return "; the Python in a spider's sandbox is built without it"
        return "; a package belongs in the spider's requirements.txt"
    if type(error).__name__ == "ZoneInfoNotFoundError":
        return "; put tzdata in requirements.txt, and make the ZoneInfo at the top of a module"
    if isinstance(error, FileNotFoundError | PermissionError) and error.filename:
        return "; a running spider has no files. Read one of its folder at the top of a module, by way of __file__"
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.ENOTSUP, errno.ENOSYS):
        return "; a spider has no sockets or processes. To fetch, yield a Request"
    if isinstance(error, SyntaxError) and ("utf-8" in str(error).lower() or "null bytes" in str(error)):
        return "; save the file as UTF-8"
    return ""


def _traceback(places: list[Place]) -> list[str]:
    half, lines = MAX_FRAMES // 2, ["Traceback (most recent call last):"] if places else []
    if len(places) > MAX_FRAMES:
        return [*lines, *_frames(places[:half]), f"  [{len(places) - MAX_FRAMES} more calls]", *_frames(places[-half:])]
    return [*lines, *_frames(places)]


def _frames(places: list[Place]) -> Iterator[str]:
    for path, line, function in places:
        yield f'  File "{_short(path)}", line {line}, in {function}'
        if path in _archive.files:
            text = b"".join(_archive.source(path).splitlines()[line - 1 : line])
            yield "    " + text.decode("utf-8-sig", "replace").strip()[:160]


def _short(path: str) -> str:
    for folder, shown in (
        (SPIDER, ""),
        (f"{_archive.PACKAGES}/", "<packages>/"),
        (f"{_archive.STANDARD}/", "<python>/"),
    ):
        if path.startswith(folder):
            return shown + path.removeprefix(folder)
    return path


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = record.getMessage()
        except (TypeError, ValueError):
            message = f"{record.msg} {record.args}"
        if record.exc_info and record.exc_info[1]:
            message += "\n" + report(record.exc_info[1])
        log("errors" if record.levelno >= logging.WARNING else "info", message)
