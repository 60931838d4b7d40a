//! The store that any number of hosts share. Each operation is one Lua script, and so atomic, on Redis's clock.

mod feed;
mod node;
mod wire;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ::redis::{Script, ScriptInvocation};
use anyhow::{Result, bail};
use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;

pub use self::feed::Feed;
pub use self::node::Patience;
use self::node::{COMMIT, LEASE, Node, OUTBOX};
use self::wire::{ID_LENGTH, RawStanding};
use super::*;
use crate::redis_server::RedisServer;

static RECALL: LazyLock<Script> = LazyLock::new(|| Script::new("return redis.call('HGET', KEYS[#KEYS], ARGV[3])"));

pub struct RedisStore {
    node: Arc<Node>,
    prefix: String,
    spider: String,
    /// Tells this host's files from those that other hosts keep under the same names.
    place: String,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The number of the next lease or commit.
    call: u64,
    /// The next lease's.
    token: u64,
    /// The last note that this node has been told of.
    note: u64,
    /// Where each output's cursor stood when this node was handed its items.
    handed: foldhash::HashMap<String, u64>,
}

impl RedisStore {
    /// It connects when it is first used.
    pub fn new(server: &RedisServer, prefix: &str, spider: &str, patience: Patience) -> Result<Self> {
        let place = format!("{} {}", gethostname::gethostname().display(), std::env::current_dir()?.display());
        let node = Node::new(server, prefix, spider, patience)?;
        Ok(Self { node, prefix: prefix.to_owned(), spider: spider.to_owned(), place, progress: Mutex::default() })
    }

    fn numbered(&self, script: &'static Script) -> ScriptInvocation<'static> {
        let mut call = self.node.prepare(script);
        let mut progress = self.progress.lock();
        call.arg(progress.call);
        progress.call += 1;
        call
    }

    fn outbox(&self, operation: &str, output: &str) -> ScriptInvocation<'static> {
        let mut call = self.node.prepare(&OUTBOX);
        call.arg(operation).arg(output).arg(&self.place);
        call
    }
}

#[async_trait]
impl Store for RedisStore {
    async fn enlist(&self, version: u128, is_redeployed: bool) -> Result<()> {
        self.node.enlist(version, is_redeployed).await
    }

    async fn standing(&self) -> Result<Standing> {
        wire::standing(self.node.send(&self.node.control("standing")).await?)
    }

    async fn open_run(&self, start: Entry, opening: Opening) -> Result<Option<Opened>> {
        let opening = match opening {
            Opening::Always => "always".to_owned(),
            Opening::After(end) => end.map_or(0, Timestamp::as_millisecond).to_string(),
            Opening::ForWork => String::new(),
        };
        let opened: Option<(u64, i64, bool)> =
            self.node.send(self.node.control("open").arg(wire::pack(&start, &start.task)).arg(opening)).await?;
        opened
            .map(|(id, started, resumed)| Ok(Opened { id, started: Timestamp::from_millisecond(started)?, resumed }))
            .transpose()
    }

    async fn lease(&self, want: Want) -> Result<Grant> {
        type Figures = (u64, u64, u64, u64, u64, u64, u64);
        type Answer = (Vec<Vec<u8>>, Vec<Vec<Vec<u8>>>, Figures, Option<u64>, (bool, bool, bool, bool));

        let mut call = self.numbered(&LEASE);
        let first_token = {
            let mut progress = self.progress.lock();
            call.arg(want.run).arg(want.tasks).arg(want.per_lane).arg(want.max_pages.unwrap_or(0));
            call.arg(progress.token).arg(progress.note);
            progress.token += want.tasks as u64;
            progress.token - want.tasks as u64
        };
        let (entries, notes, figures, next_due, flags): Answer = self.node.send(&call).await?;
        let (queued, queue_bytes, state_bytes, backlog_bytes, pages_done, last_note, session_resets) = figures;
        let (is_over, is_paused, is_superseded, is_rewound) = flags;
        self.progress.lock().note = last_note;

        let lease =
            |(entry, token): (&Vec<u8>, u64)| Ok(Lease { entry: wire::unpack(entry, ID_LENGTH)?, id: 0, token });
        let mut foreign = Vec::new();
        for pair in &notes {
            let [field, record] = pair.as_slice() else { continue };
            let (note, writer) = wire::note(field, record)?;
            foreign.extend((writer != self.node.id).then_some(note));
        }
        Ok(Grant {
            leases: entries.iter().zip(first_token..).map(lease).collect::<Result<_>>()?,
            queued,
            queue_bytes,
            state_bytes,
            backlog_bytes,
            pages_done,
            next_due: next_due.map(Duration::from_millis),
            notes: foreign,
            session_resets,
            is_over,
            is_paused,
            is_superseded,
            is_rewound,
        })
    }

    async fn commit(&self, commits: Vec<Commit>, notes: Vec<Note>) -> Result<Vec<Verdict>> {
        let mut call = self.numbered(&COMMIT);
        wire::put_notes(&mut call, &notes);
        commits.iter().for_each(|commit| wire::put_commit(&mut call, commit));
        let codes: Vec<u32> = self.node.send(&call).await?;
        let verdict = |(code, commit): (u32, Commit)| match code {
            0 => Ok(Verdict::Accepted),
            1 => Ok(Verdict::Duplicate),
            2 => Ok(Verdict::Stale),
            3 => Ok(Verdict::Conflict(commit.lease)),
            _ => bail!("Redis gave the unknown verdict {code}"),
        };
        codes.into_iter().zip(commits).map(verdict).collect()
    }

    async fn release(&self) -> Result<()> {
        self.node.send(&self.node.control("release")).await
    }

    async fn end_run(&self, run: u64, cut: Option<Reason>) -> Result<bool> {
        self.node.send(self.node.control("end").arg(run).arg(&*cut.map(Reason::label).unwrap_or_default())).await
    }

    async fn push(&self, entries: Vec<Entry>) -> Result<()> {
        feed::push(&self.node, "", b"0", entries.into_iter().map(|entry| (entry, None))).await
    }

    async fn set_aside(&self, refused: Vec<(Entry, Failure)>) -> Result<()> {
        feed::push(&self.node, "", b"0", refused.into_iter().map(|(entry, failure)| (entry, Some(failure)))).await
    }

    fn feed(&self, key: &str) -> Option<Feed> {
        Some(Feed::new(self.node.clone(), &self.prefix, &self.spider, key))
    }

    async fn shared_zone(&self, proposal: Option<&str>) -> Result<Option<String>> {
        self.node.send(self.node.control("zone").arg(proposal.unwrap_or_default())).await
    }

    async fn share_pulse(&self, pulse: String) -> Result<()> {
        self.node.send(self.node.control("share_pulse").arg(pulse)).await
    }

    async fn pulses(&self) -> Result<Vec<String>> {
        self.node.send(&self.node.control("pulses")).await
    }

    async fn recall(&self, key: &str) -> Result<Option<String>> {
        self.node.send(self.node.prepare(&RECALL).arg(key)).await
    }

    async fn set_outputs(&self, names: Vec<String>) -> Result<()> {
        self.node.send(self.node.prepare(&OUTBOX).arg("set").arg(names)).await
    }

    async fn pending(&self, output: &str, bytes: usize) -> Result<Option<Pending>> {
        type Answer = Option<(u64, u64, Option<String>, bool, Vec<(Vec<u8>, f64)>)>;
        let answer: Answer = self.node.send(self.outbox("pending", output).arg(bytes)).await?;
        let Some((items, bytes, mark, is_abandoned, records)) = answer else { return Ok(None) };
        self.progress.lock().handed.insert(output.to_owned(), bytes);
        let cursor = Cursor { position: Position { items, bytes }, mark };
        let items = records.iter().map(|(record, bytes)| wire::item(record, *bytes)).collect::<Result<_>>()?;
        Ok(Some(Pending { cursor, items, is_abandoned }))
    }

    async fn acknowledge(&self, output: &str, Cursor { position, mark }: Cursor, rejected: Vec<Failure>) -> Result<()> {
        let handed = self.progress.lock().handed.remove(output).unwrap_or_default();
        let mut call = self.outbox("acknowledge", output);
        call.arg(position.items).arg(position.bytes).arg(mark.unwrap_or_default()).arg(handed);
        for Failure { reason, message, task } in &rejected {
            call.arg(&*reason.label()).arg(message).arg(wire::pack(&Entry::step(), task));
        }
        self.node.send(&call).await
    }

    async fn report_output(&self, output: &str, error: String) -> Result<()> {
        self.node.send(self.outbox("report", output).arg(error)).await
    }

    async fn steer(&self, command: Command) -> Result<bool> {
        let control = |operation, argument: &str| {
            let mut call = self.node.control(operation);
            call.arg(argument);
            call
        };
        let call = match command {
            Command::Start => control("start", ""),
            Command::Pause => control("pause", "1"),
            Command::Resume => control("pause", "0"),
            Command::ForgetRun => control("forget_run", &Reason::Reset.label()),
            Command::ForgetState => control("forget_state", ""),
            Command::ForgetSessions => control("forget_sessions", ""),
            Command::DropOutput(output) => self.outbox("drop", &output),
        };
        self.node.send(&call).await
    }

    async fn status(&self) -> Result<Status> {
        type Answer = (RawStanding, Option<Vec<String>>, Vec<(String, u64, bool, Option<String>)>, u64, u64);
        let (standing, run, mut outputs, pushed, nodes): Answer = self.node.send(&self.node.control("status")).await?;
        outputs.sort();
        let outputs =
            outputs.into_iter().map(|(name, backlog, removed, error)| OutputStatus { name, backlog, removed, error });
        let (standing, run) = (wire::standing(standing)?, run.map(wire::run).transpose()?);
        Ok(Status { standing, run, outputs: outputs.collect(), pushed, nodes: Some(nodes) })
    }

    async fn runs(&self, most: usize) -> Result<Vec<Run>> {
        let runs: Vec<Vec<String>> = self.node.send(self.node.control("runs").arg(most)).await?;
        runs.into_iter().map(wire::run).collect()
    }

    async fn failures(&self, after: u64) -> Result<Vec<KeptFailure>> {
        let records: Vec<Vec<u8>> = self.node.send(self.node.control("failures").arg(after)).await?;
        records.iter().map(|record| wire::failure(record)).collect()
    }

    async fn remedy(&self, ids: Vec<u64>, remedy: Remedy) -> Result<()> {
        self.node
            .send(self.node.control("remedy").arg(if remedy == Remedy::Retry { "retry" } else { "drop" }).arg(ids))
            .await
    }

    fn outage(&self) -> Option<String> {
        self.node.outage.lock().clone()
    }
}
