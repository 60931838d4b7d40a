//! What an operator can see of a spider and do to it, whether or not a host is running. It prints nothing.

mod facts;
mod failures;
mod fleet;
mod list;
mod meter;
mod overview;
mod push;

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

pub use self::facts::{Next, RunFacts, RunOutcome, StatusFacts};
pub use self::failures::FailureFacts;
pub use self::fleet::{Fleet, Member};
pub use self::list::Rows;
pub use self::overview::{Detail, Overview};
pub use self::push::{Pushed, Pusher};
use crate::config::SpiderConfig;
use crate::store::{Command, Embedded, Home, Hosting, Patience, Store};

pub struct Control {
    pub config: Arc<SpiderConfig>,
    pub store: Arc<dyn Store>,
    /// This is for the embedded store. A shared store counts its hosts itself.
    pub hosting: Hosting,
}

/// What to do about a spider that has no store yet.
#[derive(Debug, Clone, Copy)]
pub enum Access {
    /// Take an empty one in its place, and leave nothing behind.
    Look,
    Create,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Started {
    Now,
    AlreadyRunning,
    /// The run that pushed URLs opened comes first.
    AfterThisRun,
    WhenResumed,
    WhenAHostRuns,
}

/// What a reset forgets. Undelivered items are no part of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Parts {
    pub run: bool,
    pub saved_state: bool,
    pub sessions: bool,
}

impl Parts {
    pub const ALL: Self = Self { run: true, saved_state: true, sessions: true };
}

impl Control {
    pub fn open(config: Arc<SpiderConfig>, home: &Home, access: Access) -> Result<Self> {
        let (name, redis) = (&config.name, config.store.as_ref());
        let store = match access {
            Access::Create => home.open(name, redis, Patience::Fail)?,
            Access::Look => match home.existing(name, redis)? {
                Some(store) => store,
                None => Arc::new(Embedded::temporary()?),
            },
        };
        Ok(Self { hosting: home.hosting(name), config, store })
    }

    pub async fn start(&self) -> Result<Started> {
        // Looked at first, since a host may answer the command at once.
        let status = self.status().await?;
        let is_asked = self.store.steer(Command::Start).await?;
        Ok(match status.run {
            _ if status.paused => Started::WhenResumed,
            _ if status.nodes == 0 => Started::WhenAHostRuns,
            _ if !is_asked => Started::AlreadyRunning,
            Some(run) if run.ended.is_none() => Started::AfterThisRun,
            _ => Started::Now,
        })
    }

    /// Tells whether that changed anything.
    pub async fn set_paused(&self, is_paused: bool) -> Result<bool> {
        self.store.steer(if is_paused { Command::Pause } else { Command::Resume }).await
    }

    pub async fn reset(&self, parts: Parts) -> Result<()> {
        // A host may begin the next run at once, and that one must not see what is about to be forgotten.
        let has_paused = parts.run && (parts.saved_state || parts.sessions) && self.set_paused(true).await?;
        let commands = [
            (parts.run, Command::ForgetRun),
            (parts.saved_state, Command::ForgetState),
            (parts.sessions, Command::ForgetSessions),
            (has_paused, Command::Resume),
        ];
        for (_, command) in commands.into_iter().filter(|(is_wanted, _)| *is_wanted) {
            self.store.steer(command).await?;
        }
        Ok(())
    }

    /// Drops the backlog of an output that was removed from the config, and tells whether there was such an output.
    pub async fn drop_output(&self, name: &str) -> Result<bool> {
        self.store.steer(Command::DropOutput(name.to_owned())).await
    }

    /// How many hosts are alive.
    pub async fn nodes(&self) -> Result<u64> {
        Ok(self.nodes_in(&self.store.status().await?))
    }

    fn nodes_in(&self, status: &crate::store::Status) -> u64 {
        status.nodes.unwrap_or((self.hosting == Hosting::Runs).into())
    }
}
