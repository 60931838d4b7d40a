//! `silkpen try`, and beside it the fixtures that it saves and `silkpen test` replays.

mod fixture;
mod replay;
mod transcript;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::value::RawValue;
use url::Url;

pub use replay::Test;

use self::fixture::Fixture;
use super::{Outcome, complaint, tell};
use crate::config::{HostRule, Override, Project, SpiderConfig, Usage, check_name};
use crate::engine::{Host, Source, Trial};
use crate::fetch::{Prepare, is_web};
use crate::observe::{counted, printable, shown_json};

/// Run one callback on one page, and show its items, requests and logs
#[derive(Debug, clap::Args)]
pub struct Try {
    /// The spider
    name: String,
    /// The page; - reads stdin
    #[arg(value_name = "FILE|URL")]
    source: String,
    /// The callback to run
    #[arg(long, value_name = "NAME", default_value = "parse")]
    callback: String,
    /// The callback's state
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    state: Option<String>,
    /// The address that a file pretends to have [default: the first start URL]
    #[arg(long)]
    url: Option<String>,
    /// Keep the page and the result in fixtures/NAME/LABEL, for `silkpen test`
    #[arg(long, value_name = "LABEL")]
    save: Option<Option<String>>,
    /// Set a config key, such as settings.currency=EUR; VALUE is TOML, or else a plain string
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Try {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let project = Project::open(root)?;
        project.spiders(std::slice::from_ref(&self.name))?;
        let config = load_config(&project, &self.name, &self.set)?;
        let secrets = config.secrets.clone();
        match self.attempt(root, config).await {
            Err(error) if !super::is_closed_pipe(&error) => {
                tell(&complaint(Some(&self.name), &error, &secrets));
                Ok(Outcome::of_error(&error))
            }
            result => result.map(|()| Outcome::Success),
        }
    }

    async fn attempt(&self, root: &Path, config: SpiderConfig) -> Result<()> {
        let source = self.source.parse().map_err(|why| Usage(format!("{} can't be used: {why}", self.source)))?;
        let pretend = self.pretended_url(&source)?;
        if let Some(Some(label)) = &self.save {
            check_name(label).map_err(|why| Usage(why.0.replace("a spider", "a fixture")))?;
        }
        let state = self.state.clone().map(RawValue::from_string).transpose();
        let state = state.context(Usage(r#"--state is not JSON, such as 7, '"text"' or '{"page": 2}'"#.into()))?;
        let trial = Trial::new(&*Host::new(tell)?, config)?;
        let (cue, secrets) = (trial.cue(&self.callback, state)?, &trial.config.secrets);
        let signer = trial.signer(&cue);
        let page = source.load(&trial.config, pretend.as_ref(), signer.as_ref().map(|it| it as &dyn Prepare)).await?;
        tell(&printable(&secrets.hide(&format!("page: {} ({})", page.url, page.status))));

        // What is shown is what the fixture gives, so that a saved result has always been replayed once.
        let fixture = self.save.as_ref().map(|_| Fixture::record(self, &source, &page, secrets)).transpose()?;
        let tried = match &fixture {
            Some(fixture) => fixture.replay(&trial),
            None => trial.call(&cue, &page, None),
        };
        trial.take_logs().iter().for_each(|line| tell(&format!("log: {line}")));
        if fixture.as_ref().is_some_and(|fixture| fixture.page != page.body) {
            tell("note: the page holds a secret, for which the fixture's copy has ***");
        }
        let tried = tried?;
        if let Some((fixture, label)) = fixture.zip(self.save.as_ref()) {
            let label = label.clone().unwrap_or_else(|| fixture.label(&source));
            let folder = root.join(fixture::FOLDER).join(&self.name).join(label);
            fixture.save(&folder, &transcript::whole(&tried, secrets))?;
            tell(&format!("saved {}", folder.display()));
        }

        for item in &tried.items {
            writeln!(io::stdout(), "{}", shown_json(&item.json, secrets))?;
        }
        transcript::requests_and_verdict(&tried, secrets).iter().for_each(|line| tell(line));
        tell(&format!(
            "{}, {}",
            counted(tried.items.len() as i64, "item"),
            counted(tried.tasks.len() as i64, "request")
        ));
        if let Some(query) = tried.unmatched.filter(|_| tried.items.is_empty() && tried.finding.is_none()) {
            tell(&format!("The first query that matched nothing was `{}`.", printable(&secrets.hide(&query))));
        }
        Ok(())
    }

    fn pretended_url(&self, source: &Source) -> Result<Option<Url>> {
        let Some(text) = &self.url else { return Ok(None) };
        if matches!(source, Source::Url(_)) {
            bail!(Usage("--url gives a file its address, and a URL has its own; leave one out".into()));
        }
        let url = Url::parse(text).ok().filter(is_web);
        Ok(Some(url.ok_or_else(|| Usage("--url must be a URL that begins with https:// or http://".into()))?))
    }
}

fn load_config(project: &Project, name: &str, set: &[String]) -> Result<SpiderConfig> {
    let overrides = set.iter().map(|text| text.parse()).collect::<Result<Vec<Override>, _>>().context("--set")?;
    let (_, config) = project.load(&[name.to_owned()], &overrides).remove(0);
    let mut config = config?;
    config.scope.hosts.extend(HostRule::implied_by(&fixture::HIDDEN_SITE.parse()?));
    Ok(config)
}
