//! `silkpen new` and `silkpen build`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Args;
use url::Url;

use super::{Outcome, tell};
use crate::config::Usage;
use crate::project::{self, Built, DEFAULT_START_URL, Language, NewSpider};
use crate::sandbox::Sandbox;

/// Write a new spider's source and config into plugins/
#[derive(Debug, Args)]
pub struct New {
    /// The spider's name: letters, digits, `-` and `_`
    name: String,
    /// The language to write it in
    #[arg(long, value_enum, default_value_t = Language::Rust)]
    lang: Language,
    /// Where its crawl starts
    #[arg(long, default_value = DEFAULT_START_URL, value_parser = web_url)]
    url: Url,
}

impl New {
    pub fn run(self, project: &Path) -> Result<ExitCode> {
        let Self { name, lang, url } = self;
        let NewSpider { source, config } = project::new_spider(project, &name, lang, &url)?;
        let (source, config) = (source.display(), config.display());
        eprintln!(
            "Created the spider {name}. Next:\n  \
               1. Check start_urls in {config}, and say what to extract in {source}\n  \
               2. silkpen build {name}\n  \
               3. silkpen run {name} --once"
        );
        Ok(ExitCode::SUCCESS)
    }
}

fn web_url(text: &str) -> Result<Url> {
    const EXPECTED: &str = "expected a whole URL that starts with http:// or https://";
    let Ok(url) = Url::parse(text) else { bail!(EXPECTED) };
    ensure!(matches!(url.scheme(), "http" | "https"), EXPECTED);
    Ok(url)
}

/// Build each spider's source in plugins/NAME/ into plugins/NAME.wasm
#[derive(Debug, Args)]
pub struct Build {
    /// The spiders to build [default: all that have source]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

impl Build {
    pub async fn run(self, project: &Path) -> Result<Outcome> {
        let sandbox = Sandbox::new(tell)?;
        let all = project::build(project, &self.names, |name, wasm| sandbox.precompile(name, wasm))?;
        if all.is_empty() {
            bail!(Usage("no spider has source in plugins/ here; `silkpen new NAME` writes one".into()));
        }
        for Built { name, component } in &all {
            match component {
                Ok(path) => eprintln!("Built {}", path.display()),
                Err(error) => eprintln!("error: {name} didn't build: {error:#}"),
            }
        }
        Ok(if all.iter().all(|built| built.component.is_ok()) { Outcome::Success } else { Outcome::Failure })
    }
}
