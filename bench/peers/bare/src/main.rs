//! `bare URL FOLLOW IN_FLIGHT OUTPUT`: the benchmark's job as a plain tokio + reqwest + scraper loop.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::Arc;

use reqwest::{Client, Url};
use scraper::{ElementRef, Html, Selector};
use tokio::task::JoinSet;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct Job {
    client: Client,
    title: Selector,
    headings: Selector,
    follow: Selector,
}

struct Page {
    item: String,
    links: Vec<Url>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, start, follow, in_flight, output] = &arguments[..] else {
        return Err("usage: bare URL FOLLOW IN_FLIGHT OUTPUT".into());
    };
    let (start, in_flight) = (Url::parse(start)?, in_flight.parse()?);
    let selector = |query: &str| Selector::parse(query).map_err(|error| error.to_string());
    let job = Arc::new(Job {
        client: Client::builder().no_proxy().build()?,
        title: selector("title")?,
        headings: selector("h1, h2")?,
        follow: selector(follow)?,
    });

    let mut output = BufWriter::new(File::create(output)?);
    let mut seen = HashSet::from([start.clone()]);
    let mut queue = VecDeque::from([start]);
    let mut tasks = JoinSet::new();
    loop {
        while tasks.len() < in_flight
            && let Some(url) = queue.pop_front()
        {
            tasks.spawn(visit(job.clone(), url));
        }
        let Some(done) = tasks.join_next().await else { return Ok(output.flush()?) };
        let Some(page) = done?? else { continue };
        writeln!(output, "{}", page.item)?;
        for link in page.links {
            if !seen.contains(&link) {
                seen.insert(link.clone());
                queue.push_back(link);
            }
        }
    }
}

/// `None` for a dead link.
async fn visit(job: Arc<Job>, url: Url) -> Result<Option<Page>> {
    let response = job.client.get(url.clone()).send().await?;
    if !response.status().is_success() {
        return Ok(None);
    }
    let body = response.bytes().await?;
    let document = Html::parse_document(str::from_utf8(&body)?);
    let item = serde_json::json!({
        "url": url.as_str(),
        "title": document.select(&job.title).next().map(text),
        "headings": document.select(&job.headings).map(text).collect::<Vec<_>>(),
    });
    let links = document
        .select(&job.follow)
        .filter_map(|link| url.join(link.attr("href")?.split('#').next()?).ok())
        .filter(|link| link.authority() == url.authority());
    Ok(Some(Page { item: item.to_string(), links: links.collect() }))
}

fn text(element: ElementRef<'_>) -> String {
    element.text().collect::<String>().split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}
