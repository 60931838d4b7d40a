"""Measures rows from MariaDB into MariaDB and CSV, and a crawl into Kafka and SQL against one into a file."""

import argparse
import os
import shutil
import sys
from pathlib import Path
from statistics import median

from . import nginx
from .arguments import positive
from .databases import MariaDb, kafka, mariadb
from .measure import Cost, measure
from .peers import FOLLOW, IN_FLIGHT, ITEMS, silkpen_binary
from .sites import SITES
from .table import print_table
from .targets import Ratio, judge
from .tools import ROOT, Failure, install, output, python_with, scratch

SCRIPT_SHARE = 10
MOST_BYTES = 200e6
JAVA = {"java": "default-jre-headless", "mvn": "maven"}

# Codes with a right check digit, and values of which some need cleaning. A thousand rows share each time.
FILL = """
TRUNCATE shop.barcodes;
INSERT INTO shop.barcodes SELECT
    CONCAT(body, (10 - ({weighted}) % 10) % 10), CONCAT(' 茉莉花茶  礼盒 ', seq), ELT(seq % 3 + 1, '示例', 'N/A', NULL),
    CONCAT('茶叶 ', seq % 40), '250g', '盒', seq % 20000 / 100, seq % 900, CONCAT('示例茶厂 ', seq % 5000), '福建',
    CONCAT('https://images.example/', body, '.jpg'), seq % 2, '2023-01-01' + INTERVAL seq % 365 DAY,
    '2024-01-01' + INTERVAL seq DIV 1000 MINUTE
FROM (SELECT seq, 200000000000 + seq AS body FROM shop.seq_1_to_{rows}) AS numbers;
CREATE TABLE catalogue.by_script LIKE shop.barcodes;
"""

SPIDER = f"""
component = "rules"
fetch.delay = "0s"
fetch.per_host = {IN_FLIGHT}
settings.key = "url"
settings.follow = '{FOLLOW}'
settings.fields.title = "title"
settings.fields.headings = ["h1, h2"]
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rows", type=positive, default=1_000_000, help="rows: the table's size (default: 1000000)")
    parser.add_argument("--copies", type=positive, default=16, help="outputs: mounts of the manual (default: 16)")
    parser.add_argument("--repeats", type=positive, default=3, help="outputs: crawls into each (default: 3)")


def run(arguments: argparse.Namespace) -> None:
    install("time", "mariadb-server")
    binary = silkpen_binary()
    print(f"{os.cpu_count()} cores, shared with the servers")
    with mariadb() as database:
        ratios = [ratio for part in arguments.parts for ratio in PARTS[part](binary, database, arguments)]
    judge(ratios)


def count_lines(file: Path) -> int:
    with file.open("rb") as lines:
        return sum(1 for _ in lines)


def expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise Failure(f"{what}: {found:,}, where there should be {expected:,}")


def rows(binary: Path, database: MariaDb, arguments: argparse.Namespace) -> list[Ratio]:
    peer = ROOT / "bench/peers/pymysql"
    python, plugins = python_with(peer / "requirements.txt"), ROOT / "plugins"
    output("env", "--chdir", ROOT, binary, "build", "barcodes")
    database.ask((plugins / "barcodes/seed.sql").read_text().partition("\n")[2])
    weighted = " + ".join(f"body DIV {10**place} % 10 * {1 if place % 2 else 3}" for place in range(12))
    database.ask(FILL.format(rows=arguments.rows, weighted=weighted))

    share = max(arguments.rows // SCRIPT_SHARE, 1)
    with scratch() as folder:
        (folder / "plugins").mkdir()
        shutil.copy(plugins / "barcodes.wasm", folder / "plugins")
        config = (plugins / "barcodes.toml").read_text().replace("3306", str(database.port))
        (folder / "plugins/barcodes.toml").write_text(config)
        measure([binary, "check"], folder)  # compiles the component
        ours = measure([binary, "run", "--once"], folder)
        again = measure([binary, "run", "--once"], folder)
        script = measure([python, peer / "pymysql_peer.py", str(database.port), str(share)], folder)
        expect("lines in Silkpen's CSV", count_lines(folder / "out/barcodes.csv"), arguments.rows + 1)
        expect("lines in the script's CSV", count_lines(folder / "barcodes.csv"), share + 1)
    expect("rows in Silkpen's table", int(database.ask("SELECT count(*) FROM catalogue.products")), arguments.rows)
    columns = [line.split()[0] for line in database.ask("SHOW COLUMNS FROM shop.barcodes").splitlines()]
    same = " AND ".join(f"ours.{column} <=> theirs.{column}" for column in columns[1:])
    pairs = "catalogue.by_script theirs JOIN catalogue.products ours ON ours.code = theirs.code"
    expect("rows that both cleaned alike", int(database.ask(f"SELECT count(*) FROM {pairs} WHERE {same}")), share)

    def line(name: str, count: int, cost: Cost) -> list[str]:
        figures = [count, count / cost.seconds, cost.peak_bytes / 1e6]
        return [name, *(f"{figure:,.0f}" for figure in figures), f"{cost.seconds:.2f}", f"{cost.cpu_seconds:.2f}"]

    print("\nrows: from MariaDB into MariaDB and CSV\n")
    heading = ["Peer", "Rows", "Rows/s", "Peak MB", "Seconds", "CPU seconds"]
    lines = [line("silkpen", arguments.rows, ours), line("silkpen, again", 0, again), line("PyMySQL", share, script)]
    print_table([heading, *lines])
    return [
        Ratio("rows/s over the script's", arguments.rows / ours.seconds / (share / script.seconds), 5),
        Ratio("200 MB over peak memory", MOST_BYTES / ours.peak_bytes, 1),
    ]


def outputs(binary: Path, database: MariaDb, arguments: argparse.Namespace) -> list[Ratio]:
    site = SITES["small"]
    install("nginx", site.package, *(package for program, package in JAVA.items() if not shutil.which(program)))
    with nginx.serve() as (root, url), kafka() as broker:
        spider = f'start_urls = ["{url}{site.mount(root, arguments.copies)}"]{SPIDER}[[output]]\n'
        broker.tool("TopicCommand", "--create", "--topic", "pages")
        destinations = {
            "file": f'file = "{ITEMS}"',
            "Kafka": f'kafka = "{broker.address}"\ntopic = "pages"',
            "MariaDB": f'sql = "mysql://root@127.0.0.1:{database.port}/crawl"\ntable = "pages"',
        }
        seconds: dict[str, list[float]] = {name: [] for name in destinations}
        # The first round fills caches and warms the broker, and doesn't count.
        for _ in range(arguments.repeats + 1):
            database.ask("CREATE OR REPLACE DATABASE crawl")
            for name, destination in destinations.items():
                with scratch() as folder:
                    (folder / "plugins").mkdir()
                    (folder / "plugins/pages.toml").write_text(spider + destination)
                    seconds[name].append(measure([binary, "run", "--once"], folder).seconds)
                    if name == "file":
                        pages = count_lines(folder / ITEMS)
                print(f"{name}: {pages:,} pages in {seconds[name][-1]:.2f} s", file=sys.stderr)
            expect("rows from the crawl", int(database.ask("SELECT count(*) FROM crawl.pages")), pages)
        expect("messages from the crawls", broker.messages("pages"), pages * (arguments.repeats + 1))

    rates = {name: pages / median(times[1:]) for name, times in seconds.items()}
    print(f"\noutputs: {pages:,} pages of {site.package}; medians of {arguments.repeats}\n")
    print_table([["Output", "Pages/s"], *([name, f"{rate:,.0f}"] for name, rate in rates.items())])
    return [Ratio(f"{name} over a file", rates[name] / rates["file"], 0.8) for name in ("Kafka", "MariaDB")]


PARTS = {"rows": rows, "outputs": outputs}
