//! Keeps a second host off an embedded store. The kernel drops the lock when its holder dies.
//!
//! The lock's file tells the commands which spiders the host runs.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{BufReader, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

const FILE: &str = "host.lock";

pub struct HostLock {
    file: File,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Roll {
    /// The spiders that the host was told to run, or none for all.
    pub only: Vec<String>,
    /// Those that it can't run, and why.
    pub broken: BTreeMap<String, String>,
}

/// How a spider stands with the host of the embedded stores.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Hosting {
    Absent,
    Runs,
    Broken(String),
}

impl HostLock {
    pub fn take(folder: &Path) -> Result<Self> {
        let open = || {
            std::fs::create_dir_all(folder)?;
            File::options().create(true).append(true).open(folder.join(FILE))
        };
        let file = open().with_context(|| format!("the store's folder {} can't be written", folder.display()))?;
        // A host that was killed a moment ago, or a `status` that is looking, lets go within milliseconds.
        for _ in 0..100 {
            match file.try_lock() {
                Ok(()) => return Ok(Self { file }),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => {
                    return Err(error).with_context(|| format!("{} can't be locked", folder.display()));
                }
            }
        }
        bail!(
            "another Silkpen is running on the store in {}. Stop it first: one host runs all of a store's spiders",
            folder.display()
        )
    }

    /// If the disk can't take it, the commands take all spiders for running.
    pub fn post(&self, roll: &Roll) {
        let _ = self.file.set_len(0).map(|()| (&self.file).write_all(&serde_json::to_vec(roll).unwrap_or_default()));
    }

    pub fn hosting(folder: &Path, spider: &str) -> Hosting {
        let is_held = |file: &File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let Some(file) = File::open(folder.join(FILE)).ok().filter(is_held) else { return Hosting::Absent };
        let mut roll: Roll = serde_json::from_reader(BufReader::new(file)).unwrap_or_default();
        match roll.broken.remove(spider) {
            Some(why) => Hosting::Broken(why),
            None if roll.only.is_empty() || roll.only.iter().any(|name| name == spider) => Hosting::Runs,
            None => Hosting::Absent,
        }
    }
}
