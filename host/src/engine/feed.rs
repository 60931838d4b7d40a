//! Moves what is pushed to a spider's Redis key into its store, for as long as the spider lives.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::message::read_message;
use crate::config::SpiderConfig;
use crate::observe::{Logs, log};
use crate::store::{Failure, Feed, Store};
use crate::task::Task;

const POLL: Duration = Duration::from_millis(250);

pub struct Feeder {
    /// The embedded store has none.
    feed: Option<Feed>,
    config: Arc<SpiderConfig>,
    logs: Logs,
    /// Why the key couldn't be read the last time. Its lock lets one drain run at a time.
    complaint: Mutex<Option<String>>,
    /// Tells an idle spider that there is work.
    pub fed: Notify,
}

impl Feeder {
    /// It polls until the guard is dropped.
    pub fn start(config: &Arc<SpiderConfig>, store: &dyn Store, logs: &Logs) -> (Arc<Self>, DropGuard) {
        let (feed, config, logs) = (store.feed(&config.feed.key), config.clone(), logs.clone());
        let feeder = Arc::new(Self { feed, config, logs, complaint: Mutex::default(), fed: Notify::new() });
        let life = CancellationToken::new();
        if feeder.feed.is_some() {
            tokio::spawn(life.clone().run_until_cancelled_owned(feeder.clone().poll()));
        }
        (feeder, life.drop_guard())
    }

    async fn poll(self: Arc<Self>) {
        loop {
            tokio::time::sleep(POLL).await;
            self.drain().await;
        }
    }

    /// Takes all that is in the key. A key that can't be read must not stop the crawl, so that is only logged.
    pub async fn drain(&self) {
        let Some(feed) = &self.feed else { return };
        let (mut complaint, has_taken) = (self.complaint.lock().await, AtomicBool::new(false));
        let read = |message: &[u8]| {
            has_taken.store(true, Ordering::Relaxed);
            let (entry, refusal) = read_message(&self.config, message);
            refusal.iter().for_each(|refusal| log_refusal(&self.logs, refusal));
            (entry, refusal)
        };
        let trouble = feed.drain(read).await.err().map(|error| format!("{error:#}"));
        if let Some(trouble) = trouble.as_ref().filter(|_| trouble != *complaint) {
            log!(self.logs, "errors", "{trouble}");
            self.logs.flush();
        }
        *complaint = trouble;
        if has_taken.into_inner() {
            self.logs.flush();
            self.fed.notify_one();
        }
    }
}

fn log_refusal(logs: &Logs, Failure { reason, message, task }: &Failure) {
    let task = Task::decode(task).ok();
    let text = task.as_ref().map(Task::subject);
    log!(logs, "errors", text, reason = &*reason.label(), "a pushed message was set aside: {message}");
}
