//! `silkpen check`.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::{Outcome, Overrides, complaint, tell};
use crate::config::{Project, ProxySource, Proxying};
use crate::engine::{Checked, Host};
use crate::fetch::describe_pool;
use crate::observe::{Logs, printable};
use crate::redis_server;
use crate::schema::ItemType;
use crate::store::Home;

/// Check configs, plugins, outputs and proxy pools, and show each spider's effective config
#[derive(Debug, clap::Args)]
pub struct Check {
    /// The spiders to check [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    overrides: Overrides,
}

impl Check {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let (project, host) = (Project::open(root)?, Host::new(tell)?);
        let home = Home { folder: Some(project.state.clone()) };
        let mut worst = Outcome::Success;
        for (name, config) in project.load(&project.spiders(&self.names)?, &self.overrides.set) {
            let secrets = config.as_ref().map(|config| config.secrets.clone()).unwrap_or_default();
            let checked = async {
                let checked = host.check(Arc::new(config?), Logs::none()).await?.reach_outputs().await?;
                if let Some(home) = &checked.config.store {
                    for warning in redis_server::warnings(home, &name).await? {
                        tell(&format!("{name}: warning: {}", printable(&secrets.hide(&warning))));
                    }
                }
                if let Some(store) = home.existing(&name, checked.config.store.as_ref())? {
                    store.standing().await?;
                }
                if let Some(Proxying { source: ProxySource::Pool(pool), .. }) = &checked.config.proxy {
                    tell(&format!("{name}: {}", printable(&secrets.hide(&describe_pool(pool).await?))));
                }
                checked.plugin.redis.check().await?;
                anyhow::Ok(checked)
            };
            match checked.await {
                Ok(checked) => {
                    show(&checked, &mut io::stdout().lock())?;
                    tell(&format!("{name}: ok"));
                }
                Err(error) => {
                    tell(&complaint(Some(&name), &error, &secrets));
                    worst = worst.max(Outcome::of_error(&error));
                }
            }
        }
        Ok(worst)
    }
}

fn show(Checked { config, plugin, .. }: &Checked, out: &mut impl Write) -> io::Result<()> {
    let description = plugin.description();
    let callbacks: Vec<_> = description.callbacks.iter().map(|callback| callback.name.as_str()).collect();
    let mut notes = vec![format!("spider {}", config.name), format!("callbacks: {}", callbacks.join(", "))];
    notes.extend(description.items.iter().flat_map(ItemType::outline));
    for note in notes {
        writeln!(out, "# {}", printable(&config.secrets.hide(&note)))?;
    }
    writeln!(out, "{}", config.effective)
}
