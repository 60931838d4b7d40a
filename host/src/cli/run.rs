//! `silkpen run`.

use std::path::Path;

use anyhow::Result;

use super::supervise::supervise;
use super::watch::Watch;
use super::{Outcome, Overrides};
use crate::config::Project;
use crate::store::Home;

/// Run the spiders in plugins/, and stay up
#[derive(Debug, clap::Args)]
pub struct Run {
    /// The spiders to run [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Finish or resume one run of each spider, and exit
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    overrides: Overrides,
}

impl Run {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let home = Home { folder: Some(Project::open(root)?.state) };
        let (watch, wishes) = Watch::new(root, self.names, self.overrides.set)?;
        supervise(wishes, (!self.once).then_some(watch), home, Some(root.join("logs"))).await
    }
}
