//! A spider's log files: one for each channel, buffered, and rotated by size between lines.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use foldhash::HashMap;

use crate::config::Log;

pub const BUILT_IN: [&str; 5] = ["info", "errors", "requests", "responses", "items"];

/// How many channels a spider may add. It bounds the spider's share of the disk.
const CUSTOM: usize = 32;

pub struct Channels {
    folder: PathBuf,
    max_size: usize,
    keep: usize,
    open: HashMap<String, Channel>,
    custom: usize,
}

#[derive(Default)]
struct Channel {
    lines: Vec<u8>,
    /// Whether the last write failed, so that the operator is told once and not for every line.
    failing: bool,
}

impl Channels {
    pub fn new(folder: PathBuf, config: &Log) -> Self {
        let open = BUILT_IN.iter().map(|name| (name.to_string(), Channel::default())).collect();
        Self { folder, max_size: config.max_size, keep: config.keep, open, custom: 0 }
    }

    /// Adds a whole line. Past the limit on channels, a new channel's lines go to `info`.
    pub fn append(&mut self, mut name: &str, line: &[u8]) {
        if !self.open.contains_key(name) {
            if self.custom < CUSTOM {
                self.custom += 1;
                self.open.insert(name.to_owned(), Channel::default());
            } else {
                name = "info";
            }
        }
        let Some(channel) = self.open.get_mut(name) else { return };
        channel.lines.extend_from_slice(line);
        // A file is rotated only between writes, so they have to be small beside its size.
        if name == "errors" || channel.lines.len() >= (self.max_size / 16).min(64 << 10) {
            channel.flush(&self.folder, name, self.max_size, self.keep);
        }
    }

    pub fn flush(&mut self) {
        for (name, channel) in self.open.iter_mut().filter(|(_, channel)| !channel.lines.is_empty()) {
            channel.flush(&self.folder, name, self.max_size, self.keep);
        }
    }
}

impl Drop for Channels {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Channel {
    fn flush(&mut self, folder: &Path, name: &str, max_size: usize, keep: usize) {
        let path = folder.join(format!("{name}.log"));
        // Opened for each write, so that logs hold no open files, and any of them may be moved or deleted.
        let write = || -> io::Result<()> {
            match path.metadata() {
                Err(_) => fs::create_dir_all(folder)?,
                Ok(meta) if meta.len() > max_size as u64 => {
                    // FileRotate panics if it can't list the folder while it has the file open.
                    drop((File::open(&path)?, fs::read_dir(folder)?));
                    FileRotate::new(&path, AppendCount::new(keep), ContentLimit::None, Compression::None, None)
                        .rotate()?;
                }
                Ok(_) => {}
            }
            File::options().create(true).append(true).open(&path)?.write_all(&self.lines)
        };
        let written = write();
        if let Err(error) = &written
            && !self.failing
        {
            let _ = writeln!(io::stderr(), "warning: {} can't be written: {error}", path.display());
        }
        self.failing = written.is_err();
        self.lines.clear();
    }
}
