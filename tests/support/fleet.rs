//! One spider on either store, with as many hosts as that store takes.

use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use super::{Project, Redis, Running, eventually};

/// A project for a test that runs once on each store.
pub struct Fleet {
    pub project: Project,
    pub redis: Option<Redis>,
}

pub fn on_both_stores(test: impl Fn(&Fleet) + Sync) {
    std::thread::scope(|scope| {
        scope.spawn(|| test(&Fleet::new(None)));
        test(&Fleet::new(Some(Redis::start())));
    });
}

impl Fleet {
    pub fn new(redis: Option<Redis>) -> Self {
        Self { project: Project::on_store(redis.as_ref()), redis }
    }

    /// Three hosts on Redis, each with a folder of its own, or else one.
    pub fn hosts(&self) -> Vec<(Running, Project)> {
        let other = |_| {
            let other = Project::new();
            for file in ["silkpen.toml", "plugins/s.toml"] {
                other.write(file, self.project.read(file));
            }
            (other.start(&["run"]), other)
        };
        let mut hosts: Vec<_> = self.redis.iter().flat_map(|_| 0..2).map(other).collect();
        hosts.push((self.project.start(&["run"]), Project::new()));
        hosts
    }

    pub fn status(&self) -> Value {
        self.project.run(&["status", "--json"]).exits(0).items().remove(0)
    }

    /// Oldest first.
    pub fn runs(&self) -> Vec<Value> {
        self.project.run(&["runs", "--json", "--limit", "100"]).exits(0).items().into_iter().rev().collect()
    }

    /// Waits for so many runs to end, and returns all that have.
    pub fn ended(&self, count: usize) -> Vec<Value> {
        let ended = || self.runs().into_iter().filter(|run| !run["ended"].is_null()).collect::<Vec<_>>();
        eventually("the runs have ended", || {
            sleep(Duration::from_millis(50));
            ended().len() >= count
        });
        ended()
    }
}
