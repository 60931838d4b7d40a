"""Silkpen's SDK for spiders in Python."""

from . import clean, state
from .context import log, run_id, run_start, session
from .description import Column, Description
from .form import FormRequest
from .hooks import Attempt, Banned, Failure, SessionExpired
from .item import Field, Item, Key, Record, Timestamp
from .redis import Redis, RedisError
from .request import JsonRequest, Request, Step
from .response import Response, SitemapEntry
from .selector import NoMatch, Selector, SelectorList
from .spider import Output, Spider, step

__all__ = [
    "Attempt",
    "Banned",
    "Column",
    "Description",
    "Failure",
    "Field",
    "FormRequest",
    "Item",
    "JsonRequest",
    "Key",
    "NoMatch",
    "Output",
    "Record",
    "Redis",
    "RedisError",
    "Request",
    "Response",
    "Selector",
    "SelectorList",
    "SessionExpired",
    "SitemapEntry",
    "Spider",
    "Step",
    "Timestamp",
    "clean",
    "log",
    "run_id",
    "run_start",
    "session",
    "state",
    "step",
]
