//! `silkpen run`.

use std::path::Path;

use anyhow::Result;

use super::supervise::{Folders, supervise};
use super::{Outcome, Overrides};
use crate::config::Project;
use crate::engine::Mode;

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
        let project = Project::open(root)?;
        let configs = project.load(&project.spiders(&self.names)?, &self.overrides.set);
        let folders = Folders { state: project.state.clone(), logs: root.join("logs") };
        supervise(configs, Some(folders), if self.once { Mode::Once } else { Mode::StayUp }).await
    }
}
