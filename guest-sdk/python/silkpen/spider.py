"""The class that a spider extends."""

import logging
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from .description import Description
from .request import Request

Output = Iterator[object]
"""The return type of a callback that yields items and requests."""

Method = TypeVar("Method", bound=Callable[..., object])


def step(method: Method) -> Method:
    """Marks a callback that is queued as a `Step`, with no fetch."""
    vars(method)["is_step"] = True
    return method


class Spider:
    """A subclass's annotated attributes are its `[settings]`. Each call gets a new object, so nothing on it lasts."""

    logger = logging.getLogger("spider")
    if TYPE_CHECKING:
        start_urls: list[str]
        """The config's start URLs, in `start`."""

    def start(self) -> Any:
        """Opens a run. Unless it is overridden, each start URL goes to `parse`."""
        return self.start_requests()

    def start_requests(self) -> Any:
        """The older name that Scrapy has for `start`."""
        return map(Request, self.start_urls)

    def describe(self, description: Description) -> None:
        """Runs at load, to check the settings and declare the items and queries that they decide."""

    def log(self, message: object, level: int = logging.INFO) -> None:
        self.logger.log(level, message)
