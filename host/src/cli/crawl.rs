//! `silkpen crawl`: flags in place of a config file, for the built-in `rules` spider.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, bail};
use toml::{Table, Value};

use super::supervise::supervise;
use super::watch::Wish;
use super::{Outcome, Overrides};
use crate::config::{self, Usage};
use crate::control::Fleet;
use crate::store::Home;

/// What a crawl's spider is called in messages and in its store.
pub const NAME: &str = "crawl";

/// Crawl a site with no project and no code
#[derive(Debug, clap::Parser)]
pub struct Crawl {
    /// Where to start; the crawl stays on these hosts
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    /// Add a field to each item: NAME=QUERY gives the first match, and NAME[]=QUERY all of them
    #[arg(long = "field", value_name = "NAME=QUERY")]
    fields: Vec<Field>,
    /// Emit an item for each match of this query, and not one for each page
    #[arg(long, value_name = "QUERY")]
    each: Option<String>,
    /// The links to follow; "" follows none [default: a[href]]
    #[arg(long, value_name = "QUERY")]
    follow: Vec<String>,
    /// Append the items to this .jsonl, .csv or .parquet file [default: JSON Lines on stdout]
    #[arg(short, long = "output", value_name = "FILE")]
    outputs: Vec<String>,
    /// The output's format, where its name doesn't tell
    #[arg(long, value_parser = ["jsonl", "csv", "excel", "parquet"], ignore_case = true)]
    format: Option<String>,
    /// Keep the queue and the logs in this folder, so that the crawl can resume
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Debug, Clone)]
struct Field {
    name: String,
    /// As the `rules` spider's settings have it.
    query: Value,
}

impl FromStr for Field {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, query) = text.split_once('=').map(|(name, query)| (name.trim(), query)).unwrap_or_default();
        let (name, query) = name.strip_suffix("[]").map_or((name, query.into()), |name| (name, vec![query].into()));
        // A bracket here means that the name was left out, and the `=` belongs to the query.
        if name.is_empty() || name.contains('[') {
            return Err("expected NAME=QUERY, such as title=h1, or NAME[]=QUERY for all matches");
        }
        Ok(Self { name: name.to_owned(), query })
    }
}

impl Crawl {
    pub async fn run(self) -> Result<Outcome> {
        if let Some(name) = self.urls.iter().find(|url| Path::new(&format!("plugins/{url}.toml")).is_file()) {
            bail!(Usage(format!("`crawl` takes URLs. To run the spider {name}, use `silkpen run {name} --once`")));
        }
        let config = config::standalone(NAME, self.spider_file()?, &self.overrides.set)?;
        let logs = self.state.as_ref().map(|state| state.join("logs"));
        supervise(
            vec![(NAME.to_owned(), Wish::Run(config.into()))],
            None,
            Fleet::new(Home { folder: self.state }),
            logs,
        )
        .await
    }

    fn spider_file(&self) -> Result<Table> {
        let mut fields = Table::new();
        for Field { name, query } in &self.fields {
            if fields.insert(name.clone(), query.clone()).is_some() {
                bail!(Usage(format!("--field {name} is given twice")));
            }
        }
        let follow = (!self.follow.is_empty()).then(|| self.follow.clone().into());
        let settings =
            table([("fields", Some(fields.into())), ("each", self.each.clone().map(Value::from)), ("follow", follow)]);

        let files = if self.outputs.is_empty() { &["-".to_owned()] } else { self.outputs.as_slice() };
        let output = |file: &String| {
            table([("file", Some(file.as_str().into())), ("format", self.format.clone().map(Value::from))])
        };
        Ok(table([
            ("component", Some("rules".into())),
            ("start_urls", Some(self.urls.clone().into())),
            ("output", Some(files.iter().map(output).collect::<Vec<_>>().into())),
            ("settings", Some(settings.into())),
        ]))
    }
}

fn table<const N: usize>(entries: [(&str, Option<Value>); N]) -> Table {
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}
