//! A real MariaDB server on loopback, with an empty database `shop`.

use std::process::Command;

use tempfile::TempDir;

use super::database::{data_folder, succeed};
use super::{Daemon, Database, eventually, free_port};

/// Small files, to be copied quickly.
const SIZES: [&str; 2] = ["--innodb-log-file-size=8M", "--innodb-buffer-pool-size=32M"];

pub struct MariaDb {
    pub port: u16,
    process: Option<Daemon>,
    folder: TempDir,
}

impl MariaDb {
    pub fn start() -> Self {
        let folder = data_folder("mariadb", |data| {
            let mut install = Command::new("mariadb-install-db");
            install.args(["--no-defaults", "--skip-test-db", "--auth-root-authentication-method=normal"]);
            succeed(install.arg(format!("--datadir={}", data.display())).args(SIZES));
        });
        let mut server = Self { port: free_port(), process: None, folder };
        std::fs::create_dir(server.folder.path().join("data/shop")).unwrap();
        server.resume();
        server
    }
}

impl Database for MariaDb {
    fn url(&self) -> String {
        format!("mysql://root@127.0.0.1:{}/shop", self.port)
    }

    fn client(&self) -> Command {
        let mut client = Command::new("mariadb");
        client.args(["--no-defaults", "--host=127.0.0.1", "--user=root", "--default-character-set=utf8mb4"]);
        client.args(["--batch", "--raw", "--skip-column-names", &format!("--port={}", self.port), "shop"]);
        client
    }

    fn stop(&mut self) {
        self.process = None;
    }

    fn resume(&mut self) {
        let folder = self.folder.path().display();
        let mut command = Command::new("mariadbd");
        // Root must name itself, and for anyone else `--user` is ignored.
        command.args(["--no-defaults", "--user=root", "--bind-address=127.0.0.1"]).args(SIZES);
        command.args([format!("--datadir={folder}/data"), format!("--socket={folder}/socket")]);
        command.args([format!("--tmpdir={folder}"), format!("--port={}", self.port)]);
        self.process = Some(Daemon::start(&mut command, self.port));
        eventually("MariaDB answers", || self.try_rows("SELECT 1").is_ok());
    }
}
