//! `silkpen select`: one query on one page.

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::Instant;

use anyhow::Result;
use toml::Table;

use super::{Outcome, Overrides, tell};
use crate::config::{self, Usage};
use crate::document::{Allowance, Document, Kind, Match, Query};
use crate::engine::Source;
use crate::observe::{counted, printable};

/// Print what a query gives on a page
#[derive(Debug, clap::Parser)]
pub struct Select {
    /// The page; - reads it from stdin
    #[arg(value_name = "FILE|URL")]
    page: Source,
    /// CSS, XPath, re:REGEX or json:PATH, or several joined by " >> "
    query: String,
    /// Print one JSON array of strings [default: one value a line]
    #[arg(long)]
    json: bool,
    /// Print the markup of elements, and not their text
    #[arg(long)]
    html: bool,
    #[command(flatten)]
    overrides: Overrides,
}

impl Select {
    pub async fn run(self) -> Result<Outcome> {
        let query = Query::parse(&self.query).map_err(|error| Usage(error.to_string()))?;
        let spider = Table::from_iter([("component".to_owned(), "rules".into())]);
        let mut config = config::standalone("select", spider, &self.overrides.set)?;
        config.scope.redirects_anywhere = config.scope.hosts.is_empty();
        let page = self.page.load(&config, None, None).await?.document();

        let allowance = Allowance::new(Instant::now() + config.limits.time, config.limits.memory);
        let found = page.select(&Match::PAGE, &query, usize::MAX, &allowance)?;
        let read = if self.html { Document::markup } else { Document::value };
        let values = found.iter().map(|found| read(&page, found, &allowance)).collect::<Result<Vec<_>, _>>()?;
        self.print(&values)?;
        if values.is_empty() {
            tell(&format!("no match{}", printable(&hint(&page, query.as_str(), &allowance).unwrap_or_default())));
        }
        Ok(Outcome::Success)
    }

    fn print(&self, values: &[Cow<str>]) -> io::Result<()> {
        let is_terminal = io::stdout().is_terminal();
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            let array = serde_json::to_string(values)?;
            writeln!(out, "{}", if is_terminal { printable_json(&array) } else { array })?;
        } else {
            for value in values {
                writeln!(out, "{}", if is_terminal { printable(value) } else { Cow::from(&**value) })?;
            }
        }
        out.flush()
    }
}

/// JSON leaves some of the characters that steer a terminal unescaped.
fn printable_json(json: &str) -> String {
    let pieces = json.split_inclusive(|_| true).map(|character| match printable(character) {
        Cow::Owned(_) => character.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
        same => same,
    });
    pieces.collect()
}

/// Why a query may have found nothing. Its longest beginning that does match shows where it goes wrong.
fn hint(page: &Document, query: &str, allowance: &Allowance) -> Option<String> {
    let query = query.trim();
    let cuts = query.rmatch_indices([' ', '.', '#', '[', ':', '/', '>', '+', '~', '(']);
    for start in cuts.filter_map(|(at, _)| Query::parse(query[..at].trim_end()).ok()) {
        allowance.check().ok()?;
        let found = page.select(&Match::PAGE, &start, usize::MAX, allowance).ok()?.len();
        // `./a` starts with `.`, which tells nothing.
        if found > 0 && start.as_str() != "." {
            let (start, rest) = query.split_at(start.as_str().len());
            let times = counted(found as i64, "time");
            return Some(format!(": `{start}` matches {times}, but not with `{}` after it", rest.trim_start()));
        }
    }
    let why = match (page.kind(), query.starts_with("json:")) {
        _ if page.body().is_empty() => "the page is empty",
        (Kind::Binary, _) => "the page is not text",
        _ if query.starts_with("re:") => return None,
        (Kind::Json, true) => "the page's JSON is broken or cut short",
        (Kind::Json, false) => "the page is JSON, so begin the query with `json:`",
        (_, true) => "the page is not JSON; for JSON inside it, select that first, as in `script >> json:$.name`",
        (_, false) => return None,
    };
    Some(format!(": {why}"))
}
