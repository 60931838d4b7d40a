//! Uses all of the SDK, in the part that `settings.does` names. `suite_py` and `suite_js` are its ports.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use silkpen_sdk::json::{Value, json};
use silkpen_sdk::prelude::*;
use silkpen_sdk::{Column, Description, Record, RedisValue, Schema};

#[derive(Deserialize)]
struct Suite {
    does: String,
    #[serde(default = "two")]
    count: u32,
    label: Option<String>,
    /// The columns of the item `Chosen`, each with its query.
    #[serde(default)]
    columns: BTreeMap<String, String>,
}

fn two() -> u32 {
    2
}

/// Whatever the spider has to tell the test.
#[derive(Item)]
struct Got {
    value: Value,
}

#[derive(Item)]
struct Listed {
    #[item(key)]
    sku: String,
    seen: Timestamp,
}

#[derive(Item)]
struct Seller {
    #[item(key)]
    name: Trimmed,
    page: Url,
}

#[derive(Item)]
#[item(name = "product")]
struct Product {
    #[item(flatten)]
    listed: Listed,
    #[item(rename = "名称")]
    title: String,
    #[item(meta(label = "Price", places = 2))]
    price: Decimal,
    serial: i64,
    weight: f64,
    stocked: bool,
    day: Date,
    time: Time,
    local: DateTime,
    note: Option<String>,
    sizes: Vec<Option<u32>>,
    sellers: Vec<Seller>,
    maker: Option<Seller>,
}

#[derive(Serialize, Deserialize)]
struct Trail {
    label: Option<String>,
    steps: Vec<u32>,
}

#[derive(Deserialize)]
struct Row {
    id: i64,
    note: Option<String>,
    price: Decimal,
}

#[spider]
impl Suite {
    fn describe(&self, description: &mut Description) -> Result<()> {
        ensure!(self.count > 0, "count must be positive");
        if !self.columns.is_empty() {
            let columns = self.columns.keys().map(|name| Column::of::<String>(name));
            description.item(columns.fold(Schema::new("Chosen"), Schema::column));
            self.columns.values().for_each(|query| description.query(query));
        }
        if let Some(columns) = description.source_columns() {
            description.item(columns.into_iter().fold(Schema::new("Copy"), Schema::column));
        }
        Ok(())
    }

    fn start(&self, urls: &[String]) -> Result<()> {
        for url in urls {
            match self.does.as_str() {
                "steps" => step(Self::walk.with((url.clone(), Trail { label: self.label.clone(), steps: vec![] })))?,
                _ => follow(url, Self::parse)?,
            }
        }
        Ok(())
    }

    fn parse(&self, page: &Page) -> Result<()> {
        match self.does.as_str() {
            "facts" => facts(page),
            "queries" => queries(page),
            "cleaners" => cleaners(page),
            "items" => items(page),
            "columns" => self.chosen(page),
            "requests" => requests(page),
            "order" => order(page),
            "form" => Request::submit(page, "form").field("q", "中文").without("spam").click("#go").queue(Self::report),
            "jars" => {
                ["a", "b"].iter().try_for_each(|jar| Request::get(format!("/{jar}")).session(jar).queue(Self::report))
            }
            "failures" => Request::links(page, "a").on_failure(Self::failed).queue(Self::numbered.with(7)),
            "state" => saved(page),
            "redis" => shared(),
            "logs" => logs(),
            "errors" => errors(page),
            _ => self.report(page),
        }
    }

    #[step]
    fn walk(&self, (url, mut trail): (String, Trail)) -> Result<()> {
        trail.steps.push(trail.steps.len() as u32);
        if trail.steps.len() < self.count as usize {
            return Request::step().priority(-1).queue(Self::walk.with((url, trail)));
        }
        follow(url, Self::arrive.with(trail))
    }

    fn arrive(&self, _: &Page, trail: Trail) -> Result<()> {
        tell(json!(trail))
    }

    /// Tells of a page and follows its links, unless it is a ban page or asks for a login.
    fn report(&self, page: &Page) -> Result<()> {
        let title: Option<String> = page.first("title")?;
        tell(json!({
            "status": page.status(), "title": title, "bytes": page.body().len(), "session": session(),
            "lastmod": page.lastmod(),
        }))?;
        match title.as_deref() {
            Some("captcha") => page.banned("it shows a captcha"),
            Some("expired") => page.session_expired(Request::get("/login"), Self::log_in),
            _ => page.follow_all("a", Self::report),
        }
    }

    fn log_in(&self, page: &Page) -> Result<()> {
        Request::submit(page, "form").field("user", "ada").queue(Self::welcome)
    }

    fn welcome(&self, page: &Page) -> Result<()> {
        page.logged_in();
        page.follow("/news", Self::report)
    }

    fn numbered(&self, _: &Page, number: u32) -> Result<()> {
        tell(json!({ "number": number }))
    }

    fn failed(&self, failure: &Failure, number: u32) -> Result<()> {
        let Failure { url, reason, message, status, attempts, .. } = failure;
        tell(json!({
            "number": number, "url": url, "reason": reason, "message": message, "status": status, "attempts": attempts,
        }))
    }

    fn prepare(&self, attempt: &mut Attempt) -> Result<()> {
        if attempt.target().starts_with("/signed") {
            attempt.add_query("try", attempt.number());
            attempt.set_header("X-Own", format!("{} {}", attempt.method(), attempt.callback()));
            attempt.set_body([attempt.body(), b"!".into()].concat());
        }
        Ok(())
    }

    fn sitemap(&self, page: &Page) -> Result<()> {
        for entry in page.sitemap()? {
            tell(json!([entry.url, entry.lastmod, entry.is_sitemap]))?;
            if entry.lastmod.as_deref() >= Some("2026") {
                follow(entry.url, Self::report)?;
            }
        }
        Ok(())
    }

    fn row(&self, Row { id, note, price }: Row) -> Result<()> {
        Record::new("Copy")
            .set("id", id)?
            .set("note", note.as_deref().map(clean::squeeze))?
            .set("price", price)?
            .emit()?;
        match note.as_deref() {
            Some("bad") => bail!("row {id} is bad"),
            Some(url) if url.starts_with("http") => follow(url, Self::report),
            _ => Ok(()),
        }
    }
}

impl Suite {
    fn chosen(&self, page: &Page) -> Result<()> {
        let mut record = Record::new("Chosen");
        for (name, query) in &self.columns {
            record = record.set(name, page.first::<String>(query)?)?;
        }
        if let Some(undeclared) = &self.label {
            record = record.set(undeclared, "x")?;
        }
        record.emit()
    }
}

fn tell(value: Value) -> Result<()> {
    emit(Got { value })
}

fn facts(page: &Page) -> Result<()> {
    if page.kind() == "html" {
        return page.follow("moved", Suite::parse);
    }
    tell(json!({
        "url": page.url(), "requested": page.requested_url(), "status": page.status(), "depth": page.depth(),
        "kind": page.kind(), "header": page.header("X-Shop"), "absent": page.header("X-None"),
        "listed": page.headers().iter().any(|(name, _)| name == "x-shop"),
        "bytes": page.body().len(), "text": page.text(), "json": page.json::<Value>()?, "link": page.resolve("../up")?,
    }))
}

fn queries(page: &Page) -> Result<()> {
    let mut under = Vec::new();
    for node in page.select("li")? {
        under.push(json!([node.attr("id"), node.first::<String>("b")?, node.all::<String>("./b/text()")?]));
    }
    let heading = page.require("h1")?;
    tell(json!({
        "text": heading.text(),
        "markup": heading.html(),
        "pieces": page.all::<String>("h1::text")?,
        "attributes": page.all::<String>("li::attr(id)")?,
        "variables": page.var("label", "Bob's \"价\"").var("n", 2).first::<String>("//dt[.=$label]/../dd[$n]")?,
        "regex": page.re::<String>(r"<b>(\d+)")?,
        "regex under": heading.re_first::<String>(r"<em>(\w+)")?,
        "json": page.all::<String>("script >> json:$.stock[*].price")?,
        "under": under,
        "none": page.first::<Option<String>>("h6")?,
        "bad": page.select("li:nope").err().map(|error| format!("{error:#}")),
    }))
}

fn cleaners(page: &Page) -> Result<()> {
    let text = |id: &str| page.first::<String>(&format!("#{id}::text"));
    tell(json!({
        "trim": clean::trim(&text("spaces")?),
        "squeeze": clean::squeeze(&text("spaces")?),
        "integer": clean::number::<i64>(&text("wan")?)?,
        "float": clean::number::<f64>(&text("loss")?)?,
        "separator": clean::number_with::<i64>(&text("point")?, ',')?,
        "format": clean::date_with::<Date>(&text("day")?, "%d/%m/%Y")?.to_string(),
        "range refused": clean::number::<f64>(&text("range")?).is_err(),
        "fraction refused": clean::number::<i64>(&text("loss")?).is_err(),
        "ambiguous refused": clean::date::<Date>(&text("day")?).is_err(),
    }))
}

fn items(page: &Page) -> Result<()> {
    let seller = || Ok::<_, Error>(Seller { name: page.first("a")?, page: page.first("a::attr(href)")? });
    emit(Product {
        listed: Listed { sku: page.first("#sku")?, seen: page.first("time::attr(datetime)")? },
        title: page.first("h1")?,
        price: page.first("#price")?,
        serial: page.first("#serial")?,
        weight: page.first("#weight")?,
        stocked: true,
        day: page.first("time")?,
        time: page.first("time")?,
        local: page.first("time")?,
        note: None,
        sizes: page.all("li")?,
        sellers: vec![seller()?],
        maker: Some(seller()?),
    })?;
    emit(seller()?)
}

fn requests(page: &Page) -> Result<()> {
    let requests = [
        Request::post("/form").field("q", "中 &").field("q", 2),
        Request::post("/json").json(&json!({ "q": 1 })),
        Request::get("/raw").method("PUT").body(b"\xff\0").header("Content-Type", "application/x-raw"),
        Request::get("/query").query("q", "中").query("n", 1).header("X-Own", "mine"),
        Request::post("/signed").body("four").header("X-Own", "replaced"),
        Request::get("/once"),
        Request::get("/once"),
        Request::get("/again").no_dedup(),
        Request::get("/again").no_dedup(),
        Request::get("/keyed?t=1").dedup_key("k"),
        Request::get("/keyed?t=2").dedup_key("k"),
        Request::get("/404").accept(404),
        Request::get("/png").binary(),
    ];
    requests.into_iter().try_for_each(|request| request.queue(Suite::report))?;
    page.require("nav")?.follow_all("a", Suite::report)
}

fn order(page: &Page) -> Result<()> {
    Request::get("/later").priority(9).not_before(now() + Duration::from_secs(1)).queue(Suite::report)?;
    Request::get("/low").priority(-1).queue(Suite::report)?;
    page.follow("/plain", Suite::report)?;
    Request::get("/high").priority(5).queue(Suite::report)
}

fn saved(page: &Page) -> Result<()> {
    let names = state::update("names", |names: &mut Vec<String>| names.push("丝".into()))?;
    state::set("gone", &json!({ "a": [1] }))?;
    let before = (state::contains("gone"), state::get::<Value>("gone")?);
    state::remove("gone");
    let after = (state::contains("gone"), state::get::<Value>("gone")?);
    tell(json!({ "count": state::increment("count", 1)?, "names": names.len(), "before": before, "after": after }))?;
    page.follow_all("a", Suite::parse)
}

fn shared() -> Result<()> {
    let (r, minute) = (redis("business")?, Duration::from_secs(60));
    r.set_ex("text", "丝 绸", minute)?;
    r.set("bytes", vec![0xff, 0])?;
    r.set("gone", 1)?;
    tell(json!({
        "strings": [r.get::<String>("text")?, r.get::<String>("none")?, r.set_nx("text", 1)?, r.incr("count", 5)?],
        "bytes": matches!(r.get("bytes")?, Some(RedisValue::Bytes(bytes)) if bytes == [0xff, 0]),
        "keys": [r.del("gone")?, r.exists("gone")?, r.expire("count", minute)?, r.ttl("text")?.is_some()],
        "hash": [
            r.hset("hash", "a", 1.5)?, r.hincr("hash", "b", 2)?, r.hget::<String>("hash", "a")?, r.hdel("hash", "a")?,
            r.hgetall::<BTreeMap<String, String>>("hash")?,
        ],
        "set": [r.sadd("set", 7)?, r.sismember("set", 7)?, r.smembers::<String>("set")?, r.srem("set", 7)?],
        "list": [
            r.rpush("list", "b")?, r.lpush("list", "a")?, r.lrange::<String>("list", 0, -1)?,
            r.lpop::<String>("list")?, r.rpop::<String>("list")?,
        ],
        "command": r.command::<Vec<Option<String>>>("HMGET", &[&"hash", &"none", &"b"])?,
        "wrong type": r.get::<String>("hash").err().map(|error| format!("{error:#}")),
        "unknown": redis("other").err().map(|error| format!("{error:#}")),
    }))
}

fn logs() -> Result<()> {
    info!("all is well");
    error!("all is not well");
    log!("prices", "丝绸 costs 5");
    let milliseconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).map(|since| since.as_millis());
    tell(json!({
        "run": run_id(), "start": milliseconds(run_start())?, "now": milliseconds(now())?, "random": random_bytes(16),
    }))
}

fn errors(page: &Page) -> Result<()> {
    let title: String = page.first("title")?;
    info!("handling {title}");
    tell(json!([title, state::increment("count", 1)?]))?;
    page.follow_all("a", Suite::parse)?;
    ensure!(title != "bad", "这页 is no good");
    Ok(())
}
