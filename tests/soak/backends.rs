//! The servers that the hosts depend on, each of which can crash and come back with its data.

use tempfile::TempDir;

use crate::servers::{Database, MariaDb, Postgres};
use crate::support::{Kafka, Redis, free_port};

pub const TOPIC: &str = "items";

pub struct Backends {
    pub kafka: Kafka,
    pub mariadb: MariaDb,
    pub postgres: Postgres,
    /// `None` while it is down.
    pub redis: Option<Redis>,
    pub redis_port: u16,
    redis_data: TempDir,
}

impl Backends {
    pub fn start() -> Self {
        let mut backends = std::thread::scope(|scope| {
            let kafka = scope.spawn(|| Kafka::start("", &[]));
            let (mariadb, postgres, redis_data) = (MariaDb::start(), Postgres::start(), tempfile::tempdir().unwrap());
            Self { kafka: kafka.join().unwrap(), mariadb, postgres, redis: None, redis_port: free_port(), redis_data }
        });
        backends.resume_redis();
        backends
    }

    pub fn resume_redis(&mut self) {
        let data = self.redis_data.path().to_str().unwrap();
        let options = ["--appendonly", "yes", "--appendfsync", "always", "--dir", data];
        self.redis = Some(Redis::on(self.redis_port, &options));
    }

    /// The config of one output of each kind.
    pub fn outputs(&self, spider: &str, item: &str) -> String {
        let outputs = [
            format!("file = 'out/{spider}.jsonl'"),
            format!("file = 'out/{spider}.csv'"),
            format!("kafka = '{}'\ntopic = '{TOPIC}'", self.kafka.address),
            format!("sql = '{}'\ntable = '{spider}'", self.mariadb.url()),
            format!("sql = '{}'\ntable = '{spider}'", self.postgres.url()),
        ];
        outputs.map(|output| format!("[[output]]\nitems = '{item}'\n{output}\n")).concat()
    }
}
