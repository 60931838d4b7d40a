//! Which spiders a command looks at or steers, and the way to their stores.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Outcome, complaint, tell};
use crate::config::{Project, Secrets, Usage, standalone};
use crate::control::{Access, Control};
use crate::store::Home;

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The spiders [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The --state folder of a `silkpen crawl`, in place of the project
    #[arg(long, value_name = "DIR", conflicts_with = "names")]
    state: Option<PathBuf>,
}

impl Target {
    pub fn named(name: &str) -> Self {
        Self { names: vec![name.to_owned()], state: None }
    }

    /// Acts on each spider. One that fails stops no other.
    pub async fn each(
        &self,
        root: &Path,
        access: Access,
        act: impl AsyncFn(&Control) -> Result<()>,
    ) -> Result<Outcome> {
        let (folder, spiders) = match &self.state {
            Some(state) if !state.is_dir() => bail!(Usage(format!("there is no store in {}", state.display()))),
            Some(state) => {
                let name = super::crawl::NAME;
                (state.clone(), vec![(name.to_owned(), standalone(name, toml::Table::new(), &[]))])
            }
            None => {
                let project = Project::open(root)?;
                let configs = project.load(&project.spiders(&self.names)?, &[]);
                (project.state, configs)
            }
        };
        let (home, mut outcome) = (Home { folder: Some(folder) }, Outcome::Success);
        for (name, config) in spiders {
            // Without its config, we can't tell which parts of a stored URL are secret.
            let acted = async { act(&Control::open(Arc::new(config?), &home, access)?).await };
            match acted.await {
                Ok(()) => {}
                Err(error) if super::is_closed_pipe(&error) => return Err(error),
                Err(error) => {
                    tell(&complaint(Some(&name), &error, &Secrets::default()));
                    outcome = outcome.max(Outcome::of_error(&error));
                }
            }
        }
        Ok(outcome)
    }
}
