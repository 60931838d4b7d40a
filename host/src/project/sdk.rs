//! The SDKs' source. They are in no registry, so the binary carries them and unpacks them into each project.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, include_dir};

use super::{Language, SCRATCH};

/// Each path is the same in the repository and in the unpacked copy, so the SDK finds the WIT in both.
static RUST_FOLDERS: [(&str, Dir); 2] = [
    ("guest-sdk/rust/src", include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk/rust/src")),
    ("guest-sdk/rust/macros/src", include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk/rust/macros/src")),
];
static RUST_FILES: [(&str, &[u8]); 2] = [
    ("guest-sdk/rust/Cargo.toml", include_bytes!("../../../guest-sdk/rust/Cargo.toml")),
    ("guest-sdk/rust/macros/Cargo.toml", include_bytes!("../../../guest-sdk/rust/macros/Cargo.toml")),
];
static PYTHON: Dir = include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk/python");
static JS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk/js");

/// Every file that it takes to build against the language's SDK.
pub fn files(language: Language) -> Vec<(PathBuf, &'static [u8])> {
    let mut files = match language {
        Language::Rust => {
            let loose = RUST_FILES.iter().map(|(path, bytes)| (path.into(), *bytes));
            loose.chain(RUST_FOLDERS.iter().flat_map(|(root, folder)| files_in(root, folder))).collect()
        }
        Language::Python => files_in("guest-sdk/python", &PYTHON),
        Language::Js => files_in("guest-sdk/js", &JS),
    };
    files.push(("wit/spider.wit".into(), include_bytes!("../../../wit/spider.wit")));
    files.sort();
    files
}

/// The files at any depth of an embedded folder, with `root` before each path.
pub fn files_in(root: &str, folder: &'static Dir) -> Vec<(PathBuf, &'static [u8])> {
    let files = folder.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(folder) => files_in(root, folder),
        DirEntry::File(file) => vec![(Path::new(root).join(file.path()), file.contents())],
    });
    files.collect()
}

/// Writes only the files that differ, because cargo rebuilds whatever is newer.
pub fn unpack(project: &Path, language: Language) -> Result<()> {
    for (path, bytes) in files(language).into_iter().chain([(".gitignore".into(), &b"*\n"[..])]) {
        let path = project.join(SCRATCH).join(path);
        if fs::read(&path).is_ok_and(|present| present == bytes) {
            continue;
        }
        let folder = path.parent().expect("the path was joined to a folder");
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, bytes))
            .with_context(|| format!("can't write {}", path.display()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;

    #[test]
    fn unpacking_again_restores_a_changed_file_and_touches_no_other() {
        let project = tempfile::tempdir().unwrap();
        unpack(project.path(), Language::Rust).unwrap();
        let [changed, kept] =
            ["guest-sdk/rust/src/lib.rs", "wit/spider.wit"].map(|path| project.path().join(SCRATCH).join(path));
        let original = fs::read(&changed).unwrap();
        fs::write(&changed, "old").unwrap();
        fs::File::options().write(true).open(&kept).unwrap().set_modified(UNIX_EPOCH).unwrap();

        unpack(project.path(), Language::Rust).unwrap();

        assert_eq!(fs::read(changed).unwrap(), original);
        assert_eq!(fs::metadata(kept).unwrap().modified().unwrap(), UNIX_EPOCH);
    }
}
