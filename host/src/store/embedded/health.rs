//! Tells what is wrong with an embedded store's files, and what to do about it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, ensure};
use rusqlite::ErrorCode;

use crate::observe::counted;

/// Adds the remedy to one of SQLite's errors.
pub fn advise(error: Error) -> Error {
    use rusqlite::Error::*;

    const DAMAGED: &str = "It is damaged. Put back a backup, or move it away with its -wal and -shm files: \
                           the spider then starts afresh, and sends its items again";
    let Some(cause) = error.downcast_ref::<rusqlite::Error>() else { return error };
    let advice = match (cause, cause.sqlite_error_code()) {
        (InvalidColumnType(..) | FromSqlConversionFailure(..), _) => DAMAGED,
        (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => DAMAGED,
        (_, Some(ErrorCode::DiskFull)) => "Make room on its disk, and it goes on with nothing lost",
        (_, Some(ErrorCode::SystemIoFailure)) => "See to its disk's free space and health, and to `ulimit -f`",
        (_, Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)) => {
            "This user must be able to write it and its folder, on a disk that has room"
        }
        _ => return error,
    };
    anyhow!("{cause}. {advice}")
}

/// How many items the store has had, noted beside it.
///
/// To SQLite a database that is empty, or whose WAL is missing or stale, is sound. It has only gone back in time, and
/// would send items a second time. A power cut may do that too and must not stop the host, so a note holds only until
/// the machine restarts.
pub struct Tally {
    path: PathBuf,
    boot: String,
}

impl Tally {
    /// Also returns what was noted. It is read before the database, which so can't seem to be behind a running host.
    pub fn beside(database: &Path) -> (Self, i64) {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let tally = Self { path: database.with_extension("db-tally"), boot };
        if !database.exists() {
            let _ = fs::remove_file(&tally.path);
        }
        let note = fs::read_to_string(&tally.path).ok().filter(|_| !tally.boot.is_empty());
        let noted = note.and_then(|note| note.strip_prefix(&tally.boot)?.trim().parse().ok());
        (tally, noted.unwrap_or(0))
    }

    /// In place, which needs no room on a full disk. A note that fails only leaves the check less strict.
    pub fn note(&self, items: i64) {
        let file = File::options().create(true).write(true).truncate(false).open(&self.path);
        let _ = file.and_then(|mut file| file.write_all(format!("{}{items:20}\n", self.boot).as_bytes()));
    }

    pub fn check(&self, noted: i64, items: i64) -> Result<()> {
        ensure!(
            items >= noted,
            "it has had {}, and now knows of {}: it was emptied or replaced, or its -wal file is missing or stale. \
             Put back the right files, or delete {} to go on from here and send items again",
            counted(noted, "item"),
            counted(items, "item"),
            self.path.display()
        );
        Ok(())
    }
}
