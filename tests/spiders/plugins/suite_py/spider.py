"""The port of `suite`: it uses all of the SDK, in the part that `settings.does` names."""

import datetime as dt
import random
import time
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, TypedDict

import silkpen
from silkpen import Column, Field, FormRequest, Item, JsonRequest, Key, Record, Redis, Request, Step, clean, state


class Got(TypedDict):
    value: Any


class Listed(Item):
    sku: Annotated[str, Key]
    seen: silkpen.Timestamp


@dataclass
class Seller:
    name: Annotated[str, Key]
    page: str


class Product(Listed, name="product"):
    title: Annotated[str, Field(name="名称")]
    price: Annotated[Decimal, Field(meta={"label": "Price", "places": 2})]
    serial: int
    weight: float
    stocked: bool
    day: dt.date
    time: dt.time
    local: dt.datetime
    note: str | None = None
    sizes: list[int | None]
    sellers: list[Seller]
    maker: Seller | None


@dataclass
class Trail:
    label: str | None
    steps: list[int]


@dataclass
class Row:
    id: int
    note: str | None
    price: Decimal


def tell(value):
    return {"value": value}


def refusal(action, kind=ValueError):
    try:
        action()
    except kind as error:
        return str(error)


class Suite(silkpen.Spider):
    does: str
    count: int = 2
    label: str | None
    columns: dict[str, str] = {}

    def describe(self, description):
        if self.count <= 0:
            raise ValueError("count must be positive")
        if self.columns:
            description.item("Chosen", [Column(name, str) for name in self.columns])
        for query in self.columns.values():
            description.query(query)
        if description.source_columns:
            description.item("Copy", description.source_columns)

    def start(self):
        for url in self.start_urls:
            if self.does == "steps":
                yield Step(self.walk, cb_kwargs={"url": url, "trail": Trail(self.label, [])})
            else:
                yield Request(url)

    def parse(self, response):
        return getattr(self, f"do_{self.does}", self.report)(response)

    @silkpen.step
    def walk(self, url: str, trail: Trail):
        trail.steps.append(len(trail.steps))
        if len(trail.steps) < self.count:
            return Step(self.walk, cb_kwargs={"url": url, "trail": trail}, priority=-1)
        return Request(url, self.arrive, meta={"trail": trail})

    def arrive(self, response):
        return tell(response.meta["trail"])

    def report(self, response):
        title = response.css("title").text(default=None)
        facts = {"status": response.status, "title": title, "bytes": len(response.body), "lastmod": response.lastmod}
        yield tell({**facts, "session": silkpen.session()})
        if title == "captcha":
            raise silkpen.Banned("it shows a captcha")
        if title == "expired":
            raise silkpen.SessionExpired(Request("/login", self.log_in))
        yield from response.follow_all(css="a", callback=self.report)

    def log_in(self, response):
        return FormRequest.from_response(response, formdata={"user": "ada"}, callback=self.welcome)

    def welcome(self, response):
        response.logged_in()
        return response.follow("/news", self.report)

    def numbered(self, response, number):
        return tell({"number": number})

    def failed(self, failure):
        facts = {fact: getattr(failure, fact) for fact in ("url", "reason", "message", "status", "attempts")}
        return tell({**facts, **failure.request.cb_kwargs})

    def prepare(self, attempt):
        if attempt.target.startswith("/signed"):
            attempt.add_query("try", attempt.number)
            attempt.set_header("X-Own", f"{attempt.method} {attempt.callback}")
            attempt.body += b"!"

    def sitemap(self, response):
        for entry in response.sitemap():
            yield tell(entry)
            if (entry.lastmod or "") >= "2026":
                yield Request(entry.url, self.report)

    def row(self, row: Row):
        yield Record("Copy", {"id": row.id, "note": row.note and clean.squeeze(row.note), "price": row.price})
        if row.note == "bad":
            raise ValueError(f"row {row.id} is bad")
        if (row.note or "").startswith("http"):
            yield Request(row.note, self.report)

    def do_columns(self, response):
        fields = {name: response.query(query).text() for name, query in self.columns.items()}
        return Record("Chosen", {**fields, self.label: "x"} if self.label else fields)

    def do_form(self, response):
        formdata = {"q": "中文", "spam": None}
        return FormRequest.from_response(response, formdata=formdata, clickdata={"id": "go"}, callback=self.report)

    def do_jars(self, response):
        return [Request("/a", self.report, session="a"), Request("/b", self.report, meta={"cookiejar": "b"})]

    def do_failures(self, response):
        return response.follow_all(css="a", callback=self.numbered, errback=self.failed, cb_kwargs={"number": 7})

    def do_facts(self, response):
        if response.kind == "html":
            return response.follow("moved")
        facts = {fact: getattr(response, fact) for fact in ("url", "status", "depth", "kind", "text")}
        facts |= {"header": response.header("X-Shop"), "absent": response.header("X-None")}
        facts |= {"listed": response.headers["x-shop"] == b"silk", "requested": response.request.url}
        return tell({**facts, "bytes": len(response.body), "json": response.json(), "link": response.urljoin("../up")})

    def do_queries(self, response):
        heading = response.css("h1")[0]
        found = {
            "text": heading.text(),
            "markup": heading.get(),
            "pieces": response.css("h1::text").getall(),
            "attributes": response.css("li::attr(id)").getall(),
            "variables": response.xpath("//dt[.=$label]/../dd[$n]", label='Bob\'s "价"', n=2).text(),
            "regex": response.css("li").re(r"(?<=<b>)\d+"),
            "regex under": heading.re_first(r"<em>(\w+)"),
            "json": response.query("script >> json:$.stock[*].price").getall(),
            "under": [
                [li.attrib.get("id"), li.css("b").text(), li.xpath("b/text()").getall()] for li in response.css("li")
            ],
            "none": response.css("h6").get(),
            "bad": refusal(response.css("li:nope").get),
        }
        return tell(found)

    def do_cleaners(self, response):
        def text(id):
            return response.css(f"#{id}::text").get()

        cleaned = {
            "trim": clean.trim(text("spaces")),
            "squeeze": clean.squeeze(text("spaces")),
            "integer": clean.integer(text("wan")),
            "float": clean.number(text("loss")),
            "separator": clean.integer(text("point"), ","),
            "format": clean.date(text("day"), "%d/%m/%Y"),
            "range refused": bool(refusal(lambda: clean.number(text("range")))),
            "fraction refused": bool(refusal(lambda: clean.integer(text("loss")))),
            "ambiguous refused": bool(refusal(lambda: clean.date(text("day")))),
        }
        return tell(cleaned)

    def do_items(self, response):
        def text(query):
            return response.css(query).text()

        seller = Seller(clean.squeeze(text("a")), response.urljoin(text("a::attr(href)")))
        yield Product(
            sku=text("#sku"),
            seen=clean.timestamp(text("time::attr(datetime)")),
            title=text("h1"),
            price=clean.decimal(text("#price")),
            serial=clean.integer(text("#serial")),
            weight=clean.number(text("#weight")),
            stocked=True,
            day=clean.date(text("time")),
            time=clean.time(text("time")),
            local=clean.datetime(text("time")),
            sizes=[clean.integer(size) if clean.trim(size) else None for size in response.css("li").texts()],
            sellers=[seller],
            maker=seller,
        )
        yield seller

    def do_requests(self, response):
        requests = [
            FormRequest("/form", formdata={"q": ["中 &", 2]}),
            JsonRequest("/json", data={"q": 1}),
            Request("/raw", method="PUT", body=b"\xff\0", headers={"Content-Type": "application/x-raw"}),
            Request("/query", params={"q": "中", "n": 1}, headers={"X-Own": "mine"}),
            Request("/signed", body="four", headers={"X-Own": "replaced"}),
            *[Request("/once")] * 2,
            *[Request("/again", dont_filter=True)] * 2,
            Request("/keyed?t=1", dedup_key="k"),
            Request("/keyed?t=2", dedup_key="k"),
            Request("/404", accept=[404]),
            Request("/png", binary=True),
        ]
        yield from (request.replace(callback=self.report) for request in requests)
        yield from response.follow_all(response.css("nav").css("a"), self.report)

    def do_order(self, response):
        yield Request("/later", self.report, priority=9, not_before=dt.datetime.now() + dt.timedelta(seconds=1))
        yield Request("/low", self.report, priority=-1)
        yield response.follow("/plain", self.report)
        yield Request("/high", self.report, priority=5)

    def do_state(self, response):
        names = [*state.get("names", []), "丝"]
        state.set("names", names)
        state.set("gone", {"a": [1]})
        before = state.contains("gone"), state.get("gone")
        state.remove("gone")
        after = state.contains("gone"), state.get("gone")
        yield tell({"count": state.increment("count"), "names": len(names), "before": before, "after": after})
        yield from response.follow_all(css="a")

    def do_redis(self, response):
        r = Redis("business")
        r.set("text", "丝 绸", ex=60)
        r.set("bytes", b"\xff\0")
        r.set("gone", 1)
        replies = {
            "strings": [r.get("text"), r.get("none"), r.set("text", 1, nx=True), r.incr("count", 5)],
            "bytes": r.command("GET", "bytes", decode=False) == b"\xff\0",
            "keys": [r.delete("gone") == 1, r.exists("gone"), r.expire("count", 60), r.ttl("text") is not None],
            "hash": [r.hset("hash", "a", 1.5) == 1, r.hincrby("hash", "b", 2), r.hget("hash", "a")]
            + [r.hdel("hash", "a") == 1, r.hgetall("hash")],
            "set": [r.sadd("set", 7) == 1, r.sismember("set", 7), r.smembers("set"), r.srem("set", 7) == 1],
            "list": [
                r.rpush("list", "b"),
                r.lpush("list", "a"),
                r.lrange("list", 0, -1),
                r.lpop("list"),
                r.rpop("list"),
            ],
            "command": r.command("HMGET", "hash", "none", "b"),
            "wrong type": refusal(lambda: r.get("hash"), silkpen.RedisError),
            "unknown": refusal(lambda: Redis("other"), silkpen.RedisError),
        }
        return tell(replies)

    def do_logs(self, response):
        self.logger.info("all is %s", "well")
        self.logger.error("all is not well")
        silkpen.log("prices", "丝绸 costs 5")
        start, now = round(silkpen.run_start().timestamp() * 1000), time.time_ns() // 1_000_000
        return tell({"run": silkpen.run_id(), "start": start, "now": now, "random": list(random.randbytes(16))})

    def do_errors(self, response):
        title = response.css("title").text()
        print("handling", title)
        yield tell([title, state.increment("count")])
        yield from response.follow_all(css="a")
        if title == "bad":
            raise ValueError("这页 is no good")
