//! A real nginx on loopback, for as long as a test needs it.

use std::net::TcpStream;
use std::process::{Child, Command};

use tempfile::TempDir;

use super::{eventually, free_port};

pub struct Nginx {
    pub port: u16,
    process: Child,
    _folder: TempDir,
}

impl Nginx {
    /// `listen` follows the address in the `listen` directive, and `server` is the rest of the server's block.
    pub fn start(listen: &str, server: &str) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{ access_log off; {temporary} types {{ text/html html; image/svg+xml svg; text/css css; }}
                     server {{ listen 127.0.0.1:{port} {listen}; {server} }} }}"
        );
        std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let mut command = Command::new("nginx");
        command.env("PATH", path).arg("-p").arg(folder.path()).args(["-c", "nginx.conf", "-e", "error.log"]);
        let process = command.spawn().expect("nginx is installed; scripts/test does that");
        eventually("nginx listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { port, process, _folder: folder }
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
