//! What a test does with any SQL database, through its stock client.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub trait Database {
    fn url(&self) -> String;

    /// A client that runs its input, and prints a line a row, with tabs between the values and `NULL` for none.
    fn client(&self) -> Command;

    /// Ends the server as a crash would.
    fn stop(&mut self);

    /// Starts it again, with its data and on its port.
    fn resume(&mut self);

    fn restart(&mut self) {
        self.stop();
        self.resume();
    }

    /// Runs statements, and gives their rows or the client's complaint.
    fn try_rows(&self, sql: &str) -> Result<Vec<String>, String> {
        let mut client = self.client();
        let client = client.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut client = client.expect("scripts/test installs the client");
        // A client that can't connect reads nothing, and says why below.
        let _ = client.stdin.take().unwrap().write_all(sql.as_bytes());
        let output = client.wait_with_output().unwrap();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(String::from_utf8(output.stdout).unwrap().lines().map(Into::into).collect())
    }

    #[track_caller]
    fn rows(&self, sql: &str) -> Vec<String> {
        self.try_rows(sql).unwrap_or_else(|error| panic!("{error}"))
    }
}

/// A folder with a copy of an empty database in its `data`. That takes seconds to `make`, so one is kept beside
/// the test's program.
pub fn data_folder(name: &str, make: impl FnOnce(&Path)) -> TempDir {
    let template = std::env::current_exe().unwrap().with_file_name(format!("{name}-template"));
    let lock = std::fs::File::create(template.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().join("data");
    if template.exists() {
        drop(lock);
        succeed(Command::new("cp").arg("-a").args([&template, &data]));
    } else {
        make(&data);
        let draft = tempfile::tempdir_in(template.parent().unwrap()).unwrap();
        succeed(Command::new("cp").arg("-a").args([&data, draft.path()]));
        std::fs::rename(draft.path().join("data"), template).unwrap();
    }
    folder
}

#[track_caller]
pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs it"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// A file that doesn't exist yet. While it is stopped, another program holds its lock.
pub struct Sqlite {
    pub path: PathBuf,
    holder: Option<rusqlite::Connection>,
    _folder: TempDir,
}

impl Sqlite {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("test.db"), holder: None, _folder: folder }
    }
}

impl Database for Sqlite {
    fn url(&self) -> String {
        format!("sqlite://{}", self.path.display())
    }

    fn client(&self) -> Command {
        let mut client = Command::new("sqlite3");
        client.args(["-bail", "-separator", "\t", "-nullvalue", "NULL", "-cmd", ".timeout 20000"]).arg(&self.path);
        client
    }

    fn stop(&mut self) {
        self.holder.insert(rusqlite::Connection::open(&self.path).unwrap()).execute_batch("BEGIN IMMEDIATE").unwrap();
    }

    fn resume(&mut self) {
        self.holder = None;
    }
}
