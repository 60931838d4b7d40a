//! A server's process, for as long as a test needs it.

use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use super::eventually;

pub struct Daemon(Child);

impl Daemon {
    /// Returns once it listens on `port`.
    pub fn start(command: &mut Command, port: u16) -> Self {
        let name = command.get_program().to_string_lossy().into_owned();
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut daemon = Self(child.unwrap_or_else(|error| panic!("{name}: {error}; scripts/test installs it")));
        eventually(&format!("{name} listens"), || {
            assert!(daemon.0.try_wait().unwrap().is_none(), "{name} didn't start");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        daemon
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.0.id().to_string()]).status().unwrap().success());
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
