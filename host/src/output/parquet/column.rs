//! The values of one Parquet column, in memory.

use anyhow::{Result, bail};
use parquet::basic::Type as Physical;
use parquet::column::reader::ColumnReader;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, FixedLenByteArray};

/// A column uses only the list of its own physical type.
#[derive(Default)]
pub struct Column {
    pub booleans: Vec<bool>,
    pub int32s: Vec<i32>,
    pub int64s: Vec<i64>,
    pub doubles: Vec<f64>,
    pub texts: Vec<ByteArray>,
    pub decimals: Vec<FixedLenByteArray>,
    /// For each value or null, how many of the optional and repeated steps on the way to it are there.
    pub definitions: Vec<i16>,
    /// For each value or null, the depth of the list that it continues.
    pub repetitions: Vec<i16>,
}

impl Column {
    pub fn read(&mut self, reader: ColumnReader, rows: usize) -> Result<()> {
        let (definitions, repetitions) = (Some(&mut self.definitions), Some(&mut self.repetitions));
        match reader {
            ColumnReader::BoolColumnReader(mut r) => r.read_records(rows, definitions, repetitions, &mut self.booleans),
            ColumnReader::Int32ColumnReader(mut r) => r.read_records(rows, definitions, repetitions, &mut self.int32s),
            ColumnReader::Int64ColumnReader(mut r) => r.read_records(rows, definitions, repetitions, &mut self.int64s),
            ColumnReader::DoubleColumnReader(mut r) => {
                r.read_records(rows, definitions, repetitions, &mut self.doubles)
            }
            ColumnReader::ByteArrayColumnReader(mut r) => {
                r.read_records(rows, definitions, repetitions, &mut self.texts)
            }
            ColumnReader::FixedLenByteArrayColumnReader(mut r) => {
                r.read_records(rows, definitions, repetitions, &mut self.decimals)
            }
            _ => bail!("no field is stored as {} or {}", Physical::INT96, Physical::FLOAT),
        }?;
        // A column outside all lists is stored without them.
        self.repetitions.resize(self.definitions.len(), 0);
        Ok(())
    }

    pub fn write(&self, writer: &mut ColumnWriter<'_>) -> Result<()> {
        let (definitions, repetitions) = (Some(&*self.definitions), Some(&*self.repetitions));
        match writer {
            ColumnWriter::BoolColumnWriter(w) => w.write_batch(&self.booleans, definitions, repetitions),
            ColumnWriter::Int32ColumnWriter(w) => w.write_batch(&self.int32s, definitions, repetitions),
            ColumnWriter::Int64ColumnWriter(w) => w.write_batch(&self.int64s, definitions, repetitions),
            ColumnWriter::DoubleColumnWriter(w) => w.write_batch(&self.doubles, definitions, repetitions),
            ColumnWriter::ByteArrayColumnWriter(w) => w.write_batch(&self.texts, definitions, repetitions),
            ColumnWriter::FixedLenByteArrayColumnWriter(w) => w.write_batch(&self.decimals, definitions, repetitions),
            _ => bail!("no field is stored as {} or {}", Physical::INT96, Physical::FLOAT),
        }?;
        Ok(())
    }

    /// Moves all of `other` to its end.
    pub fn append(&mut self, other: &mut Self) {
        self.booleans.append(&mut other.booleans);
        self.int32s.append(&mut other.int32s);
        self.int64s.append(&mut other.int64s);
        self.doubles.append(&mut other.doubles);
        self.texts.append(&mut other.texts);
        self.decimals.append(&mut other.decimals);
        self.definitions.append(&mut other.definitions);
        self.repetitions.append(&mut other.repetitions);
    }
}
