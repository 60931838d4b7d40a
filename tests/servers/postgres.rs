//! A real PostgreSQL server on loopback.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::database::{data_folder, succeed};
use super::{Daemon, Database, eventually, free_port};

const NOBODY: u32 = 65534;

pub struct Postgres {
    pub port: u16,
    process: Option<Daemon>,
    folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let folder = data_folder("postgres", |data| {
            let mut initdb = program("initdb", data.parent().unwrap());
            initdb.args(["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]);
            succeed(initdb.arg("--wal-segsize=1").arg(data));
        });
        let mut server = Self { port: free_port(), process: None, folder };
        server.resume();
        server
    }
}

/// One of the server's programs, to be run in `folder`. They refuse to run as root.
fn program(name: &str, folder: &Path) -> Command {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debians = versions.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists()).max();
    let mut command = Command::new(debians.unwrap_or(name.into()));
    if tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0 {
        std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(folder);
    command
}

impl Database for Postgres {
    fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    fn client(&self) -> Command {
        let mut client = Command::new("psql");
        client.args(["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--field-separator=\t"]);
        client.args(["--pset=null=NULL", "--set=ON_ERROR_STOP=1", &self.url()]).env("PGCLIENTENCODING", "UTF8");
        client
    }

    fn stop(&mut self) {
        // SIGKILL would leave its children and its shared memory behind. After SIGQUIT it recovers as from a crash.
        if let Some(process) = self.process.take() {
            process.signal("QUIT");
            eventually("PostgreSQL ends", || !self.folder.path().join("data/postmaster.pid").exists());
        }
    }

    fn resume(&mut self) {
        let mut command = program("postgres", self.folder.path());
        command.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-c", "fsync=off", "-c", "timezone=UTC"]);
        self.process = Some(Daemon::start(command.args(["-p", &self.port.to_string()]), self.port));
        eventually("PostgreSQL answers", || self.try_rows("SELECT 1").is_ok());
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
