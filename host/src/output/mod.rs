//! Where items go. An output takes batches from the outbox, and says how far it got.

mod csv;
mod file;
mod layout;
mod stream;

use anyhow::{Result, bail};

use self::file::FileOutput;
use self::layout::Layout;
use self::stream::StreamOutput;
use crate::config::{self, Destination, Format, Usage};
use crate::schema::ItemType;
use crate::store::Item;

/// Its methods run on threads that may block, and from which `Handle::block_on` works.
pub trait Output: Send + Sync {
    /// Whether it is a server. One that is down at the start or at the end may well be back in a moment.
    fn is_remote(&self) -> bool {
        false
    }

    /// Finds what would stop the first write, without changing anything. Only `silkpen check` asks a remote one.
    fn check(&self) -> Result<()>;

    /// Writes a batch, or its beginning, and gives up within about 15 seconds if it gets nowhere. An error means that
    /// the batch is to come again. `mark` is what the last acknowledged write returned. After a crash the same items
    /// come again with the same mark, perhaps with more behind them.
    fn write(&self, items: &[Item], mark: Option<&str>) -> Result<Written>;

    /// Clears away what a crash left torn behind `mark`, when another host has delivered that batch.
    fn abandon(&self, _mark: &str) -> Result<()> {
        Ok(())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Written {
    /// How many of the batch's first items have arrived, or are rejected.
    pub items: usize,
    pub mark: Option<String>,
    /// The indices of the items that it can never take, each with the reason.
    pub rejected: Vec<(usize, String)>,
}

/// The error of an output whose reader has had enough, as `head` does. It is no failure.
#[derive(Debug, thiserror::Error)]
#[error("its reader has closed it")]
pub struct Closed;

/// A CSV file holds one type, so it takes a part of another only by name.
pub fn takes(config: &config::Output, item: &ItemType) -> bool {
    let (Destination::File { format, .. } | Destination::Stdout { format }) = config.destination;
    config.takes(&item.name) && !(item.part && config.items.is_none() && format == Format::Csv)
}

/// Makes an output for those of a spider's item types that it takes. Nothing is touched yet.
pub fn open(config: &config::Output, declared: &[ItemType]) -> Result<Box<dyn Output>> {
    let names = |types: &[&ItemType]| types.iter().map(|item| item.name.as_str()).collect::<Vec<_>>().join(", ");
    if let Some(unknown) = config.items.iter().flatten().find(|name| declared.iter().all(|item| item.name != **name)) {
        let known = names(&declared.iter().collect::<Vec<_>>());
        bail!(Usage(format!(
            "output {} takes the item type `{unknown}`, but the spider declares: {known}",
            config.name
        )));
    }
    let types: Vec<_> = declared.iter().filter(|item| takes(config, item)).collect();
    let (Destination::File { format, .. } | Destination::Stdout { format }) = config.destination;
    let layout = match (format, types.as_slice()) {
        (Format::JsonLines, _) => Layout::JsonLines,
        (Format::Csv, [item]) => Layout::Csv(item.fields.iter().map(|field| field.name.clone()).collect()),
        (Format::Csv, []) => {
            bail!(Usage(format!("output {} is CSV, but the spider declares no item for it", config.name)))
        }
        (Format::Csv, [first, ..]) => bail!(Usage(format!(
            "output {} is CSV, which holds one item type, but it would get {}. Choose one with `items = [\"{}\"]`",
            config.name,
            names(&types),
            first.name
        ))),
    };
    Ok(match &config.destination {
        Destination::Stdout { .. } => Box::new(StreamOutput::stdout(layout)),
        Destination::File { path, .. } if path.metadata().is_ok_and(|meta| !meta.is_file() && !meta.is_dir()) => {
            Box::new(StreamOutput::device(path.clone(), layout))
        }
        Destination::File { path, .. } => Box::new(FileOutput::new(path.clone(), layout)),
    })
}
