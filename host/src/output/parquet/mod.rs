//! A folder of Parquet files that gets each item exactly once.
//!
//! A Parquet file can't be appended to, so the newest part is written anew with each batch, aside, and then renamed.
//! The mark is that part's name. A part is named for its first item and notes its last, so a batch that comes again
//! after a crash finds how much of it has arrived.

mod column;
mod shape;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;

use self::column::Column;
use self::shape::Levels;
use super::{Output, Written};
use crate::schema::{Field, ItemType};
use crate::store::Item;

/// A part is full at either size. They bound what one batch costs in time and memory.
const FULL_ROWS: i64 = 100_000;
const FULL_UNCOMPRESSED_BYTES: i64 = 16 << 20;
const LAST_ITEM: &str = "silkpen.last_item";

#[derive(Clone)]
pub struct Table {
    fields: Vec<Field>,
    schema: TypePtr,
}

impl Table {
    pub fn new(item: &ItemType) -> Result<Self> {
        Ok(Self { fields: item.fields.clone(), schema: shape::schema(&item.fields)? })
    }

    fn empty_columns(&self) -> Vec<Column> {
        (0..shape::width(&self.fields)).map(|_| Column::default()).collect()
    }

    /// The columns of the items that fit, and why each other one doesn't.
    fn columns(&self, items: &[Item]) -> (Vec<Column>, Vec<(usize, String)>) {
        let (mut columns, mut row, mut rejected) = (self.empty_columns(), self.empty_columns(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            match shape::add_record(&self.fields, &item.json, Levels::default(), &mut row) {
                Ok(()) => columns.iter_mut().zip(&mut row).for_each(|(column, value)| column.append(value)),
                Err(error) => {
                    rejected.push((index, format!("{error:#}")));
                    row.fill_with(Column::default);
                }
            }
        }
        (columns, rejected)
    }
}

pub struct ParquetOutput {
    pub folder: PathBuf,
    pub table: Table,
}

struct Part {
    name: String,
    reader: SerializedFileReader<File>,
}

impl Part {
    fn last_item(&self) -> Option<&str> {
        let notes = self.reader.metadata().file_metadata().key_value_metadata()?;
        notes.iter().find(|note| note.key == LAST_ITEM)?.value.as_deref()
    }

    fn can_grow(&self, table: &Table) -> bool {
        let metadata = self.reader.metadata();
        matches!(metadata.row_groups(), [rows] if rows.num_rows() < FULL_ROWS && rows.total_byte_size() < FULL_UNCOMPRESSED_BYTES)
            && metadata.file_metadata().schema() == &*table.schema
    }
}

fn name_from(first: &Item) -> String {
    format!("part-{}.parquet", first.label.id)
}

impl ParquetOutput {
    fn part(&self, name: &str) -> Result<Option<Part>> {
        let file = match File::open(self.folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let reader = SerializedFileReader::new(file).with_context(|| format!("{name} is damaged; move it away"))?;
        Ok(Some(Part { name: name.into(), reader }))
    }

    /// Writes the rows of `old`, and then `columns`.
    fn save(&self, name: &str, old: Option<&Part>, columns: Vec<Column>, last: &Item) -> Result<()> {
        // Readers of a folder pass over names that start with a dot.
        let aside = self.folder.join(format!(".{name}.tmp"));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(vec![KeyValue::new(LAST_ITEM.into(), last.label.id.clone())]));
        let mut writer =
            SerializedFileWriter::new(File::create(&aside)?, self.table.schema.clone(), Arc::new(properties.build()))?;
        let old = old.map(|part| part.reader.get_row_group(0)).transpose()?;
        let mut rows = writer.next_row_group()?;
        for (index, new) in columns.into_iter().enumerate() {
            let mut writer = rows.next_column()?.context("the schema has too few columns")?;
            if let Some(old) = &old {
                let mut column = Column::default();
                column.read(old.get_column_reader(index)?, old.metadata().num_rows().try_into()?)?;
                column.write(writer.untyped())?;
            }
            new.write(writer.untyped())?;
            writer.close()?;
        }
        rows.close()?;
        // The outbox lets go of these items next, so even a power cut must not take them.
        writer.into_inner()?.sync_all()?;
        fs::rename(aside, self.folder.join(name))?;
        #[cfg(unix)]
        File::open(&self.folder)?.sync_all()?;
        Ok(())
    }
}

impl Output for ParquetOutput {
    fn check(&self) -> Result<()> {
        ensure!(
            !self.folder.is_file(),
            "it is a file, and Parquet is written as a folder of parts. Move the file away"
        );
        Ok(())
    }

    fn linger(&self) -> Duration {
        Duration::from_secs(10)
    }

    fn write(&self, items: &[Item], mark: Option<&str>) -> Result<Written> {
        super::create_folder(&self.folder)?;
        let (columns, mut rejected) = self.table.columns(items);
        let is_taken = |(index, _): &(usize, &Item)| rejected.binary_search_by_key(index, |(at, _)| *at).is_err();
        let taken: Vec<_> = items.iter().enumerate().filter(is_taken).collect();
        let (Some((_, first)), Some((_, last))) = (taken.first(), taken.last()) else {
            return Ok(Written { items: items.len(), mark: mark.map(Into::into), rejected });
        };

        let newest = match (self.part(&name_from(first))?, mark.filter(|mark| mark.starts_with("part-"))) {
            (None, Some(mark)) => self.part(mark)?,
            (begun_before_a_crash, _) => begun_before_a_crash,
        };
        if let Some(part) = &newest
            && let Some(arrived) = part.last_item().and_then(|id| items.iter().position(|item| item.label.id == id))
        {
            rejected.retain(|(index, _)| *index < arrived);
            return Ok(Written { items: arrived + 1, mark: Some(part.name.clone()), rejected });
        }
        let old = newest.filter(|part| part.can_grow(&self.table));
        let name = old.as_ref().map_or_else(|| name_from(first), |part| part.name.clone());
        self.save(&name, old.as_ref(), columns, last)?;
        Ok(Written { items: items.len(), mark: Some(name), rejected })
    }
}
