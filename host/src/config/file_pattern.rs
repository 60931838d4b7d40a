//! `{run}` and `{date}` in the path of an output.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use regex::Regex;

use super::values::Parsed;

const RUN: &str = "{run}";
const DATE: &str = "{date}";

#[derive(Debug, Clone)]
pub struct FilePattern(PathBuf);

impl FilePattern {
    /// `None` for the path of one file.
    pub fn new(path: &Path) -> Option<Self> {
        varies(path).then(|| Self(path.into()))
    }

    pub fn path(&self, run: u64, date: Date) -> PathBuf {
        let fill = |text: &str| text.replace(RUN, &run.to_string()).replace(DATE, &date.to_string());
        self.0.iter().map(|part| part.to_str().map_or(part.into(), |text| OsString::from(fill(text)))).collect()
    }

    /// The deepest folder that all its files are in.
    pub fn folder(&self) -> &Path {
        self.0.ancestors().find(|folder| !varies(folder)).unwrap_or(Path::new(""))
    }

    /// Matches each path that it can stand for.
    pub(super) fn matcher(&self) -> Regex {
        let pattern = regex::escape(&self.0.to_string_lossy())
            .replace(&regex::escape(RUN), "[1-9][0-9]*")
            .replace(&regex::escape(DATE), "[0-9]{4}-[0-9]{2}-[0-9]{2}");
        Regex::new(&format!("^{pattern}$")).expect("all of it is escaped")
    }
}

fn varies(path: &Path) -> bool {
    let text = path.to_string_lossy();
    text.contains(RUN) || text.contains(DATE)
}

pub fn check(file: &str) -> Parsed<()> {
    if file.replace(RUN, "0").replace(DATE, "0").contains(['{', '}']) {
        return Err(format!("has an unknown placeholder; a path can hold {RUN} and {DATE}, and no other braces"));
    }
    Ok(())
}
