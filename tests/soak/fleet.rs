//! The hosts, their spiders, and what is done to them.

use std::time::Duration;

use serde_json::Value;

use super::backends::Backends;
use super::site::{Site, TIMEOUT};
use crate::servers::Database;
use crate::support::{Project, Running, eventually};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Never killed, so a leak has time to show. It has embedded stores, and is also a node on Redis.
    Steady,
    /// Has only embedded stores.
    Lone,
    /// The other node on Redis.
    Node,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Server {
    Redis,
    Kafka,
    MariaDb,
    Postgres,
    Sites,
}

/// A component, the type of its items, and its config.
type Code = (&'static str, &'static str, &'static str);

const RULES: Code = ("rules", "Page", "settings.fields.title = 'title'");
const RUST: Code = ("probe", "Seen", "settings.label = 'soak'");
const PYTHON: Code = ("suite_py", "Got", "settings.does = 'report'");
const HOSTILE: Code =
    ("hostile", "Visit", "limits = { time = '2s', memory = '8MiB', output = '64KiB', log = '16KiB' }");

const SPIDERS: [(&str, Code, &[Role]); 8] = [
    ("steady_rust", RUST, &[Role::Steady]),
    ("steady_python", PYTHON, &[Role::Steady]),
    ("hostile", HOSTILE, &[Role::Steady]),
    ("lone_rules", RULES, &[Role::Lone]),
    ("lone_rust", RUST, &[Role::Lone]),
    ("lone_python", PYTHON, &[Role::Lone]),
    ("shared_rules", RULES, &[Role::Steady, Role::Node]),
    ("shared_rust", RUST, &[Role::Steady, Role::Node]),
];

pub struct Spider {
    pub name: &'static str,
    code: Code,
    pub roles: &'static [Role],
    pub site: Site,
}

pub struct Fleet {
    /// These two are in the order of `Role`.
    hosts: Vec<Running>,
    projects: [Project; 3],
    pub spiders: Vec<Spider>,
    pub backends: Backends,
    /// Two builds of the Rust spider.
    builds: [Vec<u8>; 2],
    swaps: usize,
}

impl Fleet {
    /// Returns once every spider crawls.
    pub fn start(random: &mut fastrand::Rng) -> Self {
        let projects = [(); 3].map(|()| Project::new());
        let build = std::fs::read(projects[0].component(RUST.0).path("plugins/probe.wasm")).unwrap();
        // A custom section makes it another component.
        let builds = [build.clone(), [&build[..], b"\0\x02\x01v"].concat()];
        let spider =
            |(name, code, roles)| Spider { name, code, roles, site: Site::start(random.u64(..), code == HOSTILE) };
        let (spiders, backends) = (SPIDERS.map(spider).into(), Backends::start());
        let mut fleet = Self { hosts: Vec::new(), projects, spiders, backends, builds, swaps: 0 };
        for spider in fleet.spiders.iter().filter(|spider| spider.code != RULES) {
            spider.roles.iter().for_each(|role| _ = fleet.project(*role).component(spider.code.0));
        }
        fleet.configure(true);
        fleet.hosts = fleet.projects.iter().map(|project| project.start(&["run"])).collect();
        eventually("every spider crawls", || fleet.spiders.iter().all(|spider| spider.site.ledger.lock().pages > 1));
        fleet
    }

    pub fn project(&self, role: Role) -> &Project {
        &self.projects[role as usize]
    }

    pub fn host(&self, role: Role) -> &Running {
        &self.hosts[role as usize]
    }

    fn configure(&self, is_scheduled: bool) {
        for Spider { name, code: code @ (component, item, own), roles, site } in &self.spiders {
            let mut lines = vec![
                format!("component = '{component}{}'", if *code == RULES { "" } else { ".wasm" }),
                format!("start_urls = 'http://127.0.0.1:{}/'", site.port),
                format!("fetch = {{ delay = '50ms', per_host = 4, retries = 20, timeout = '{TIMEOUT:?}' }}"),
                format!("log = {{ max_size = '1MiB', keep = {} }}", 1 + self.swaps % 2),
                own.to_string(),
            ];
            if is_scheduled {
                lines.push(format!("schedule.every = '{}'", if *code == HOSTILE { "15s" } else { "2s" }));
            }
            if roles.len() > 1 {
                lines.push(format!("store.redis = 'redis://127.0.0.1:{}'", self.backends.redis_port));
            }
            lines.push(self.backends.outputs(name, item));
            for role in *roles {
                self.replace(*role, &format!("{name}.toml"), lines.join("\n").as_bytes());
            }
        }
    }

    /// Never half written, since a host that started on half a config would run by it.
    fn replace(&self, role: Role, file: &str, content: &[u8]) {
        let project = self.project(role).write("draft", content);
        std::fs::rename(project.path("draft"), project.path(&format!("plugins/{file}"))).unwrap();
    }

    /// Gives the Rust spiders another component, and all spiders another config.
    pub fn swap(&mut self) {
        self.swaps += 1;
        for role in [Role::Steady, Role::Lone, Role::Node] {
            self.replace(role, "probe.wasm", &self.builds[self.swaps % 2]);
        }
        self.configure(true);
    }

    /// Ends a host with a signal, and starts it again.
    pub fn kill(&mut self, role: Role, signal: &str) {
        self.assert_alive();
        let done = self.hosts.remove(role as usize).signal(signal).finish();
        assert_no_crash(&done.stderr);
        self.hosts.insert(role as usize, self.project(role).start(&["run"]));
    }

    pub fn stop(&mut self, server: Server) {
        match server {
            Server::Redis => self.backends.redis = None,
            Server::Kafka => self.backends.kafka.kill(),
            Server::MariaDb => self.backends.mariadb.stop(),
            Server::Postgres => self.backends.postgres.stop(),
            Server::Sites => self.spiders.iter_mut().for_each(|spider| spider.site.stop()),
        }
    }

    pub fn resume(&mut self, server: Server) {
        match server {
            Server::Redis => self.backends.resume_redis(),
            Server::Kafka => self.backends.kafka.revive(),
            Server::MariaDb => self.backends.mariadb.resume(),
            Server::Postgres => self.backends.postgres.resume(),
            Server::Sites => self.spiders.iter_mut().for_each(|spider| spider.site.resume()),
        }
    }

    /// Takes the schedules away, and waits until the last runs have ended and their items have left.
    pub fn wind_down(&mut self) {
        self.assert_alive();
        self.configure(false);
        for Spider { name, roles, .. } in &self.spiders {
            let is_idle = |role: &Role| self.host(*role).stderr().contains(&format!("{name}: it waits for work"));
            eventually(&format!("{name} ends its last run"), || after_a_rest(|| roles.iter().all(is_idle)));
        }
        for project in &self.projects {
            let is_delivered =
                |status: &Value| status["outputs"].as_array().unwrap().iter().all(|output| output["backlog"] == 0);
            let statuses = || project.run(&["status", "--json"]).exits(0).items();
            eventually("the outputs catch up", || after_a_rest(|| statuses().iter().all(is_delivered)));
        }
        self.hosts.drain(..).for_each(|host| assert_no_crash(&host.signal("TERM").finish().exits(0).stderr));
    }

    fn assert_alive(&mut self) {
        assert!(self.hosts.iter_mut().all(Running::is_running), "a host has exited by itself");
    }
}

/// Slows a poll that takes CPU time from the hosts.
fn after_a_rest(look: impl Fn() -> bool) -> bool {
    look() || {
        std::thread::sleep(Duration::from_millis(250));
        false
    }
}

fn assert_no_crash(stderr: &str) {
    assert!(!stderr.lines().any(|line| line.starts_with("thread '")), "a host panicked:\n{stderr}");
}
