"""Does the job of plugins/barcodes as such a script is usually written: one REPLACE a row, a commit every 1,000."""

import csv
import sys
from typing import Any

import pymysql
import pymysql.cursors

REPLACE = f"REPLACE INTO catalogue.by_script VALUES ({', '.join(['%s'] * 14)})"


def tidy(text: str | None) -> str | None:
    text = " ".join((text or "").split())
    return None if text in ("", "-", "N/A", "无") else text


def has_right_check_digit(code: str) -> bool:
    if not code.isdigit() or len(code) not in (8, 12, 13, 14):
        return False
    return (sum(map(int, code[::-2])) + 3 * sum(map(int, code[-2::-2]))) % 10 == 0


def clean(row: tuple[Any, ...]) -> tuple[Any, ...]:
    code, name, *texts, price, grams, maker, origin, image, on_sale, listed, updated_at = row
    image = image if image and image.startswith("http") else None
    rest = (price or None, grams or None, tidy(maker), tidy(origin), image, on_sale, listed, updated_at)
    return (code, " ".join(name.split()), *map(tidy, texts), *rest)


def main(port: int, rows: int) -> None:
    source, target = (pymysql.connect(host="127.0.0.1", port=port, user="root", charset="utf8mb4") for _ in range(2))
    reader, writer = source.cursor(pymysql.cursors.SSCursor), target.cursor()
    reader.execute("SELECT * FROM shop.barcodes ORDER BY code LIMIT %s", (rows,))
    with open("barcodes.csv", "w", encoding="utf-8-sig", newline="") as file:
        lines = csv.writer(file)
        lines.writerow(column[0] for column in reader.description)
        for count, row in enumerate(reader, 1):
            if has_right_check_digit(row[0]):
                product = clean(row)
                writer.execute(REPLACE, product)
                lines.writerow(product)
            if count % 1000 == 0:
                target.commit()
    target.commit()


main(int(sys.argv[1]), int(sys.argv[2]))
