//! Real proxies on loopback.

use std::process::Command;

use tempfile::TempDir;

use super::Daemon;
use super::free_port;

pub struct Proxy {
    /// As `address:port`.
    pub address: String,
    _process: Daemon,
    _folder: Option<TempDir>,
}

impl Proxy {
    /// A tinyproxy that calls itself `name` in the Via header.
    pub fn http(name: &str) -> Self {
        Self::http_on(free_port(), &format!("ViaProxyName \"{name}\""))
    }

    pub fn http_on(port: u16, config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("tinyproxy.conf");
        std::fs::write(&file, format!("Listen 127.0.0.1\nPort {port}\nLogLevel Critical\n{config}\n")).unwrap();
        let process = Daemon::start(Command::new("tinyproxy").args(["-d", "-c"]).arg(file), port);
        Self { address: format!("127.0.0.1:{port}"), _process: process, _folder: Some(folder) }
    }

    /// `options` are those of `microsocks`.
    pub fn socks(options: &[&str]) -> Self {
        let (mut command, port) = (Command::new("microsocks"), free_port());
        command.args(["-i", "127.0.0.1", "-p", &port.to_string()]).args(options);
        Self { address: format!("127.0.0.1:{port}"), _process: Daemon::start(&mut command, port), _folder: None }
    }
}
