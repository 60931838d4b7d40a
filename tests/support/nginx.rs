//! A real nginx on loopback, for as long as a test needs it.

use std::process::Command;

use tempfile::TempDir;

use super::Daemon;
use super::free_port;

pub struct Nginx {
    pub port: u16,
    _process: Daemon,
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
        let mut command = Command::new("nginx");
        command.arg("-p").arg(folder.path()).args(["-c", "nginx.conf", "-e", "error.log"]);
        Self { port, _process: Daemon::start(&mut command, port), _folder: folder }
    }
}
