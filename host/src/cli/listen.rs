//! `--listen`: serves the dashboard beside the spiders.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::tell;
use super::watch::{Watch, Wish};
use crate::control::Fleet;
use crate::web::Server;

/// `own` names the spiders that this host runs, and is empty for all.
pub async fn listen(address: &str, fleet: &Arc<Fleet>, root: &Path, own: &[String]) -> Result<()> {
    let server = Server::bind(address).await?;
    if !own.is_empty() {
        let (watch, wishes) = Watch::new(root, Vec::new(), Vec::new())?;
        tokio::spawn(watch_the_others(watch, wishes, fleet.clone(), own.to_vec()));
    }
    tell(&format!("dashboard: {}", server.url()?));
    tokio::spawn(server.serve(fleet.clone()));
    Ok(())
}

/// Other nodes may run the project's other spiders, so those are shown too.
async fn watch_the_others(mut watch: Watch, mut wishes: Vec<(String, Wish)>, fleet: Arc<Fleet>, own: Vec<String>) {
    loop {
        for (name, wish) in wishes.iter().filter(|(name, _)| !own.contains(name)) {
            match wish {
                Wish::Run(config) => fleet.member(name).configure(config, false),
                Wish::Broken(error) => fleet.member(name).complain(error.to_string()),
                Wish::Gone => fleet.remove(name),
            }
        }
        // The host's own watch tells of a project that can't be read.
        wishes = watch.changes().await.unwrap_or_default();
    }
}
