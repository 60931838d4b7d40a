//! A store of either kind with a run under way.

use std::ops::Deref;

use tempfile::TempDir;

use crate::servers::Redis;
use crate::store::*;

pub const ALL: Want = Want { run: 1, tasks: 1000, per_lane: 1000, max_pages: None };
pub const DONE: End = End::Done { landing: None, errand: None };

pub enum Backend {
    Embedded(TempDir),
    Redis(Redis),
}

impl Backend {
    pub fn embedded() -> Self {
        Self::Embedded(tempfile::tempdir().unwrap())
    }

    pub fn redis() -> Self {
        Self::Redis(Redis::start())
    }

    fn open(&self) -> Box<dyn Store> {
        match self {
            Self::Embedded(folder) => Box::new(Embedded::open(folder.path(), "spider").unwrap()),
            Self::Redis(redis) => Box::new(node(redis)),
        }
    }
}

pub fn node(redis: &Redis) -> RedisStore {
    RedisStore::new(&redis.url.parse().unwrap(), "test", "spider", Patience::Fail).unwrap()
}

pub struct Fixture {
    store: Box<dyn Store>,
    pub backend: Backend,
}

impl Deref for Fixture {
    type Target = dyn Store;

    fn deref(&self) -> &Self::Target {
        &*self.store
    }
}

impl Fixture {
    /// A store with the output `out`, and a run whose start has queued `entries`.
    pub async fn with(backend: Backend, entries: Vec<Entry>) -> Self {
        let fixture = Self { store: backend.open(), backend };
        fixture.set_outputs(vec!["out".into()]).await.unwrap();
        fixture.open_run(start(), Opening::After(None)).await.unwrap().unwrap();
        let lease = fixture.lend(ALL).await.remove(0);
        fixture.end(lease, DONE, Harvest { entries, ..Harvest::default() }).await;
        fixture
    }

    /// Another process's handle.
    pub fn another(&self) -> Box<dyn Store> {
        self.backend.open()
    }

    /// As after `kill -9`, and the wait for the dead node's life to run out.
    pub fn restart(&mut self) {
        self.store = self.another();
        self.let_all_nodes_die();
    }

    pub fn let_all_nodes_die(&self) {
        if let Backend::Redis(redis) = &self.backend {
            redis.call::<()>(&["ZUNIONSTORE", "test:{spider}:nodes", "1", "test:{spider}:nodes", "WEIGHTS", "0"]);
        }
    }

    pub async fn lend(&self, want: Want) -> Vec<Lease> {
        self.lease(want).await.unwrap().leases
    }

    pub async fn end(&self, lease: Lease, end: End, harvest: Harvest) -> Verdict {
        self.commit(vec![Commit { lease, end, harvest }], Vec::new()).await.unwrap().remove(0)
    }

    pub async fn counts(&self) -> Counts {
        self.status().await.unwrap().run.unwrap().counts
    }

    pub async fn deliver(&self, output: &str, bytes: usize) -> Vec<String> {
        let Pending { cursor, items, .. } = self.pending(output, bytes).await.unwrap().unwrap();
        let position = items.last().map_or(cursor.position, |(position, _)| *position);
        self.acknowledge(output, Cursor { position, mark: None }, Vec::new()).await.unwrap();
        items.into_iter().map(|(_, item)| item.json).collect()
    }
}

pub fn start() -> Entry {
    entry(Entry::STEPS, 0, 1000)
}

pub fn entry(lane: &str, priority: i32, id: u128) -> Entry {
    Entry { lane: lane.into(), priority, fingerprint: Some(Fingerprint(id)), due: None, task: id.to_string() }
}

pub fn emitting(json: &str) -> Harvest {
    Harvest { items: vec![Item { kind: "Page".into(), json: json.into(), ..Item::default() }], ..Harvest::default() }
}

pub fn tasks(leases: &[Lease]) -> Vec<&str> {
    leases.iter().map(|lease| lease.entry.task.as_str()).collect()
}
