from typing import Annotated

from silkpen import Item, Key, Output, Response, Spider


class Visit(Item):
    url: Annotated[str, Key]
    title: str | None


class Site(Spider):
    """Each annotated attribute of this class, such as `currency: str`, is one of the config's [settings]."""

    def parse(self, response: Response) -> Output:
        """Handles each start URL, and each link that it follows."""
        if response.kind != "html":
            return
        yield Visit(url=response.url, title=response.css("title").text(default=None))
        yield from response.follow_all(css="a[href]", callback=self.parse)
