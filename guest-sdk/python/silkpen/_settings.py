"""A spider's attributes: its settings, and those of Scrapy's that belong in the config."""

import copy
import json
from collections.abc import Container
from typing import Any, ClassVar, get_origin, get_type_hints

from ._reader import Misfit, object_reader
from ._types import Member, is_record
from .spider import Spider

MOVED = {
    "name": "delete it, because a spider is named after its config file",
    "start_urls": "move it to `start_urls` in the spider's config file",
    "allowed_domains": "move it to `scope.hosts` in the config; without that, the crawl keeps to the start URLs' hosts",
    "custom_settings": "set their counterparts in the spider's config file",
    "download_delay": "move it to `fetch.delay` in the config",
    "user_agent": "move it to `fetch.user_agent` in the config",
    "sitemap_urls": "list them in the config's `start_urls`",
    "redis_key": "move it to `feed.key` in the config",
    "closed": "delete it, because nothing is called when a run ends",
    "from_crawler": "delete it, and declare settings as annotated attributes",
}


class Copied:
    """Gives each spider object its own copy of a value when it first asks, so that changes to it don't last."""

    def __init__(self, name: str, value: object) -> None:
        self.name, self.value = name, value

    def __get__(self, spider: Spider | None, _: type) -> object:
        if spider is None:
            return self.value
        own = vars(spider)[self.name] = copy.deepcopy(self.value)
        return own


class Settings:
    def __init__(self, spider: type[Spider]) -> None:
        self.spider = spider
        annotations = get_type_hints(spider, include_extras=True)
        shared = {name for name, hint in annotations.items() if ClassVar in (hint, get_origin(hint))}
        self.members = [
            Member(name, name, hint, hasattr(spider, name))
            for name, hint in annotations.items()
            if name not in shared and not name.startswith("_") and not name.isupper()
        ]
        self.check_ported({*dir(spider), *annotations})
        self.read = object_reader(self.members, strict=True)
        for name in dir(spider):
            if name not in shared and not name.startswith("__") and not name.isupper():
                value = getattr(spider, name)
                if _is_mutable(value):
                    setattr(spider, name, Copied(name, value))

    def check_ported(self, attributes: Container[str]) -> None:
        own = {member.attribute for member in self.members} & {"name", "user_agent"}
        if found := [f"`{name}`: {fix}" for name, fix in MOVED.items() if name in attributes and name not in own]:
            raise TypeError(
                f"{self.spider.__name__} has Scrapy's attributes, which do nothing here. " + ". ".join(found)
            )

    def apply(self, text: str) -> None:
        try:
            values: dict[str, Any] = self.read(json.loads(text), "settings")
        except Misfit as misfit:
            raise Misfit(f"{misfit}. The settings are the annotated attributes of {self.spider.__name__}") from None
        for name, value in values.items():
            setattr(self.spider, name, Copied(name, value) if _is_mutable(value) else value)


def _is_mutable(value: object) -> bool:
    return isinstance(value, list | dict | set) or is_record(type(value))
