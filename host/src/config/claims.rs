//! Finds outputs that would write one file, however its path is spelt.

use std::collections::HashMap;
use std::fs;
use std::path::{self, Component, Path, PathBuf};

use jiff::civil::Date;
use regex::Regex;

use super::spider::Draft;
use super::{Destination, FilePattern};

/// As many as Linux follows before it calls them a loop.
const MOST_LINKS: u32 = 40;

#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    /// Device and inode, which hard links share.
    #[cfg(unix)]
    Existing(u64, u64),
    Path(PathBuf),
}

pub fn identity(path: &Path) -> Identity {
    let real = real(path);
    #[cfg(unix)]
    if let Ok(file) = fs::metadata(&real) {
        use std::os::unix::fs::MetadataExt;
        return Identity::Existing(file.dev(), file.ino());
    }
    Identity::Path(real)
}

fn real(path: &Path) -> PathBuf {
    resolve(&path::absolute(path).unwrap_or_else(|_| path.into()), &mut 0)
}

/// The identity that outputs share when they may write one file: that of the first pattern that can stand for `path`.
fn claim(path: &Path, patterns: &[(Regex, &Path)]) -> Identity {
    let example = FilePattern::new(path).map_or_else(|| path.into(), |pattern| pattern.path(1, Date::ZERO));
    let example = real(&example);
    let matching = patterns.iter().find(|(matcher, _)| matcher.is_match(&example.to_string_lossy()));
    identity(matching.map_or(path, |(_, pattern)| pattern))
}

/// `fs::canonicalize` for a path of which any part may not exist yet.
fn resolve(path: &Path, links: &mut u32) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
        } else if let Some(target) = fs::read_link(real.join(part)).ok().filter(|_| *links < MOST_LINKS) {
            *links += 1;
            real = resolve(&real.join(target), links);
        } else {
            real.push(part);
        }
    }
    real
}

/// Adds a problem for each output that shares its file with another.
pub fn refuse_shared_files(drafts: &mut [Draft]) {
    let outputs = drafts.iter().flat_map(|draft| &draft.config.outputs);
    let pattern = |path| Some((FilePattern::new(&real(path))?.matcher(), path));
    let mut patterns: Vec<_> = outputs
        .filter_map(
            |output| if let Destination::File { path, .. } = &output.destination { pattern(path) } else { None },
        )
        .collect();
    // Of `a{run}` and `a2{run}`, the shorter stands for both.
    patterns.sort_by_key(|(matcher, _)| matcher.as_str().len());
    let mut writers = HashMap::<_, Vec<_>>::new();
    for (index, draft) in drafts.iter().enumerate() {
        for (output, origin) in draft.config.outputs.iter().zip(&draft.output_origins) {
            if let Destination::File { path, .. } = &output.destination {
                let writer = format!("spider {}'s output {:?}", draft.config.name, output.name);
                writers.entry(claim(path, &patterns)).or_default().push((index, origin.clone(), writer));
            }
        }
    }
    for group in writers.values().filter(|group| group.len() > 1) {
        for (place, (index, origin, writer)) in group.iter().enumerate() {
            let (other_index, other_origin, other) = &group[usize::from(place == 0)];
            // Within one spider, the later output alone tells of it.
            if place > 0 || other_index != index {
                let problem = format!("{writer} and {other} ({other_origin}) write one file; give each its own");
                drafts[*index].report.add(origin, problem);
            }
        }
    }
}
