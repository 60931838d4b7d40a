"""Logs, and the facts of the run."""

from datetime import UTC, datetime

from wit_world.imports import context

from . import _host


def log(channel: str, message: object) -> None:
    """Writes one entry to the named log channel. Entries stay when the call fails."""
    if _host.call:
        context.log(_host.sendable(channel), _host.sendable(str(message)))


def session() -> str:
    """The name of the session that this call belongs to. That of the default session is empty."""
    return context.session()


def run_id() -> int:
    """The number of the current run, counted from 1."""
    return context.run_id()


def run_start() -> datetime:
    """When the current run began, in UTC."""
    return datetime.fromtimestamp(context.run_start() / 1000, UTC)
