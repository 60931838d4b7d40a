//! Items as the lines of a file.

use std::io::Read;

use anyhow::Result;

use super::csv::{self, Codes};
use crate::store::Item;

#[derive(Debug, Clone)]
pub enum Layout {
    JsonLines,
    /// With these columns.
    Csv(Vec<String>, Codes),
}

#[derive(Default)]
pub struct Rendered {
    /// Where each item ends. A rejected one takes no room.
    pub ends: Vec<usize>,
    pub rejected: Vec<(usize, String)>,
}

impl Layout {
    /// The layout in which to go on with a file that has this content.
    pub fn continuing(&self, content: impl Read) -> Result<Self> {
        match self {
            Self::JsonLines => Ok(Self::JsonLines),
            Self::Csv(columns, codes) => Ok(Self::Csv(csv::columns_to_append(content, columns)?, *codes)),
        }
    }

    pub fn header(&self, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::JsonLines => Ok(()),
            Self::Csv(columns, _) => csv::header(columns, out),
        }
    }

    pub fn render(&self, items: &[Item], out: &mut Vec<u8>) -> Result<Rendered> {
        let line = |item: &Item| {
            out.extend_from_slice(item.json.as_bytes());
            out.push(b'\n');
            out.len()
        };
        match self {
            Self::JsonLines => Ok(Rendered { ends: items.iter().map(line).collect(), rejected: Vec::new() }),
            Self::Csv(columns, codes) => csv::rows(columns, *codes, items, out),
        }
    }
}
