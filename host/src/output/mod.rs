//! Where items go. An output takes batches from the outbox, and says how far it got.

mod csv;
mod file;
mod kafka;
mod layout;
mod parquet;
mod series;
mod sql;
mod stream;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use self::csv::Codes;
use self::file::FileOutput;
use self::kafka::KafkaOutput;
use self::layout::Layout;
use self::parquet::{ParquetOutput, Table};
use self::series::Series;
use self::sql::SqlOutput;
use self::stream::StreamOutput;
use crate::config::{self, Destination, FilePattern, Format, Usage};
use crate::schema::ItemType;
use crate::store::Item;

/// Its methods run on threads that may block, and from which `Handle::block_on` works.
pub trait Output: Send + Sync {
    /// Whether it is a server. One that is down at the start or at the end may well be back in a moment.
    fn is_remote(&self) -> bool {
        false
    }

    /// How long items gather between two batches, each of which ends with a wait for a disk.
    fn linger(&self) -> Duration {
        Duration::from_millis(100)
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

/// A table holds one type, so it takes a part of another only by name.
pub fn takes(config: &config::Output, item: &ItemType) -> bool {
    let is_table = matches!(config.destination, Destination::Sql(_))
        || config.destination.format().is_some_and(|format| format != Format::JsonLines);
    config.takes(&item.name) && !(item.part && config.items.is_none() && is_table)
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
    let only_type = |format: &str| match types[..] {
        [item] => Ok(item),
        [] => Err(Usage(format!("output {} is {format}, but the spider declares no item for it", config.name))),
        [first, ..] => Err(Usage(format!(
            "output {} is {format}, which holds one item type, but it would get {}. Choose one with `items = [\"{}\"]`",
            config.name,
            names(&types),
            first.name
        ))),
    };
    let layout = |format: Format| {
        if format == Format::JsonLines {
            return Ok(Layout::JsonLines);
        }
        let codes = if format == Format::Excel { Codes::Guarded } else { Codes::Plain };
        only_type("CSV").map(|item| Layout::Csv(item.fields.iter().map(|field| field.name.clone()).collect(), codes))
    };
    Ok(match &config.destination {
        Destination::Kafka(kafka) => Box::new(KafkaOutput::new(&config.name, kafka, &types)?),
        Destination::Sql(table) => Box::new(SqlOutput::new(&config.name, table, only_type("a table")?)?),
        Destination::Stdout { format } => Box::new(StreamOutput::stdout(layout(*format)?)),
        Destination::File { path, format: Format::Parquet } => {
            let table = Table::new(only_type("Parquet")?)?;
            files(path.clone(), move |folder| Box::new(ParquetOutput { folder, table: table.clone() }))
        }
        Destination::File { path, format } if path.metadata().is_ok_and(|meta| !meta.is_file() && !meta.is_dir()) => {
            Box::new(StreamOutput::device(path.clone(), layout(*format)?))
        }
        Destination::File { path, format } => {
            let layout = layout(*format)?;
            files(path.clone(), move |path| Box::new(FileOutput::new(path, layout.clone())))
        }
    })
}

/// The output for one file, or for all that a path with placeholders stands for.
fn files(path: PathBuf, open: impl Fn(PathBuf) -> Box<dyn Output> + Send + Sync + 'static) -> Box<dyn Output> {
    match FilePattern::new(&path) {
        Some(pattern) => Box::new(Series { pattern, open }),
        None => open(path),
    }
}

/// The system's own words for a file in the way are only "File exists".
fn create_folder(folder: &std::path::Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("{} can't be made a folder", folder.display()))
}
