"""`crawlee_peer.py URL FOLLOW IN_FLIGHT OUTPUT`: the benchmark's job on Crawlee's parsel crawler."""

import json
import sys
from typing import TextIO
from urllib.parse import urljoin, urlsplit

import uvloop
from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

URL, FOLLOW, IN_FLIGHT, OUTPUT = sys.argv[1:5]
SITE = f"http://{urlsplit(URL).netloc}/"


async def crawl(output: TextIO, in_flight: int) -> None:
    crawler = ParselCrawler(
        # By default it starts low and scales up slowly, and keeps its queue in files.
        concurrency_settings=ConcurrencySettings(
            min_concurrency=in_flight, desired_concurrency=in_flight, max_concurrency=in_flight
        ),
        storage_client=MemoryStorageClient(),
        # What the job doesn't need.
        configure_logging=False,
        max_request_retries=0,
        retry_on_blocked=False,
        use_session_pool=False,
    )
    # `enqueue_links` builds a request for every link, seen or not, which is much slower than this set.
    seen = {URL}

    @crawler.router.default_handler
    async def parse(context: ParselCrawlingContext) -> None:
        url, page = context.request.url, context.selector
        item = {
            "url": url,
            "title": page.xpath("normalize-space(//title)").get(),
            "headings": page.css("h1, h2").xpath("normalize-space()").getall(),
        }
        print(json.dumps(item), file=output)
        hrefs = {link.attrib["href"].partition("#")[0] for link in page.css(FOLLOW)}
        links = [link for link in {urljoin(url, href) for href in hrefs} - seen if link.startswith(SITE)]
        seen.update(links)
        await context.add_requests(links)

    await crawler.run([URL])


with open(OUTPUT, "w") as file:
    uvloop.run(crawl(file, int(IN_FLIGHT)))
