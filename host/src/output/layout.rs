//! Items as the lines of a file.

use std::io::Read;

use anyhow::Result;

use super::csv;
use crate::store::Item;

#[derive(Debug, Clone)]
pub enum Layout {
    JsonLines,
    /// With these columns.
    Csv(Vec<String>),
}

impl Layout {
    /// The layout in which to go on with a file that has this content.
    pub fn continuing(&self, content: impl Read) -> Result<Self> {
        match self {
            Self::JsonLines => Ok(Self::JsonLines),
            Self::Csv(columns) => csv::columns_to_append(content, columns).map(Self::Csv),
        }
    }

    pub fn header(&self, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::JsonLines => Ok(()),
            Self::Csv(columns) => csv::header(columns, out),
        }
    }

    /// Appends the items, and returns where in `out` each one ends.
    pub fn render(&self, items: &[Item], out: &mut Vec<u8>) -> Result<Vec<usize>> {
        let line = |item: &Item| {
            out.extend_from_slice(item.json.as_bytes());
            out.push(b'\n');
            out.len()
        };
        match self {
            Self::JsonLines => Ok(items.iter().map(line).collect()),
            Self::Csv(columns) => csv::rows(columns, items, out),
        }
    }
}
