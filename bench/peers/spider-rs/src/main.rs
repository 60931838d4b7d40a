//! `spider-rs URL FOLLOW IN_FLIGHT OUTPUT`: the benchmark's job on spider-rs, with scraper for the fields.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::{Arc, Mutex};

use scraper::{ElementRef, Html, Selector};
use spider::page::Page;
use spider::website::Website;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, start, _follow, in_flight, output] = &arguments[..] else {
        return Err("usage: spider-rs URL FOLLOW IN_FLIGHT OUTPUT".into());
    };
    let (title, headings) = (Selector::parse("title")?, Selector::parse("h1, h2")?);
    let output = Arc::new(Mutex::new(BufWriter::new(File::create(output)?)));
    let items = output.clone();
    // This runs in the task that fetched the page. A subscription would copy each page, and drop some when it lags.
    let scrape = move |page: &Page| {
        if page.status_code.is_success() && page.get_url().ends_with(".html") {
            let document = Html::parse_document(&page.get_html_cow());
            let item = serde_json::json!({
                "url": page.get_url(),
                "title": document.select(&title).next().map(text),
                "headings": document.select(&headings).map(text).collect::<Vec<_>>(),
            });
            let line = item.to_string();
            writeln!(items.lock().unwrap(), "{line}").unwrap();
        }
        true
    };

    // It takes no selector for links: it finds those to the site's pages by itself, as a page streams in.
    let mut website = Website::new(start);
    website.with_concurrency_limit(Some(in_flight.parse()?));
    website.with_on_should_crawl_callback_closure(Some(scrape));
    website.crawl_raw().await;
    output.lock().unwrap().flush()?;
    Ok(())
}

fn text(element: ElementRef<'_>) -> String {
    element.text().collect::<String>().split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}
