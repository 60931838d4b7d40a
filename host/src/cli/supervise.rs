//! Runs spiders side by side until they are done or a signal stops them, and passes on changes to their files.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::board::Board;
use super::keeper::Keeper;
use super::watch::{Watch, Wish};
use super::{Outcome, complaint};
use crate::config::{Destination, Secrets};
use crate::control::Fleet;
use crate::engine::{Host, Mode};
use crate::machine::ignores;
use crate::store::{HostLock, Roll};

/// What all of a host's keepers share.
pub struct Supervisor {
    pub host: Arc<Host>,
    pub fleet: Arc<Fleet>,
    /// The folder of the spiders' folders of logs.
    pub logs: Option<PathBuf>,
    pub mode: Mode,
    pub board: Board,
    pub stop: CancellationToken,
    lock: parking_lot::Mutex<(Option<HostLock>, Roll)>,
}

impl Supervisor {
    /// Takes the embedded stores for this host, when the first spider needs them. This may block.
    pub fn lock_stores(&self) -> Result<()> {
        if let ((unlocked @ None, roll), Some(folder)) = (&mut *self.lock.lock(), &self.fleet.home.folder) {
            unlocked.insert(HostLock::take(folder)?).post(roll);
        }
        Ok(())
    }

    /// Lets the commands know why a spider can't be run, or that it can again.
    pub fn post(&self, spider: &str, why: Option<&str>) {
        let (lock, roll) = &mut *self.lock.lock();
        let before = match why {
            Some(why) => roll.broken.insert(spider.to_owned(), why.to_owned()),
            None => roll.broken.remove(spider),
        };
        lock.iter().filter(|_| before.as_deref() != why).for_each(|lock| lock.post(roll));
    }
}

/// With a `watch` the host stays up, and without one it makes one run of each spider.
pub async fn supervise(
    mut wishes: Vec<(String, Wish)>,
    watch: Option<Watch>,
    fleet: Arc<Fleet>,
    logs: Option<PathBuf>,
) -> Result<Outcome> {
    let configs =
        || wishes.iter().filter_map(|(_, wish)| if let Wish::Run(config) = wish { Some(config) } else { None });
    let board = Board::new(
        configs()
            .flat_map(|config| &config.outputs)
            .any(|output| matches!(output.destination, Destination::Stdout { .. })),
    );
    let (mode, stop) = (if watch.is_some() { Mode::StayUp } else { Mode::Once }, stop_on_signal(&board)?);
    let voice = board.clone();
    let host = Host::new(move |line| voice.say(line))?;
    let first: Vec<_> = wishes.iter().map(|(name, _)| name.clone()).collect();
    let roll = Roll { only: watch.as_ref().map_or(&first, |watch| &watch.wanted).clone(), ..Roll::default() };
    let supervisor = Arc::new(Supervisor { host, fleet, logs, mode, board, stop, lock: (None, roll).into() });
    if configs().any(|config| config.store.is_none()) {
        supervisor.lock_stores()?;
    }

    let (mut keepers, mut senders) = (JoinSet::new(), HashMap::<String, watch::Sender<Wish>>::new());
    let (report_failure, mut failures) = mpsc::unbounded_channel();
    let mut pass_on = |wishes: &mut Vec<(String, Wish)>| {
        for (name, wish) in wishes.drain(..) {
            if let Some(sender) = senders.get(&name) {
                sender.send_replace(wish);
                continue;
            }
            let (sender, receiver) = watch::channel(wish);
            keepers.spawn(Keeper::new(supervisor.clone(), name.clone(), report_failure.clone()).keep(receiver));
            senders.insert(name, sender);
        }
    };
    pass_on(&mut wishes);

    if let Some(mut watch) = watch {
        let reload = async {
            loop {
                match watch.changes().await {
                    Ok(mut wishes) => pass_on(&mut wishes),
                    Err(error) => supervisor.board.say(&format!(
                        "{}\n  All spiders go on as they were",
                        complaint(None, &error.into(), &Secrets::default())
                    )),
                }
            }
        };
        // A host in which no spider could even start has nothing to stay up for.
        let hopeless = async {
            let mut hopes = first;
            while !hopes.is_empty()
                && let Some(failed) = failures.recv().await
            {
                hopes.retain(|name| *name != failed);
            }
        };
        tokio::select! { () = reload => {}, () = hopeless => supervisor.stop.cancel(), () = supervisor.stop.cancelled() => {} }
    }

    let outcomes = keepers.join_all().await;
    // Tearing down takes time in which a kill would hide that the run has finished.
    std::mem::forget(supervisor);
    // Bad config in one spider leaves the work partial, and in all of them leaves it undone.
    let shared = outcomes.first().filter(|first| outcomes.iter().all(|outcome| outcome == *first));
    Ok(shared.copied().unwrap_or(Outcome::Failure))
}

fn stop_on_signal(board: &Board) -> Result<CancellationToken> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let hangup = (!ignores(libc::SIGHUP)).then(|| signal(SignalKind::hangup())).transpose()?;
    let stop = CancellationToken::new();
    let (board, token) = (board.clone(), stop.clone());
    tokio::spawn(async move {
        let hangup = async { hangup?.recv().await };
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, Some(()) = hangup => {} }
        token.cancel();
        board.say("stopping; Ctrl-C again stops at once");
        interrupt.recv().await;
        std::process::exit(Outcome::Failure as i32);
    });
    Ok(stop)
}
