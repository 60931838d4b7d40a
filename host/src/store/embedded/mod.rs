//! The store that needs no server: one SQLite database for each spider, in WAL mode so that commands can read
//! and steer it while a host runs.

mod failures;
mod health;
mod lanes;
mod ledger;
mod lock;
mod notes;
mod outbox;
mod queue;
mod runs;
mod seen;
mod state;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, TransactionBehavior};

pub use lock::{HostLock, Hosting, Roll};

use self::health::{Tally, advise};
use self::lanes::Lanes;
use self::ledger::Ledger;
use self::seen::Mirror;
use super::*;

/// Kept in SQLite's `user_version`.
const FORMAT: u32 = 1;

pub struct Embedded {
    /// What errors call it.
    label: String,
    database: Arc<Mutex<Database>>,
}

struct Database {
    connection: Connection,
    lanes: Lanes,
    mirror: Mirror,
    tally: Option<Tally>,
}

impl Embedded {
    pub fn open(folder: &Path, spider: &str) -> Result<Self> {
        let path = Self::path(folder, spider);
        let label = format!("the store {}", path.display());
        let connect = || {
            std::fs::create_dir_all(folder)?;
            let tally = Tally::beside(&path);
            Database::new(Connection::open(&path)?, Some(tally))
        };
        let database = connect().map_err(advise).with_context(|| format!("{label} can't be opened"))?;
        Ok(Self { label, database: Arc::new(Mutex::new(database)) })
    }

    /// A store that spills to an unnamed file, and so is gone with the process however that ends.
    pub fn temporary() -> Result<Self> {
        let database = Database::new(Connection::open("")?, None)?;
        Ok(Self { label: "the temporary store".to_owned(), database: Arc::new(Mutex::new(database)) })
    }

    pub fn path(folder: &Path, spider: &str) -> PathBuf {
        folder.join(format!("{spider}.db"))
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = self.database.clone();
        let done = tokio::task::spawn_blocking(move || work(&mut database.lock())).await?;
        done.map_err(advise).with_context(|| format!("{} failed", self.label))
    }

    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.with(|database| database.transact(TransactionBehavior::Immediate, work)).await
    }

    async fn read<T: Send + 'static>(&self, work: impl FnOnce(&mut Ledger) -> Result<T> + Send + 'static) -> Result<T> {
        self.with(|database| database.transact(TransactionBehavior::Deferred, work)).await
    }
}

impl Database {
    fn new(mut connection: Connection, tally: Option<(Tally, i64)>) -> Result<Self> {
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.set_prepared_statement_cache_capacity(64);
        let format =
            |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
        let found = format(&connection)?;
        if found > FORMAT {
            bail!("it has format {found}, and this Silkpen reads up to {FORMAT}. Upgrade Silkpen to use it");
        }
        if let Some((tally, noted)) = &tally {
            let items = || connection.query_one("SELECT items FROM totals", [], |row| row.get(0));
            tally.check(*noted, if found == 0 { 0 } else { items()? })?;
        }
        // With NORMAL a commit is in the kernel's hands when it returns, which is all that `kill -9` asks for.
        // A checkpoint waits for the disk, so they are spaced 32 MiB apart rather than 4.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16384;
             PRAGMA wal_autocheckpoint = 8192; PRAGMA journal_size_limit = 67108864;",
        )?;
        if found == 0 {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if format(&transaction)? == 0 {
                transaction.execute_batch(include_str!("schema.sql"))?;
                transaction.pragma_update(None, "user_version", FORMAT)?;
            }
            transaction.commit()?;
        }
        Ok(Self {
            connection,
            lanes: Lanes::default(),
            mirror: Mirror::default(),
            tally: tally.map(|(tally, _)| tally),
        })
    }

    fn transact<T>(&mut self, behavior: TransactionBehavior, work: impl FnOnce(&mut Ledger) -> Result<T>) -> Result<T> {
        let transaction = self.connection.transaction_with_behavior(behavior)?;
        let done = Ledger::keep(&transaction, &mut self.lanes, &mut self.mirror, work).and_then(|value| {
            transaction.commit()?;
            Ok(value)
        });
        if done.is_err() && matches!(behavior, TransactionBehavior::Immediate) {
            // The lanes may tell of changes that were rolled back. Forgetting them voids all leases, which is safe.
            self.lanes.clear();
            self.mirror = Mirror::default();
        }
        done
    }
}

#[async_trait]
impl Store for Embedded {
    async fn standing(&self) -> Result<Standing> {
        // Each idle spider asks this every second, and waking a thread for it would cost more than the read.
        let at_once = |mut database: MutexGuard<Database>| {
            database.transact(TransactionBehavior::Deferred, |ledger| ledger.standing())
        };
        match self.database.try_lock().map(at_once) {
            Some(Ok(standing)) => Ok(standing),
            _ => self.read(|ledger| ledger.standing()).await,
        }
    }

    async fn open_run(&self, start: Entry, opening: Opening) -> Result<Option<Opened>> {
        self.write(move |ledger| ledger.open_run(&start, opening)).await
    }

    async fn lease(&self, want: Want) -> Result<Grant> {
        self.write(move |ledger| ledger.lease(want)).await
    }

    async fn commit(&self, commits: Vec<Commit>, notes: Vec<Note>) -> Result<Vec<Verdict>> {
        self.write(move |ledger| {
            notes.iter().try_for_each(|note| ledger.save_note(note))?;
            commits.into_iter().map(|commit| ledger.commit(commit)).collect()
        })
        .await
    }

    async fn release(&self) -> Result<()> {
        self.with(|database| {
            database.lanes.clear();
            Ok(())
        })
        .await
    }

    async fn end_run(&self, run: u64, cut: Option<Reason>) -> Result<bool> {
        self.with(move |database| {
            // Done first, this leaves next to nothing between a run's end and the exit that reports it.
            database.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE); PRAGMA shrink_memory;")?;
            database.connection.flush_prepared_statement_cache();
            database.transact(TransactionBehavior::Immediate, |ledger| ledger.end_run(run, cut))
        })
        .await
    }

    async fn push(&self, entries: Vec<Entry>) -> Result<()> {
        self.write(move |ledger| entries.iter().try_for_each(|entry| ledger.push(entry))).await
    }

    async fn set_aside(&self, refused: Vec<(Entry, Failure)>) -> Result<()> {
        self.write(move |ledger| refused.iter().try_for_each(|(entry, failure)| ledger.keep_failure(0, entry, failure)))
            .await
    }

    async fn recall(&self, key: &str) -> Result<Option<String>> {
        let key = key.to_owned();
        self.read(move |ledger| ledger.recall(&key)).await
    }

    async fn set_outputs(&self, names: Vec<String>) -> Result<()> {
        self.write(move |ledger| ledger.set_outputs(&names)).await
    }

    async fn pending(&self, output: &str, bytes: usize) -> Result<Option<Pending>> {
        let output = output.to_owned();
        self.read(move |ledger| ledger.pending(&output, bytes).map(Some)).await
    }

    async fn acknowledge(&self, output: &str, cursor: Cursor, rejected: Vec<Failure>) -> Result<()> {
        let output = output.to_owned();
        self.with(move |database| {
            let items = database.transact(TransactionBehavior::Immediate, |ledger| {
                ledger.acknowledge(&output, cursor, &rejected).map(|()| ledger.totals.items)
            })?;
            database.tally.iter().for_each(|tally| tally.note(items));
            Ok(())
        })
        .await
    }

    async fn report_output(&self, output: &str, error: String) -> Result<()> {
        let output = output.to_owned();
        self.write(move |ledger| ledger.report_output(&output, &error)).await
    }

    async fn steer(&self, command: Command) -> Result<bool> {
        self.write(move |ledger| ledger.steer(&command)).await
    }

    async fn status(&self) -> Result<Status> {
        self.read(|ledger| {
            let pushed = ledger.value::<i64>("SELECT coalesce(max(id) - min(id) + 1, 0) FROM inbox", [])? as u64;
            Ok(Status {
                standing: ledger.standing()?,
                run: ledger.runs(1)?.pop(),
                outputs: ledger.outputs()?,
                pushed,
                nodes: None,
            })
        })
        .await
    }

    async fn runs(&self, most: usize) -> Result<Vec<Run>> {
        self.read(move |ledger| ledger.runs(most)).await
    }

    async fn failures(&self, after: u64) -> Result<Vec<KeptFailure>> {
        self.read(move |ledger| ledger.failures(after)).await
    }

    async fn remedy(&self, ids: Vec<u64>, remedy: Remedy) -> Result<()> {
        self.write(move |ledger| ledger.remedy(&ids, remedy)).await
    }
}
