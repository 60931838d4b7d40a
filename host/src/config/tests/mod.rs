//! Tests of configs as users write them, and what those tests share.

mod keys;
mod project;
mod properties;
mod secrets;

use std::env::VarError;
use std::fs;

use tempfile::TempDir;

use super::*;

const ENVIRONMENT: [(&str, &str); 4] =
    [("TOKEN", "s3cr3t/+ é\"x"), ("COUNT", "7"), ("PIN", "x9"), ("DB", "mysql://shop:hunter%402@db.example/shop")];

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("plugins")).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn overrides(sets: &[&str]) -> Vec<Override> {
    sets.iter().map(|set| set.parse().unwrap()).collect()
}

/// Loads `text` as the spider `books` of a project at `/project`, with `ENVIRONMENT` as the environment.
fn load(text: &str, sets: &[&str]) -> Result<SpiderConfig, Usage> {
    let own = Node::read(folder(&[("books.toml", text)]).path(), "books.toml")?;
    let lookup = |name: &str| ENVIRONMENT.iter().find(|v| v.0 == name).map(|v| v.1.into()).ok_or(VarError::NotPresent);
    spider::read("books", layers::stack(own, &overrides(sets)), Path::new("/project"), &lookup).finish()
}

fn good(text: &str) -> SpiderConfig {
    load(text, &[]).unwrap()
}

fn bad(text: &str) -> String {
    load(text, &[]).unwrap_err().0
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[test]
fn the_examples_in_the_manual_load() {
    let manual = include_str!("../../../../docs/config.md");
    let examples = crate::manual::blocks(manual, "toml");
    assert!(examples.len() >= 3);
    for example in examples {
        if example.starts_with("# silkpen.toml") {
            let folder = folder(&[("silkpen.toml", example), ("plugins/a.toml", "")]);
            Project::open(folder.path()).unwrap().load(&["a".into()], &[]).remove(0).1.unwrap();
        } else {
            good(example);
        }
    }
}

#[test]
fn the_manual_describes_every_key() {
    let manual = include_str!("../../../../docs/config.md");
    for key in spider::read("a", layers::stack([], &[]), Path::new(""), &environment::process).known_keys {
        assert_has(manual, &format!("| `{key}` |"));
    }
}
