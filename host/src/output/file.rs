//! A file that gets each item exactly once.
//!
//! The cursor's mark is the file's length after the last acknowledged batch. A crash can leave a part of the next
//! batch behind the mark. That batch then comes again and renders to the same bytes, so the write goes on where
//! the file stops. Any other bytes behind the mark are someone else's, and are kept.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::layout::{Layout, Rendered};
use super::{Output, Written, csv};
use crate::store::Item;

/// Without it Excel reads a CSV file in the system's legacy charset.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct FileOutput {
    path: PathBuf,
    layout: Layout,
}

impl FileOutput {
    pub fn new(path: PathBuf, layout: Layout) -> Self {
        Self { path, layout }
    }

    /// The bytes that belong behind `mark`, and where in them each item ends.
    fn continuation(&self, file: &File, mark: u64, items: &[Item]) -> Result<(Vec<u8>, Rendered)> {
        let mut bytes = Vec::new();
        let layout = if mark == 0 {
            if matches!(self.layout, Layout::Csv(..)) {
                bytes.extend_from_slice(BYTE_ORDER_MARK);
            }
            self.layout.header(&mut bytes)?;
            self.layout.clone()
        } else {
            if !items.is_empty() {
                bytes.extend_from_slice(self.line_closer(file, mark)?);
            }
            self.layout.continuing(rewound(file)?)?
        };
        let rendered = layout.render(items, &mut bytes)?;
        Ok((bytes, rendered))
    }

    /// What ends the last line before `mark`, if someone has cut it short. Our own lines need nothing.
    fn line_closer(&self, file: &File, mark: u64) -> Result<&'static [u8]> {
        let end = read_at(file, mark.saturating_sub(2), mark.min(2) as usize)?;
        let is_foreign_csv = matches!(self.layout, Layout::Csv(..)) && end != b"\r\n";
        Ok(match end.last() {
            _ if is_foreign_csv && csv::ends_in_quotes(rewound(file)?.take(mark))? => b"\"\r\n",
            Some(b'\n') => b"",
            _ => b"\n",
        })
    }
}

impl Output for FileOutput {
    fn check(&self) -> Result<()> {
        let file = match File::options().read(true).append(true).open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        let (opening, _) = self.continuation(&file, 0, &[])?;
        if !opening.starts_with(&read_at(&file, 0, opening.len() + 1)?) {
            self.continuation(&file, file.metadata()?.len(), &[])?;
        }
        Ok(())
    }

    fn abandon(&self, mark: &str) -> Result<()> {
        let Ok(mark) = mark.parse() else { return Ok(()) };
        let file = match File::options().read(true).write(true).open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        file.lock()?;
        let line_end: &[u8] = if matches!(self.layout, Layout::Csv(..)) { b"\r\n" } else { b"\n" };
        let tail = read_at(&file, mark, usize::MAX)?;
        let whole = memchr::memmem::rfind(&tail, line_end).map_or(0, |at| at + line_end.len());
        if whole < tail.len() {
            file.set_len(mark + whole as u64)?;
        }
        Ok(())
    }

    fn write(&self, items: &[Item], mark: Option<&str>) -> Result<Written> {
        // An output that keeps its name may have had another kind of destination, with another kind of mark.
        let mark: Option<u64> = mark.and_then(|mark| mark.parse().ok());
        let written = |items, length: u64| Written { items, mark: Some(length.to_string()), rejected: Vec::new() };
        // Opened for each batch, so that a file which is moved away is begun anew.
        if let Some(folder) = self.path.parent() {
            super::create_folder(folder)?;
        }
        let mut file = File::options().create(true).read(true).append(true).open(&self.path)?;
        file.lock()?;
        let length = file.metadata()?.len();
        // The store must know where a write begins before it does.
        let Some(mark) = mark.filter(|mark| *mark <= length) else {
            return Ok(written(0, length));
        };

        let (bytes, Rendered { ends, mut rejected }) = self.continuation(&file, mark, items)?;
        let tail = read_at(&file, mark, bytes.len() + 1)?;
        let common = tail.iter().zip(&bytes).take_while(|(theirs, ours)| theirs == ours).count();
        let written = if common == tail.len() {
            // Whoever makes room on a full disk may move the file away, and must not find half a batch in it.
            file.write_all(&bytes[common..]).inspect_err(|_| drop(file.set_len(length)))?;
            written(items.len(), mark + bytes.len() as u64)
        } else {
            written(ends.partition_point(|end| *end <= common), length)
        };
        // The outbox lets go of these items next, so even a power cut must not take them.
        if written.items > 0 {
            file.sync_data()?;
        }
        rejected.retain(|(index, _)| *index < written.items);
        Ok(Written { rejected, ..written })
    }
}

fn rewound(mut file: &File) -> Result<&File> {
    file.rewind()?;
    Ok(file)
}

fn read_at(mut file: &File, offset: u64, most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(most as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::output::csv::Codes;

    fn items(titles: &[&str]) -> Vec<Item> {
        titles
            .iter()
            .map(|title| Item {
                kind: "Page".into(),
                json: serde_json::json!({ "title": title }).to_string(),
                ..Item::default()
            })
            .collect()
    }

    fn deliver(output: &FileOutput, mut items: &[Item], mark: Option<u64>) -> Option<u64> {
        let mut mark = mark.map(|mark| mark.to_string());
        while !items.is_empty() {
            let written = output.write(items, mark.as_deref()).unwrap();
            (items, mark) = (&items[written.items..], written.mark);
        }
        mark.map(|mark| mark.parse().unwrap())
    }

    #[test]
    fn a_batch_that_was_torn_at_any_byte_is_completed() {
        let folder = tempfile::tempdir().unwrap();
        let all = items(&["中文", "two\nlines", "中文"]);
        for layout in [Layout::JsonLines, Layout::Csv(vec!["title".into()], Codes::Plain)] {
            let output = FileOutput::new(folder.path().join("out"), layout);
            fs::write(&output.path, "").unwrap();
            deliver(&output, &all, None);
            let whole = fs::read(&output.path).unwrap();
            for torn in 0..=whole.len() {
                fs::write(&output.path, &whole[..torn]).unwrap();
                output.check().unwrap();
                assert_eq!(deliver(&output, &all, Some(0)), Some(whole.len() as u64));
                assert_eq!(fs::read(&output.path).unwrap(), whole);
            }
        }
    }

    #[test]
    fn what_someone_else_appended_is_kept_and_ours_is_not_repeated() {
        let folder = tempfile::tempdir().unwrap();
        let output = FileOutput::new(folder.path().join("out"), Layout::JsonLines);
        fs::write(&output.path, "{\"title\":\"a\"}\na note").unwrap();
        deliver(&output, &items(&["a", "b"]), Some(0));
        assert_eq!(fs::read_to_string(&output.path).unwrap(), "{\"title\":\"a\"}\na note\n{\"title\":\"b\"}\n");
    }

    #[test]
    fn a_csv_file_that_was_cut_or_lengthened_anywhere_gets_whole_rows() {
        let folder = tempfile::tempdir().unwrap();
        let output = FileOutput::new(folder.path().join("out"), Layout::Csv(vec!["title".into()], Codes::Plain));
        let mark = deliver(&output, &items(&["中文", "two\nlines, \"quoted\""]), None);
        let whole = fs::read(&output.path).unwrap();
        let cuts = ("\u{feff}title".len()..whole.len()).map(|cut| whole[..cut].to_vec());
        let insertions = (1..40).map(|more| [&whole[..10], &vec![b'x'; more], &whole[10..]].concat());
        for edited in cuts.chain(insertions) {
            fs::write(&output.path, &edited).unwrap();
            deliver(&output, &items(&["a,b", "c"]), mark);
            let content = fs::read(&output.path).unwrap();
            let rows = ::csv::Reader::from_reader(&content[..]).into_byte_records().map(|row| row.unwrap()[0].to_vec());
            assert!(content.starts_with(&edited), "{}", content.escape_ascii());
            assert!(rows.collect::<Vec<_>>().ends_with(&["a,b".into(), "c".into()]), "{}", content.escape_ascii());
        }
    }

    #[test]
    fn a_torn_line_whose_batch_another_host_delivered_is_cut() {
        let folder = tempfile::tempdir().unwrap();
        let output = FileOutput::new(folder.path().join("out"), Layout::JsonLines);
        fs::write(&output.path, "old\nwhole\n{\"tit").unwrap();
        output.abandon("4").unwrap();
        deliver(&output, &items(&["b"]), Some(4));
        assert_eq!(fs::read_to_string(&output.path).unwrap(), "old\nwhole\n{\"title\":\"b\"}\n");
    }

    #[test]
    fn a_csv_file_that_was_moved_away_is_begun_anew_with_its_header() {
        let folder = tempfile::tempdir().unwrap();
        let output = FileOutput::new(folder.path().join("out"), Layout::Csv(vec!["title".into()], Codes::Plain));
        let mark = deliver(&output, &items(&["a"]), None);
        fs::remove_file(&output.path).unwrap();
        deliver(&output, &items(&["b"]), mark);
        assert_eq!(fs::read_to_string(&output.path).unwrap(), "\u{feff}title\r\nb\r\n");
    }
}
