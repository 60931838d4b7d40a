//! Moves items from the outbox to the outputs, each at its own pace.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::{Ending, Mode};
use crate::config::{self, Secrets, SpiderConfig};
use crate::observe::{Logs, log, shortened};
use crate::output::{self, Closed, Output};
use crate::problem::Reason;
use crate::schema::ItemType;
use crate::store::{Cursor, Failure, Item, Pending, Store};
use crate::task::{Task, Work};

/// The most that is delivered at once. A torn file is mended from the same batch, so this may never shrink.
const BATCH: usize = 4 << 20;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// How often a last delivery looks whether another host has let go of an output.
const BUSY_POLL: Duration = Duration::from_millis(25);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// How long `--once` keeps trying a server at the end.
const PATIENCE: Duration = Duration::from_secs(12);

pub struct Delivery {
    couriers: Vec<Arc<Courier>>,
    _tasks: JoinSet<()>,
}

struct Courier {
    config: config::Output,
    /// The declared item types that are not for this output.
    passed_over: Vec<String>,
    output: Arc<dyn Output>,
    store: Arc<dyn Store>,
    logs: Logs,
    secrets: Secrets,
    /// Held while the cursor is in use.
    busy: tokio::sync::Mutex<()>,
    woken: Notify,
    trouble: Mutex<Option<Ending>>,
}

/// What to do about an output that another host is writing to.
#[derive(Clone, Copy)]
enum Busy {
    Leave,
    Wait,
}

enum Turn {
    Taken,
    /// To another host, which is no sign that the output works.
    Left,
}

/// Tells the store which outputs to keep items for.
pub async fn register(config: &SpiderConfig, store: &dyn Store) -> Result<()> {
    store.set_outputs(config.outputs.iter().map(|output| output.name.clone()).collect()).await
}

pub fn failing(output: &str) -> String {
    format!("output {output} can't be written")
}

impl Delivery {
    /// Delivers what an earlier process left, and so finds an unusable file before anything is fetched.
    pub async fn start(
        config: &SpiderConfig,
        declared: &[ItemType],
        outputs: Vec<Box<dyn Output>>,
        store: &Arc<dyn Store>,
        logs: &Logs,
    ) -> Result<Self> {
        register(config, &**store).await?;
        let (mut couriers, mut tasks) = (Vec::new(), JoinSet::new());
        for (output_config, output) in config.outputs.iter().zip(outputs) {
            let passed_over = declared.iter().filter(|item| !output::takes(output_config, item));
            let courier = Arc::new(Courier {
                passed_over: passed_over.map(|item| item.name.clone()).collect(),
                config: output_config.clone(),
                output: output.into(),
                store: store.clone(),
                logs: logs.clone(),
                secrets: config.secrets.clone(),
                busy: tokio::sync::Mutex::default(),
                woken: Notify::new(),
                trouble: Mutex::default(),
            });
            if courier.output.is_remote() {
                courier.woken.notify_one();
            } else if let Some(Ending::Undelivered(message)) = courier.catch_up(Busy::Leave).await {
                anyhow::bail!(message);
            }
            tasks.spawn(courier.clone().keep_up());
            couriers.push(courier);
        }
        Ok(Self { couriers, _tasks: tasks })
    }

    pub fn wake(&self) {
        self.couriers.iter().for_each(|courier| courier.woken.notify_one());
    }

    /// What keeps an output from taking its items, as of its last attempt.
    pub fn trouble(&self) -> Option<Ending> {
        self.couriers.iter().find_map(|courier| courier.trouble.lock().clone())
    }

    /// Has each output catch up. One that fails gets no second chance, unless it is a server and the host is about to
    /// exit.
    pub async fn flush(&self, mode: Mode) -> Option<Ending> {
        let flush = |courier: Arc<Courier>| async move {
            let patience = if mode == Mode::Once && courier.output.is_remote() { PATIENCE } else { Duration::ZERO };
            let began = Instant::now();
            while courier.catch_up(Busy::Wait).await.is_some() {
                if began.elapsed() >= patience {
                    return courier.woken.notify_one();
                }
                tokio::time::sleep(FIRST_BACKOFF * 5).await;
            }
        };
        // A host that stays up doesn't keep its next run waiting for an output that is known to be down.
        let couriers = self.couriers.iter().filter(|courier| mode == Mode::Once || courier.trouble.lock().is_none());
        couriers.cloned().map(flush).collect::<JoinSet<_>>().join_all().await;
        self.trouble()
    }
}

impl Courier {
    async fn keep_up(self: Arc<Self>) {
        loop {
            self.woken.notified().await;
            let mut wait = FIRST_BACKOFF;
            while self.catch_up(Busy::Leave).await.is_some() {
                wait = (wait * 2).min(LONGEST_BACKOFF);
                tokio::time::sleep(wait).await;
            }
            tokio::time::sleep(self.output.linger()).await;
        }
    }

    async fn catch_up(&self, busy: Busy) -> Option<Ending> {
        let _busy = self.busy.lock().await;
        let name = &self.config.name;
        let trouble = match self.deliver(busy).await.with_context(|| failing(name)) {
            Ok(Turn::Taken) => None,
            Ok(Turn::Left) => return self.trouble.lock().clone(),
            Err(error) if error.is::<Closed>() => Some(Ending::OutputClosed),
            Err(error) => Some(Ending::Undelivered(self.secrets.hide(&format!("{error:#}")).into_owned())),
        };
        let before = std::mem::replace(&mut *self.trouble.lock(), trouble.clone());
        match &trouble {
            Some(Ending::Undelivered(message)) => {
                if trouble != before {
                    log!(self.logs, "errors", "{message}");
                }
                // If the store is what failed, its own error ends the run.
                let _ = self.store.report_output(name, message.clone()).await;
            }
            None if before.is_some() => {
                log!(self.logs, "info", "output {name} works again");
                // There may be no run to do this.
                self.logs.flush();
            }
            _ => {}
        }
        trouble
    }

    async fn deliver(&self, busy: Busy) -> Result<Turn> {
        let mut was_idle = false;
        loop {
            let Pending { cursor, items, is_abandoned } =
                match (self.store.pending(&self.config.name, BATCH).await?, busy) {
                    (Some(pending), _) => pending,
                    (None, Busy::Leave) => return Ok(Turn::Left),
                    (None, Busy::Wait) => {
                        tokio::time::sleep(BUSY_POLL).await;
                        continue;
                    }
                };
            let is_last = items.iter().map(|(_, item)| item.json.len()).sum::<usize>() < BATCH;
            let end = items.last().map_or(cursor.position, |(position, _)| *position);
            let (positions, items): (Vec<_>, Vec<_>) = items.into_iter().filter(|(_, item)| self.takes(item)).unzip();

            let (output, mark) = (self.output.clone(), cursor.mark.clone());
            let write = move || {
                mark.as_deref().filter(|_| is_abandoned).map(|mark| output.abandon(mark)).transpose()?;
                let mut written = output.write(&items, mark.as_deref())?;
                let rejected: Vec<_> = written.rejected.drain(..).map(|(at, why)| (items[at].clone(), why)).collect();
                anyhow::Ok((written, rejected))
            };
            let (written, rejected) = tokio::task::spawn_blocking(write).await??;
            let is_whole = written.items == positions.len();
            let position = if is_whole {
                end
            } else {
                written.items.checked_sub(1).map_or(cursor.position, |last| positions[last])
            };
            // A file whose mark has only now been set may still lack its header.
            let is_settled =
                !positions.is_empty() || written.mark == cursor.mark || std::mem::replace(&mut was_idle, true);
            let rejected = rejected.into_iter().map(|(item, why)| self.set_aside(item, &why)).collect();
            self.store.acknowledge(&self.config.name, Cursor { position, mark: written.mark }, rejected).await?;
            if is_whole && is_last && is_settled {
                return Ok(Turn::Taken);
            }
        }
    }

    fn takes(&self, item: &Item) -> bool {
        match &item.label.only {
            Some(output) => *output == self.config.name,
            None => self.config.takes(&item.kind) && !self.passed_over.contains(&item.kind),
        }
    }

    fn set_aside(&self, mut item: Item, why: &str) -> Failure {
        let (name, reason) = (&self.config.name, Reason::Rejected);
        let message =
            format!("output {name} can't take a {} item: {}", item.kind, shortened(&self.secrets.hide(why), 1000));
        log!(self.logs, "errors", reason = &*reason.label(), item = &*shortened(&item.json, 300), "{message}");
        item.label.only = Some(name.clone());
        Failure { reason, message, task: Task::new(Work::Deliver(Box::new(item)), "").encode() }
    }
}
