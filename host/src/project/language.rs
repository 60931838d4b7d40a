//! The languages that `build` knows.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript", alias = "ts", alias = "typescript")]
    Js,
}

const ENTRIES: [(&str, Language); 4] = [
    ("Cargo.toml", Language::Rust),
    ("spider.py", Language::Python),
    ("spider.ts", Language::Js),
    ("spider.js", Language::Js),
];

/// The files by which `folder` is a spider's source, each with its language.
pub fn entries(folder: &Path) -> Vec<(PathBuf, Language)> {
    let candidates = ENTRIES.iter().map(|(file, language)| (folder.join(file), *language));
    candidates.filter(|(file, _)| file.is_file()).collect()
}
