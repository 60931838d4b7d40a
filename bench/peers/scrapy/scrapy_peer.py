"""`scrapy_peer.py URL FOLLOW IN_FLIGHT OUTPUT`: the benchmark's job as an ordinary Scrapy spider."""

import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response, TextResponse

URL, FOLLOW, IN_FLIGHT, OUTPUT = sys.argv[1:5]

SETTINGS = {
    "CONCURRENT_REQUESTS": int(IN_FLIGHT),
    "CONCURRENT_REQUESTS_PER_DOMAIN": int(IN_FLIGHT),
    "FEEDS": {OUTPUT: {"format": "jsonlines"}},
    # The fastest engine, loop and queue for one host.
    "TWISTED_REACTOR_ENABLED": False,
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    # What the job doesn't need.
    "COOKIES_ENABLED": False,
    "HTTPPROXY_ENABLED": False,
    "LOG_LEVEL": "WARNING",
    "MEMUSAGE_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "REFERER_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "RETRY_ENABLED": False,
    "ROBOTSTXT_OBEY": False,
    "TELNETCONSOLE_ENABLED": False,
}


class Manual(Spider):
    name = "manual"
    start_urls = [URL]
    site = f"http://{urlsplit(URL).netloc}/"

    def parse(self, response: Response, **_: Any) -> Iterator[dict[str, object] | Request]:
        assert isinstance(response, TextResponse)
        yield {
            "url": response.url,
            "title": response.xpath("normalize-space(//title)").get(),
            "headings": response.css("h1, h2").xpath("normalize-space()").getall(),
        }
        # Like Scrapy's own link extractor, this gives each of a page's links once.
        for href in dict.fromkeys(link.attrib["href"].partition("#")[0] for link in response.css(FOLLOW)):
            if (url := response.urljoin(href)).startswith(self.site):
                yield Request(url)


def crawl(more_settings: dict[str, str]) -> None:
    process = AsyncCrawlerProcess(SETTINGS | more_settings)
    process.crawl(Manual)
    process.start()


if __name__ == "__main__":
    crawl({})
