//! Tests of the whole module, through its public API.

mod css;
mod decoding;
mod forms;
mod html5lib;
mod json;
mod limits;
mod links;
mod parsing;
mod properties;
mod reference;
mod refreshes;
mod regexes;
mod sitemaps;
mod xml;
mod xpath;

use std::time::{Duration, Instant};

use super::*;
use crate::seeded::seeded;

fn document(content_type: &str, body: impl AsRef<[u8]>) -> Document {
    let url = Url::parse("http://shop.example/a/page.html").unwrap();
    Document::new(url, Some(content_type.as_bytes()), Bytes::copy_from_slice(body.as_ref()))
}

fn html(markup: &str) -> Document {
    document("text/html; charset=utf-8", markup)
}

fn ample() -> Allowance {
    Allowance::new(Instant::now() + Duration::from_secs(600), usize::MAX)
}

fn select(page: &Document, root: &Match, query: &str) -> Vec<Match> {
    let query = Query::parse(query).unwrap_or_else(|error| panic!("{error}"));
    page.select(root, &query, usize::MAX, &ample()).unwrap()
}

fn values_under(page: &Document, root: &Match, query: &str) -> Vec<String> {
    select(page, root, query).iter().map(|found| page.value(found, &ample()).unwrap().into_owned()).collect()
}

fn values(page: &Document, query: &str) -> Vec<String> {
    values_under(page, &Match::PAGE, query)
}

fn first(page: &Document, query: &str) -> Match {
    select(page, &Match::PAGE, query).remove(0)
}

fn markup(page: &Document, query: &str) -> String {
    page.markup(&first(page, query), &ample()).unwrap().into_owned()
}
