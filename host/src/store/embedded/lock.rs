//! Keeps a second host off an embedded store. The kernel drops the lock when its holder dies.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};

const FILE: &str = "host.lock";

pub struct HostLock {
    _file: File,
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
                Ok(()) => return Ok(Self { _file: file }),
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

    pub fn is_held(folder: &Path) -> bool {
        File::open(folder.join(FILE)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
