//! `silkpen demo`: a small shop on loopback, and a crawl of it.

mod api;
mod countries;
mod fleet;
mod members;
mod server;
mod shop;

use anyhow::{Context, Result};
use clap::Parser;
use tokio::net::TcpListener;

use super::crawl::Crawl;
use super::run::Run;
use super::{Outcome, tell};

const RULES: [&str; 10] = [
    "--each",
    ".fabric",
    "--field",
    "name=h2",
    "--field",
    "chinese=[lang=zh]",
    "--field",
    "price=.price",
    "--follow",
    "a.next",
];

/// Serve a small site on loopback, crawl it and show the items
#[derive(Debug, clap::Args)]
pub struct Demo {
    /// Only serve the site, on this port, to try your own spiders on
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "8000")]
    serve: Option<u16>,
    /// Keep a few spiders running on the site, and serve the dashboard on this port or HOST:PORT [default: 8080]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8080", conflicts_with = "serve")]
    listen: Option<String>,
}

impl Demo {
    pub async fn run(self) -> Result<Outcome> {
        let port = self.serve.unwrap_or(0);
        let listener =
            TcpListener::bind(("127.0.0.1", port)).await.with_context(|| format!("port {port} can't be used"))?;
        let url = format!("http://{}/", listener.local_addr()?);
        let server = tokio::spawn(server::serve(listener));
        if self.serve.is_some() {
            tell(&format!("Serving a small shop at {url}. Ctrl-C stops it."));
            server.await?;
            return Ok(Outcome::Failure);
        }
        if let Some(address) = &self.listen {
            tell("Running a few spiders on a small shop. Two of them are sick on purpose. Ctrl-C stops them.");
            let project = fleet::project(&url)?;
            return Run::parse_from(["run", &format!("--listen={address}")]).run(project.path()).await;
        }
        let quoted = RULES.map(|word| if word.contains('[') { format!("'{word}'") } else { word.to_owned() });
        tell(&format!("Serving a small shop, and crawling it with:\n\n  silkpen crawl {url} {}\n", quoted.join(" ")));
        Crawl::parse_from(["crawl", &url].into_iter().chain(RULES)).run().await
    }
}
