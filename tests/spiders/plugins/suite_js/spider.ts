// The port of `suite`: uses all of the SDK, in the part that `settings.does` names.

import { clean, emit, follow, item, log, onFailure, redis, run, session, Spider, state, step, t } from "silkpen";
import type { Attempt, Description, Page, Row } from "silkpen";

const Got = item("Got", { value: t.json });
const Listed = item("Listed", { sku: t.text.key(), seen: t.timestamp });
const Seller = item("Seller", { name: t.text.key(), page: t.text });
const Product = item("product", {
  ...Listed.fields,
  名称: t.text,
  price: t.decimal.meta({ label: "Price", places: 2 }),
  serial: t.bigint,
  weight: t.float,
  stocked: t.boolean,
  day: t.date,
  time: t.time,
  local: t.datetime,
  note: t.text.optional(),
  sizes: t.list(t.integer.optional()),
  sellers: t.list(Seller),
  maker: Seller.optional(),
});
const Stock = t.record({ id: t.bigint, note: t.text.optional(), price: t.decimal });

interface Trail {
  label: string | null;
  steps: number[];
}

export default class extends Spider.with({
  does: t.text,
  count: t.integer.default(2),
  label: t.text.optional(),
  columns: t.table(t.text).default({}),
}) {
  describe(description: Description): void {
    if (this.settings.count <= 0) throw new RangeError("count must be positive");
    const columns = Object.entries(this.settings.columns);
    if (columns.length > 0) description.item("Chosen", new Map(columns.map(([name]) => [name, t.text])));
    for (const [, query] of columns) description.query(query);
    if (description.columns) description.item("Copy", description.columns);
  }

  start(urls: string[]): void {
    for (const url of urls) {
      if (this.settings.does === "steps") this.walk.queue({ state: [url, { label: this.settings.label, steps: [] }] });
      else follow(url, this.parse);
    }
  }

  parse(page: Page): void {
    switch (this.settings.does) {
      case "facts":
        return page.kind === "html" ? page.follow("moved", this.parse) : facts(page);
      case "queries":
        return queries(page);
      case "cleaners":
        return cleaners(page);
      case "items":
        return items(page);
      case "columns":
        return this.#chosen(page);
      case "requests":
        return this.#requests(page);
      case "order":
        return this.#order(page);
      case "form":
        return page.submit("form", this.report, { form: { q: "中文", spam: null }, click: "#go" });
      case "jars":
        return ["a", "b"].forEach((jar) => page.follow(`/${jar}`, this.report, { session: jar }));
      case "failures":
        return page.followAll("a", this.numbered, { state: 7, onFailure: this.failed });
      case "state":
        saved();
        return page.followAll("a", this.parse);
      case "redis":
        return shared();
      case "logs":
        return logs();
      case "errors":
        return this.#errors(page);
      default:
        return this.report(page);
    }
  }

  walk = step(([url, trail]: [string, Trail]) => {
    trail.steps.push(trail.steps.length);
    if (trail.steps.length < this.settings.count) this.walk.queue({ state: [url, trail], priority: -1 });
    else follow(url, this.arrive, { state: trail });
  });

  arrive(_: Page, trail: Trail): void {
    tell(trail);
  }

  /** Tells of a page and follows its links, unless it is a ban page or asks for a login. */
  report(page: Page): void {
    const title = page.first("title");
    tell({ status: page.status, title, bytes: page.bytes().length, session: session(), lastmod: page.lastmod });
    if (title === "captcha") page.banned("it shows a captcha");
    else if (title === "expired") page.sessionExpired(() => page.follow("/login", this.logIn));
    else page.followAll("a", this.report);
  }

  logIn(page: Page): void {
    page.submit("form", this.welcome, { form: { user: "ada" } });
  }

  welcome(page: Page): void {
    page.loggedIn();
    page.follow("/news", this.report);
  }

  numbered(_: Page, number: number): void {
    tell({ number });
  }

  failed = onFailure((failure, number: number) => tell({ number, ...failure }));

  prepare(attempt: Attempt): void {
    if (!attempt.target.startsWith("/signed")) return;
    attempt.addQuery({ try: attempt.number });
    attempt.setHeader("X-Own", `${attempt.method} ${attempt.callback}`);
    attempt.body = `${String(attempt.body)}!`;
  }

  sitemap(page: Page): void {
    for (const { url, lastmod, isSitemap } of page.sitemap()) {
      tell([url, lastmod, isSitemap]);
      if (lastmod !== null && lastmod >= "2026") follow(url, this.report);
    }
  }

  row(row: Row): void {
    const { id, note, price } = Stock.read(row);
    emit("Copy", { id, note: note && clean.squeeze(note), price });
    if (note === "bad") throw new Error(`row ${id} is bad`);
    if (note?.startsWith("http")) follow(note, this.report);
  }

  #chosen(page: Page): void {
    const { columns, label } = this.settings;
    const values = Object.entries(columns).map(([name, query]) => [name, page.first(query, t.text)] as const);
    emit("Chosen", { ...Object.fromEntries(values), ...(label !== null && { [label]: "x" }) });
  }

  #requests(page: Page): void {
    const raw = { method: "PUT", body: new Uint8Array([0xff, 0]), headers: { "Content-Type": "application/x-raw" } };
    page.follow("/form", this.report, { form: { q: ["中 &", 2] } });
    page.follow("/json", this.report, { json: { q: 1 } });
    page.follow("/raw", this.report, raw);
    page.follow("/query", this.report, { query: { q: "中", n: 1 }, headers: { "X-Own": "mine" } });
    page.follow("/signed", this.report, { body: "four", headers: { "X-Own": "replaced" } });
    for (const time of [1, 2]) {
      page.follow("/once", this.report);
      page.follow("/again", this.report, { dedup: false });
      page.follow(`/keyed?t=${time}`, this.report, { dedup: "k" });
    }
    page.follow("/404", this.report, { accept: [404] });
    page.follow("/png", this.report, { binary: true });
    page.require("nav").followAll("a", this.report);
  }

  #order(page: Page): void {
    page.follow("/later", this.report, { priority: 9, notBefore: Date.now() + 1000 });
    page.follow("/low", this.report, { priority: -1 });
    page.follow("/plain", this.report);
    page.follow("/high", this.report, { priority: 5 });
  }

  #errors(page: Page): void {
    const title = page.first("title", t.text);
    console.log(`handling ${title}`);
    tell([title, state.increment("count")]);
    page.followAll("a", this.parse);
    if (title === "bad") throw new Error("这页 is no good");
  }
}

function tell(value: object): void {
  Got.emit({ value });
}

function errorOf(work: () => unknown): string | null {
  try {
    work();
    return null;
  } catch (error) {
    return String(error);
  }
}

function facts(page: Page): void {
  const { url, requestedUrl: requested, status, depth, kind } = page;
  tell({
    ...{ url, requested, status, depth, kind },
    header: page.header("X-Shop"),
    absent: page.header("X-None"),
    listed: page.headers.some(([name]) => name === "x-shop"),
    bytes: page.bytes().length,
    text: page.text(),
    json: page.json(),
    link: page.resolve("../up"),
  });
}

function queries(page: Page): void {
  const heading = page.require("h1");
  tell({
    text: heading.text(),
    markup: heading.html(),
    pieces: page.all("h1::text"),
    attributes: page.all("li::attr(id)"),
    variables: page.vars({ label: `Bob's "价"`, n: 2 }).first("//dt[.=$label]/../dd[$n]"),
    regex: page.all(String.raw`re:<b>(\d+)`),
    "regex under": heading.first(String.raw`re:<em>(\w+)`),
    json: page.all("script >> json:$.stock[*].price"),
    under: page.select("li").map((node) => [node.attr("id"), node.first("b"), node.all("./b/text()")]),
    none: page.first("h6"),
    bad: errorOf(() => page.select("li:nope")),
  });
}

function cleaners(page: Page): void {
  const text = (id: string) => page.first(`#${id}::text`, t.text);
  tell({
    trim: clean.trim(text("spaces")),
    squeeze: clean.squeeze(text("spaces")),
    integer: clean.integer(text("wan")),
    float: clean.float(text("loss")),
    separator: clean.integer(text("point"), ","),
    format: clean.date(text("day"), "%d/%m/%Y"),
    "range refused": errorOf(() => clean.float(text("range"))) !== null,
    "fraction refused": errorOf(() => clean.integer(text("loss"))) !== null,
    "ambiguous refused": errorOf(() => clean.date(text("day"))) !== null,
  });
}

function items(page: Page): void {
  const seller = { name: page.first("a", t.trimmed), page: page.first("a::attr(href)", t.url) };
  Product.emit({
    sku: page.first("#sku", t.text),
    seen: page.first("time::attr(datetime)", t.timestamp),
    名称: page.first("h1", t.text),
    price: page.first("#price", t.decimal),
    serial: page.first("#serial", t.bigint),
    weight: page.first("#weight", t.float),
    stocked: true,
    day: page.first("time", t.date),
    time: page.first("time", t.time),
    local: page.first("time", t.datetime),
    sizes: page.all("li", t.integer.optional()),
    sellers: [seller],
    maker: seller,
  });
  Seller.emit(seller);
}

function saved(): void {
  const names = [...(state.get("names", t.list(t.text)) ?? []), "丝"];
  state.set("names", names);
  state.set("gone", { a: [1] });
  const before = [state.has("gone"), state.get("gone")];
  state.remove("gone");
  const after = [state.has("gone"), state.get("gone")];
  tell({ count: state.increment("count"), names: names.length, before, after });
}

function shared(): void {
  const r = redis("business");
  r.setex("text", 60, "丝 绸");
  r.set("bytes", new Uint8Array([0xff, 0]));
  r.set("gone", 1);
  tell({
    strings: [r.get("text"), r.get("none"), r.setnx("text", 1), r.incr("count", 5)],
    bytes: String(r.commandBytes("GET", "bytes")) === "255,0",
    keys: [r.del("gone"), r.exists("gone"), r.expire("count", 60), r.ttl("text") > 0],
    hash: [
      r.hset("hash", "a", 1.5),
      r.hincr("hash", "b", 2),
      r.hget("hash", "a"),
      r.hdel("hash", "a"),
      r.hgetall("hash"),
    ],
    set: [r.sadd("set", 7), r.sismember("set", 7), r.smembers("set"), r.srem("set", 7)],
    list: [r.rpush("list", "b"), r.lpush("list", "a"), r.lrange("list", 0, -1), r.lpop("list"), r.rpop("list")],
    command: r.command("HMGET", "hash", "none", "b"),
    "wrong type": errorOf(() => r.get("hash")),
    unknown: errorOf(() => redis("other")),
  });
}

function logs(): void {
  console.log("all is well");
  console.error("all is not well");
  log("prices", "丝绸 costs 5");
  const random = Array.from({ length: 16 }, () => Math.floor(Math.random() * 256));
  tell({ run: run.id, start: run.start.getTime(), now: Date.now(), random });
}
