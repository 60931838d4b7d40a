//! `silkpen run`.

use std::path::Path;

use anyhow::Result;

use super::listen::listen;
use super::supervise::supervise;
use super::watch::Watch;
use super::{Outcome, Overrides};
use crate::config::Project;
use crate::control::Fleet;
use crate::store::Home;

/// Run the spiders in plugins/, and stay up
#[derive(Debug, clap::Parser)]
pub struct Run {
    /// The spiders to run [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Finish or resume one run of each spider, and exit
    #[arg(long)]
    once: bool,
    /// Serve the dashboard, its API and /metrics on this port or HOST:PORT; off loopback it needs SILKPEN_TOKEN
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    overrides: Overrides,
}

impl Run {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let fleet = Fleet::new(Home { folder: Some(Project::open(root)?.state) });
        let (watch, wishes) = Watch::new(root, self.names.clone(), self.overrides.set)?;
        if let Some(address) = &self.listen {
            listen(address, &fleet, root, &self.names).await?;
        }
        supervise(wishes, (!self.once).then_some(watch), fleet, Some(root.join("logs"))).await
    }
}
