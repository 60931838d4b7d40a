//! A real Redis server on loopback.

use std::process::Command;

use tempfile::TempDir;

use super::Daemon;
use super::free_port;

pub struct Redis {
    pub port: u16,
    pub url: String,
    _process: Daemon,
    _folder: TempDir,
}

impl Redis {
    pub fn start() -> Self {
        Self::on(free_port(), &[])
    }

    /// `options` are those of `redis-server`.
    pub fn on(port: u16, options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("redis-server");
        command.current_dir(&folder).args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
        let process = Daemon::start(command.args(options), port);
        Self { port, url: format!("redis://127.0.0.1:{port}/0"), _process: process, _folder: folder }
    }

    pub fn call<T: ::redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = ::redis::Client::open(&*self.url).unwrap().get_connection().unwrap();
        ::redis::cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }
}
