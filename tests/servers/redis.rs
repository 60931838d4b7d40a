//! A real Redis server on loopback.

use std::process::Command;

use tempfile::TempDir;

use super::Daemon;
use super::{eventually, free_port};

pub struct Redis {
    pub port: u16,
    pub url: String,
    pub process: Daemon,
    _folder: TempDir,
}

impl Redis {
    pub fn start() -> Self {
        Self::on(free_port(), &[])
    }

    /// `options` are those of `redis-server`.
    pub fn on(port: u16, options: &[&str]) -> Self {
        Self::launch("redis-server", port, "save \"\"", options)
    }

    pub fn valkey() -> Self {
        Self::launch("valkey-server", free_port(), "save \"\"", &[])
    }

    /// `config` is the text of its configuration file.
    pub fn sentinel(config: &str, options: &[&str]) -> Self {
        Self::launch("redis-server", free_port(), config, &[&["--sentinel"], options].concat())
    }

    fn launch(program: &str, port: u16, config: &str, options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("redis.conf"), config).unwrap();
        let mut command = Command::new(program);
        command.current_dir(&folder).args(["redis.conf", "--bind", "127.0.0.1", "--port", &port.to_string()]);
        let process = Daemon::start(command.args(options), port);
        Self { port, url: format!("redis://127.0.0.1:{port}/0"), process, _folder: folder }
    }

    #[track_caller]
    pub fn until(&self, words: &[&str], answer: &str) {
        // Sentinel closes a server's connections as it promotes it.
        let gives = || self.try_call::<String>(words).is_ok_and(|given| given.contains(answer));
        eventually(&format!("{words:?} gives {answer}"), gives);
    }

    pub fn call<T: ::redis::FromRedisValue>(&self, words: &[&str]) -> T {
        self.try_call(words).unwrap()
    }

    fn try_call<T: ::redis::FromRedisValue>(&self, words: &[&str]) -> ::redis::RedisResult<T> {
        let mut connection = ::redis::Client::open(&*self.url)?.get_connection()?;
        ::redis::cmd(words[0]).arg(&words[1..]).query(&mut connection)
    }
}
