//! Opens a spider's store, of whichever kind its config names.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Embedded, HostLock, Hosting, Patience, RedisStore, Store};
use crate::config::RedisHome;

#[derive(Debug, Clone)]
pub struct Home {
    /// The folder of the embedded stores. Without one, they are gone with the process.
    pub folder: Option<PathBuf>,
}

impl Home {
    /// This may block.
    pub fn open(&self, spider: &str, redis: Option<&RedisHome>, patience: Patience) -> Result<Arc<dyn Store>> {
        Ok(match (redis, &self.folder) {
            (Some(RedisHome { server, prefix }), _) => Arc::new(RedisStore::new(server, prefix, spider, patience)?),
            (None, Some(folder)) => Arc::new(Embedded::open(folder, spider)?),
            (None, None) => Arc::new(Embedded::temporary()?),
        })
    }

    /// Opens an embedded store only if the spider has one, so that looking leaves nothing behind.
    pub fn existing(&self, spider: &str, redis: Option<&RedisHome>) -> Result<Option<Arc<dyn Store>>> {
        let exists =
            redis.is_some() || self.folder.as_ref().is_some_and(|folder| Embedded::path(folder, spider).exists());
        exists.then(|| self.open(spider, redis, Patience::Fail)).transpose()
    }

    pub fn hosting(&self, spider: &str) -> Hosting {
        self.folder.as_deref().map_or(Hosting::Absent, |folder| HostLock::hosting(folder, spider))
    }
}
