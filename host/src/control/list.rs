//! A list of messages, one a line, as people and their programs save it.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::engine::MAX_MESSAGE;

/// With room for a line's ending.
const MAX_LINE: usize = MAX_MESSAGE + 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    /// A comma may be part of a URL.
    Plain,
    /// A comma outside quotes ends a cell.
    Csv,
}

pub struct List<R> {
    rows: Rows,
    reader: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    line: Vec<u8>,
    pub number: u64,
}

impl<R: Read> List<R> {
    pub fn new(input: R, rows: Rows) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        Self { rows, reader: BufReader::with_capacity(1 << 16, text), line: Vec::new(), number: 0 }
    }

    /// The messages of the next line, until the end. A lone CR parts messages too.
    pub fn next_line(&mut self) -> io::Result<Option<Vec<Cow<'_, [u8]>>>> {
        self.line.clear();
        self.number += 1;
        Ok(match (&mut self.reader).take(MAX_LINE as u64).read_until(b'\n', &mut self.line)? {
            0 => None,
            MAX_LINE if !self.line.ends_with(b"\n") => {
                self.reader.skip_until(b'\n')?;
                Some(vec![Cow::Borrowed(&self.line)])
            }
            _ => Some(self.line.split(|byte| *byte == b'\r').filter_map(|row| message(row, self.rows)).collect()),
        })
    }

    /// Whether the next line may have to wait for its writer.
    pub fn is_drained(&self) -> bool {
        !self.reader.buffer().contains(&b'\n')
    }
}

/// `None` for a comment or a blank row.
fn message(row: &[u8], rows: Rows) -> Option<Cow<'_, [u8]>> {
    let Ok(text) = str::from_utf8(row) else {
        return (!row.trim_ascii().starts_with(b"#")).then(|| row.trim_ascii().into());
    };
    let mut text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if text.starts_with('#') || text.trim_matches([',', ';', '"', '\t', ' ']).is_empty() {
        return None;
    }
    if !text.contains('{') {
        text = [" #", "\t#"].iter().fold(text, |text, mark| text.split(mark).next().unwrap_or(text)).trim_end();
    }
    let cell = text.trim_end_matches([',', ';']);
    if rows == Rows::Csv && !text.starts_with('{') {
        let row =
            csv::ReaderBuilder::new().has_headers(false).from_reader(cell.as_bytes()).into_records().next()?.ok()?;
        // With a tab between them, several cells are refused as more than a URL.
        let cells: Vec<_> = row.iter().map(str::trim).filter(|cell| !cell.is_empty()).collect();
        return Some(cells.join("\t").into_bytes().into());
    }
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    Some(match quotes.iter().find_map(|(open, close)| cell.strip_prefix(*open)?.strip_suffix(*close)) {
        // A spreadsheet doubles the quotes inside a cell.
        Some(inner) if cell.starts_with('"') => inner.replace("\"\"", "\"").into_bytes().into(),
        inner => inner.unwrap_or(text).as_bytes().into(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(bytes: &[u8]) -> Vec<String> {
        read_as(bytes, Rows::Plain)
    }

    fn read_as(bytes: &[u8], rows: Rows) -> Vec<String> {
        let (mut list, mut all) = (List::new(bytes, rows), Vec::new());
        while let Some(messages) = list.next_line().unwrap() {
            all.extend(messages.iter().map(|message| String::from_utf8_lossy(message).into_owned()));
        }
        all
    }

    #[test]
    fn a_spreadsheets_cell_of_json_is_unquoted() {
        assert_eq!(read(br##""{""url"": ""a #b""}""##), [r#"{"url": "a #b"}"#]);
    }

    #[test]
    fn a_csv_files_other_cells_never_become_part_of_the_url() {
        let rows = read_as(b"http://a/1,\n,\"http://a/2,3\",,\nhttp://a/4,note", Rows::Csv);
        assert_eq!(rows, ["http://a/1", "http://a/2,3", "http://a/4\tnote"]);
    }

    #[test]
    fn a_line_without_end_is_cut_off_and_the_next_one_is_read() {
        let lines = read(format!("{}\nnext", "x".repeat(3 * MAX_MESSAGE)).as_bytes());
        assert_eq!(lines.iter().map(String::len).collect::<Vec<_>>(), [MAX_LINE, 4]);
    }

    proptest! {
        #![proptest_config(crate::seeded::seeded())]

        #[test]
        fn a_list_reads_the_same_however_it_was_saved(
            rows in prop::collection::vec(("http://a/[a-z中,;#?]{0,5}", 0..5usize, "(|# 注|,,|  )"), 0..5),
            ending in "\n|\r\n|\r",
            encoding in 0..3,
        ) {
            let around = [("", ""), ("\"", "\""), ("'", "',"), ("\u{a0} ", "\t"), ("", "  # why")];
            let text: String =
                rows.iter().map(|(url, at, gap)| [around[*at].0, url, around[*at].1, &ending, gap, &ending].concat()).collect();
            let bytes = match encoding {
                0 => text.into_bytes(),
                1 => format!("\u{feff}{text}").into_bytes(),
                _ => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            };
            prop_assert_eq!(read(&bytes), rows.into_iter().map(|row| row.0).collect::<Vec<_>>());
        }
    }
}
