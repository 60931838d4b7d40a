//! Writes the source and the config of a new spider.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use url::Url;

use super::{Language, PLUGINS, sdk};
use crate::config::{Usage, check_name};

pub const DEFAULT_START_URL: &str = "http://127.0.0.1:8000/";

/// The files that a new spider's author edits, relative to the project.
#[derive(Debug)]
pub struct NewSpider {
    pub source: PathBuf,
    pub config: PathBuf,
}

/// Refuses, with nothing written, a name that is invalid or taken.
pub fn new_spider(project: &Path, name: &str, language: Language, start_url: &Url) -> Result<NewSpider> {
    check_name(name)?;
    if name.contains('.') {
        bail!(Usage(format!("{name:?} looks like a file's name: give the spider a name with no `.`")));
    }
    let [folder, config, component] = ["", ".toml", ".wasm"].map(|end| Path::new(PLUGINS).join(format!("{name}{end}")));
    if let Some(taken) =
        [&folder, &config, &component].iter().find(|path| project.join(path).symlink_metadata().is_ok())
    {
        bail!(Usage(format!("{} already exists: choose another name, or remove it", taken.display())));
    }

    let url = toml::Value::from(start_url.as_str()).to_string();
    let settings = include_str!("template/spider.toml").replace("{name}", name).replace("{url}", &url);
    let files = template(name, language);
    let is_source = |path: &&PathBuf| path.file_stem().is_some_and(|stem| stem == "lib" || stem == "spider");
    let source = folder.join(files.iter().map(|(path, _)| path).find(is_source).expect("a template has source"));

    sdk::unpack(project, language)?;
    files.iter().try_for_each(|(path, text)| create(&project.join(&folder).join(path), text))?;
    create(&project.join(&config), &settings)?;
    Ok(NewSpider { source, config })
}

/// The files of a new spider's folder.
fn template(name: &str, language: Language) -> Vec<(PathBuf, String)> {
    if language == Language::Rust {
        let package = package_name(name);
        return vec![
            ("src/lib.rs".into(), include_str!("template/lib.rs").into()),
            ("Cargo.toml".into(), include_str!("template/Cargo.toml.in").replace("{package}", &package)),
            // `rules` has the template's dependencies, at the versions that the tests build.
            ("Cargo.lock".into(), include_str!("../../rules/Cargo.lock").replace("spider-rules", &package)),
            (".gitignore".into(), "/target/\n".into()),
        ];
    }
    let files = sdk::files(language)
        .into_iter()
        .filter(|(path, _)| path.parent().is_some_and(|folder| folder.ends_with("template")));
    let named =
        |path: PathBuf| path.file_name().unwrap_or_default().to_string_lossy().replace("gitignore", ".gitignore");
    files.map(|(path, bytes)| (named(path).into(), String::from_utf8_lossy(bytes).into())).collect()
}

/// A crate name that rustc takes without a warning, even for `test`, `2go` or a name in Chinese.
fn package_name(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.fold("spider".into(), |package, word| format!("{package}-{}", word.to_ascii_lowercase()))
}

fn create(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().expect("the path was joined to a folder"))
        .and_then(|()| File::create_new(path)?.write_all(text.as_bytes()))
        .with_context(|| format!("can't write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new(project: &Path, name: &str) -> Result<NewSpider> {
        new_spider(project, name, Language::Rust, &DEFAULT_START_URL.parse().unwrap())
    }

    #[test]
    fn an_invalid_name_is_a_usage_error_and_writes_nothing() {
        let project = tempfile::tempdir().unwrap();
        for name in ["", "../up", "a b", "a.b", "-x", &"n".repeat(101)] {
            assert!(new(project.path(), name).unwrap_err().is::<Usage>(), "{name}");
        }
        assert_eq!(fs::read_dir(project.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_name_whose_config_source_or_component_exists_is_refused() {
        for taken in ["books", "books.toml", "books.wasm"] {
            let project = tempfile::tempdir().unwrap();
            let plugins = project.path().join(PLUGINS);
            create(&plugins.join(taken), "mine").unwrap();
            assert!(new(project.path(), "books").unwrap_err().to_string().contains(taken));
            assert_eq!(fs::read_dir(&plugins).unwrap().count(), 1);
            assert_eq!(fs::read_to_string(plugins.join(taken)).unwrap(), "mine");
        }
    }

    #[test]
    fn the_start_url_reaches_the_config_unchanged() {
        let project = tempfile::tempdir().unwrap();
        let url: Url = r"http://127.0.0.1:9/?q=\{name}".parse().unwrap();
        let spider = new_spider(project.path(), "books", Language::Rust, &url).unwrap();
        let config: toml::Table = fs::read_to_string(project.path().join(spider.config)).unwrap().parse().unwrap();
        assert_eq!(config["start_urls"][0].as_str(), Some(url.as_str()));
    }
}
