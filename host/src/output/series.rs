//! A file for each run or day.
//!
//! The mark is the run and the date that name a file, and then that file's own mark. A write goes to one file only,
//! so whatever a crash leaves torn is in the file that the mark names, or in the one that the next item belongs in.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::{Output, Written};
use crate::config::FilePattern;
use crate::store::Item;

pub struct Series<F> {
    pub pattern: FilePattern,
    /// Makes the output for one file.
    pub open: F,
}

fn local_date(moment: Timestamp) -> Date {
    moment.to_zoned_datetime(TimeZone::system()).date()
}

impl<F> Series<F> {
    fn read<'a>(&self, mark: &'a str) -> Option<(PathBuf, &'a str)> {
        let (run, rest) = mark.split_once(' ')?;
        let (date, own) = rest.split_once(' ')?;
        Some((self.pattern.path(run.parse().ok()?, date.parse().ok()?), own))
    }
}

impl<F: Fn(PathBuf) -> Box<dyn Output> + Send + Sync> Output for Series<F> {
    /// Looks at today's file. No run has the number 0, so a path with `{run}` has only its folders looked at.
    fn check(&self) -> Result<()> {
        (self.open)(self.pattern.path(0, local_date(Timestamp::now()))).check()
    }

    fn linger(&self) -> Duration {
        (self.open)(PathBuf::new()).linger()
    }

    fn abandon(&self, mark: &str) -> Result<()> {
        self.read(mark).map_or(Ok(()), |(path, own)| (self.open)(path).abandon(own))
    }

    fn write(&self, items: &[Item], mark: Option<&str>) -> Result<Written> {
        let Some(Item { label, .. }) = items.first() else {
            super::create_folder(self.pattern.folder())?;
            return Ok(Written { mark: mark.map(Into::into), ..Written::default() });
        };
        let date = local_date(label.run_started);
        let path = self.pattern.path(label.run, date);
        let own = mark.and_then(|mark| self.read(mark)).filter(|(marked, _)| *marked == path).map(|(_, own)| own);
        let of_this_run = |item: &&Item| (item.label.run, item.label.run_started) == (label.run, label.run_started);
        let written = (self.open)(path).write(&items[..items.iter().take_while(of_this_run).count()], own)?;
        Ok(Written { mark: written.mark.map(|own| format!("{} {date} {own}", label.run)), ..written })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::file::FileOutput;
    use crate::output::layout::Layout;
    use crate::store::Label;

    #[test]
    fn each_item_is_in_its_runs_file_once_whichever_acknowledgements_are_lost() {
        let item = |(number, run)| Item {
            json: format!("{number}"),
            label: Label { run, ..Label::default() },
            ..Item::default()
        };
        let all: Vec<_> = [1, 1, 2, 2, 1, 3].into_iter().enumerate().map(item).collect();
        for lost in 0..1u64 << 8 {
            let folder = tempfile::tempdir().unwrap();
            let pattern = FilePattern::new(&folder.path().join("{run}.jsonl")).unwrap();
            let series = Series { pattern, open: |path| Box::new(FileOutput::new(path, Layout::JsonLines)) as _ };
            let (mut items, mut mark, mut lost) = (&all[..], None, lost);
            while !items.is_empty() {
                let written = Output::write(&series, items, mark.as_deref()).unwrap();
                if lost & 1 == 0 {
                    (items, mark) = (&items[written.items..], written.mark);
                }
                lost >>= 1;
            }
            let read = |run| std::fs::read_to_string(folder.path().join(format!("{run}.jsonl"))).unwrap();
            assert_eq!([1, 2, 3].map(read), ["0\n1\n4\n", "2\n3\n", "5\n"]);
        }
    }
}
