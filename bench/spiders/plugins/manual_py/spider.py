"""The `crawl` benchmark's job, as a user of the Python SDK would write it."""

from silkpen import Item, Output, Response, Spider


class Outline(Item):
    url: str
    title: str | None
    headings: list[str]


class Manual(Spider):
    follow: str

    def parse(self, response: Response) -> Output:
        title, headings = response.css("title").text(default=None), response.css("h1, h2").texts()
        yield Outline(url=response.url, title=title, headings=headings)
        yield from response.follow_all(response.query(self.follow), self.parse)
