"""`scrapy_redis_peer.py URL FOLLOW IN_FLIGHT OUTPUT [SETTING=VALUE]...`: the Scrapy peer, with its queue in Redis."""

import sys

from scrapy_peer import crawl

SETTINGS = {
    "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
    "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
    # A pop is one command, where the default queue needs a transaction.
    "SCHEDULER_QUEUE_CLASS": "scrapy_redis.queue.FifoQueue",
}

crawl(SETTINGS | dict(setting.split("=", 1) for setting in sys.argv[5:]))
