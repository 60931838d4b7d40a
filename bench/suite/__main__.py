"""The command line. A benchmark is a module with `add_arguments` and `run`, listed in `BENCHMARKS`."""

import argparse
import signal
import sys

from . import crawl, differential, extract, hosts, idle, proxies, redis, scale, sql, wide
from .tools import Failure

BENCHMARKS = {
    "crawl": crawl,
    "extract": extract,
    "hosts": hosts,
    "idle": idle,
    "parsel": differential,
    "proxies": proxies,
    "redis": redis,
    "scale": scale,
    "sql": sql,
    "wide": wide,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description="Runs a benchmark, by default `crawl`.")
    commands = parser.add_subparsers(dest="name", required=True)
    for name, benchmark in BENCHMARKS.items():
        benchmark.add_arguments(commands.add_parser(name, help=benchmark.__doc__, description=benchmark.__doc__))
    words = sys.argv[1:]
    if not words or words[0].startswith("-") and words[0] not in ("-h", "--help"):
        words.insert(0, "crawl")
    arguments = parser.parse_args(words)

    # Unwinding stops the servers and the crawlers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        BENCHMARKS[arguments.name].run(arguments)
    except Failure as failure:
        print(f"bench: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


sys.exit(main())
