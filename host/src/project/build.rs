//! Builds the spiders whose source is in `plugins/NAME/` into `plugins/NAME.wasm`.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};
use std::{env, fs, io, process};

use anyhow::{Context, Result, anyhow, bail};
use walkdir::{DirEntry, WalkDir};

use super::cargo::Cargo;
use super::language::entries;
use super::toolchain::Toolchain;
use super::{Language, PLUGINS, SCRATCH, script, sdk};
use crate::config::Usage;

#[derive(Debug)]
pub struct Built {
    pub name: String,
    /// The component's path within the project. After a failure, the one that was there is untouched.
    pub component: Result<PathBuf>,
}

/// Builds the named spiders, or all that have source. One that fails doesn't stop the others. `accept` gets each
/// name and component before a running host can see it.
pub fn build(project: &Path, names: &[String], accept: impl Fn(&str, &[u8]) -> Result<()>) -> Result<Vec<Built>> {
    let project = path::absolute(project.join("."))?;
    // Looking for a toolchain can take a minute, and only Rust spiders need one.
    let cargo = LazyCell::new(|| find_cargo(&project));
    let build_one = |name: &str| {
        let source = project.join(PLUGINS).join(name);
        let language = language_of(&source)?;
        sdk::unpack(&project, language)?;
        let component = match language {
            Language::Rust => cargo.as_ref().map_err(|error| anyhow!("{error:#}"))?.component(&source)?,
            Language::Python => script::PYTHON.component(&project, &source)?,
            Language::Js => script::JS.component(&project, &source)?,
        };
        accept(name, &component)?;
        let path = Path::new(PLUGINS).join(format!("{name}.wasm"));
        replace(&project.join(&path), &component).with_context(|| format!("can't write {}", path.display()))?;
        Ok(path)
    };
    let names = choose(&project.join(PLUGINS), names)?;
    Ok(names.into_iter().map(|name| Built { component: build_one(&name), name }).collect())
}

fn find_cargo(project: &Path) -> Result<Cargo> {
    let target_folder = match env::var_os("CARGO_TARGET_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => path::absolute(folder)?,
        None => project.join(SCRATCH).join("target"),
    };
    Ok(Cargo { toolchain: Toolchain::find(project)?, target_folder, rustflags: Vec::new() })
}

fn language_of(source: &Path) -> Result<Language> {
    match entries(source).as_slice() {
        [(_, language)] => Ok(*language),
        several => {
            let files: Vec<_> = several.iter().map(|(file, _)| file.display().to_string()).collect();
            bail!("its source could be {}: keep one", files.join(" or "))
        }
    }
}

/// Whether `component` has source beside it that was edited after it was built.
pub fn is_outdated(component: &Path) -> bool {
    let Ok(built) = component.metadata().and_then(|meta| meta.modified()) else { return false };
    let is_authors = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !(name.starts_with('.') || ["node_modules", "__pycache__", "target", "venv"].contains(&&*name))
    };
    let source = component.with_extension("");
    let files = WalkDir::new(&source).min_depth(1).into_iter().filter_entry(is_authors).flatten();
    let mut files = files.filter_map(|entry| entry.metadata().ok()).filter(|meta| meta.is_file());
    !entries(&source).is_empty() && files.any(|meta| meta.modified().is_ok_and(|edited| edited > built))
}

fn choose(plugins: &Path, names: &[String]) -> Result<BTreeSet<String>> {
    let known = with_source(plugins).with_context(|| format!("can't read {}", plugins.display()))?;
    let unknown: Vec<_> = names.iter().filter(|name| !known.contains(*name)).map(|name| format!("{name:?}")).collect();
    if !unknown.is_empty() {
        let known = Vec::from_iter(known).join(", ");
        let hint =
            if known.is_empty() { "`silkpen new NAME` writes one".into() } else { format!("these have: {known}") };
        bail!(Usage(format!("no spider named {} has source in {PLUGINS}/; {hint}", unknown.join(" or "))));
    }
    Ok(if names.is_empty() { known } else { names.iter().cloned().collect() })
}

fn with_source(plugins: &Path) -> io::Result<BTreeSet<String>> {
    if !plugins.try_exists()? {
        return Ok(BTreeSet::new());
    }
    let all = fs::read_dir(plugins)?.collect::<io::Result<Vec<_>>>()?;
    let folders = all.iter().filter(|entry| !entries(&entry.path()).is_empty());
    Ok(folders.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| !name.starts_with('.')).collect())
}

/// A running host sees the old file or the new one, never a part.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = tempfile::TempPath::try_from_path(path.with_extension(format!("{}.tmp", process::id())))?;
    fs::write(&draft, bytes)?;
    Ok(draft.persist(path)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::{DEFAULT_START_URL, new_spider};

    fn new(project: &Path, name: &str) -> PathBuf {
        project.join(new_spider(project, name, Language::Rust, &DEFAULT_START_URL.parse().unwrap()).unwrap().source)
    }

    #[test]
    fn an_unknown_name_lists_the_spiders_that_have_source() {
        let project = tempfile::tempdir().unwrap();
        new(project.path(), "books");
        new(project.path(), "news");
        let error = build(project.path(), &["book".into()], |_, _| Ok(())).unwrap_err().downcast::<Usage>().unwrap();
        assert_eq!(error.0, "no spider named \"book\" has source in plugins/; these have: books, news");
    }

    /// One test, because each project compiles the SDK afresh.
    #[test]
    fn each_spider_of_a_moved_project_gets_its_own_component_though_one_is_broken() {
        let workspace = tempfile::tempdir().unwrap();
        let [first, project] = ["first", "moved here"].map(|name| workspace.path().join(name));
        fs::write(workspace.path().join("Cargo.toml"), "[workspace]\n").unwrap();
        fs::write(new(&first, "2broken"), "fn").unwrap();
        // These two get crates of one name.
        let marks = [("test", "first-mark"), ("test_书", "second-mark")].map(|(name, mark)| {
            let source = new(&first, name);
            fs::write(&source, fs::read_to_string(&source).unwrap().replace("a[href]", mark)).unwrap();
            mark
        });
        fs::remove_dir_all(first.join(SCRATCH)).unwrap();
        fs::rename(&first, &project).unwrap();
        fs::write(project.join("plugins/2broken.wasm"), "the last good build").unwrap();

        let built = build(&project, &[], |_, _| Ok(())).unwrap();

        assert_eq!(built.len(), 3);
        assert!(built[0].component.is_err());
        assert_eq!(fs::read_to_string(project.join("plugins/2broken.wasm")).unwrap(), "the last good build");
        for (built, mark) in built[1..].iter().zip(marks) {
            let component = fs::read(project.join(built.component.as_ref().unwrap())).unwrap();
            assert!(wasmparser::Parser::is_component(&component));
            assert!(memchr::memmem::find(&component, mark.as_bytes()).is_some(), "{} lacks {mark}", built.name);
        }
    }
}
