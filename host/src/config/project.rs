//! A project's folder: the optional `silkpen.toml`, and the spiders in `plugins/`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::reader::{Findings, Reader};
use super::spider::{self, Draft};
use super::tree::{Node, Origin};
use super::values::{path, word};
use super::{Component, Override, RedisHome, Secrets, SpiderConfig, Usage, claims, environment, layers, store};

pub struct Project {
    pub root: PathBuf,
    /// The embedded store's folder.
    pub state: PathBuf,
    shared_store: Option<RedisHome>,
    /// The layers under each spider's file.
    layers: Vec<Node>,
}

impl Project {
    pub fn open(root: &Path) -> Result<Self, Usage> {
        let empty = || Node::new(toml::Table::new().into(), &Origin::BuiltIn);
        let mut tree = Node::read(root, "silkpen.toml")?.unwrap_or_else(empty);
        // They are expanded and checked as part of each spider, which may replace them.
        let defaults = tree.table_mut().and_then(|table| table.remove("defaults"));
        let mut store_layer = tree.clone();
        store_layer.get_mut("store").and_then(Node::table_mut).map(|store| store.remove("path"));

        let mut findings = RefCell::new(Findings::default());
        let secrets =
            Secrets::new(environment::expand(&mut tree, &environment::process, &mut findings.get_mut().report));
        let reader = Reader::new(&tree, &findings);
        let state = path(root, reader.optional("store.path", word).as_deref().unwrap_or("state"));
        let shared_store = store::read(&reader);
        if let Some(node) = defaults.as_ref().filter(|node| node.table().is_none()) {
            reader.problem(node, "defaults", "must be a table, such as [defaults.fetch]");
        }

        let mut findings = findings.into_inner();
        let spider_keys = spider::read("", layers::stack([], &[]), root, &environment::process).known_keys;
        findings.keys.extend(spider_keys.iter().map(|key| format!("defaults.{key}")).chain(["defaults".into()]));
        findings.refuse_unknown_keys(&tree, "");
        findings.report.finish(&secrets)?;
        Ok(Self { root: root.into(), state, shared_store, layers: [store_layer].into_iter().chain(defaults).collect() })
    }

    /// The sorted names in `wanted`, or all if that is empty. A `.wasm` that no config uses counts as a spider, so that
    /// loading it says what is missing.
    pub fn spiders(&self, wanted: &[String]) -> Result<Vec<String>, Usage> {
        let configs = self.plugin_files("toml")?;
        let drafts = configs.iter().filter_map(|(name, file)| self.draft(name, file, &[]).ok());
        let used: HashSet<_> = drafts
            .filter_map(|draft| match draft.config.component {
                Component::File(path) => Some(claims::identity(&path)),
                Component::Rules => None,
            })
            .collect();
        let mut strays = self.plugin_files("wasm")?;
        strays.retain(|_, file| !used.contains(&claims::identity(&self.root.join(file))));
        let known: BTreeSet<_> = configs.into_keys().chain(strays.into_keys()).collect();

        if known.is_empty() {
            let folder = self.root.join("plugins");
            return Err(Usage(format!(
                "there are no spiders in {}; make one with `silkpen new NAME`, or go to a project's folder",
                folder.display()
            )));
        }
        let unknown: Vec<_> =
            wanted.iter().filter(|name| !known.contains(*name)).map(|name| format!("{name:?}")).collect();
        if !unknown.is_empty() {
            let known: Vec<_> = known.iter().map(|name| name.escape_debug().to_string()).collect();
            return Err(Usage(format!(
                "no spider is named {}; the known ones are {}",
                unknown.join(" or "),
                known.join(", ")
            )));
        }
        Ok(known.into_iter().filter(|name| wanted.is_empty() || wanted.contains(name)).collect())
    }

    /// Each named spider's config, or all that is wrong with it.
    pub fn load(&self, names: &[String], overrides: &[Override]) -> Vec<(String, Result<SpiderConfig, Usage>)> {
        let mut results = match self.load_all(names, overrides) {
            Ok(results) => results,
            Err(error) => return names.iter().map(|name| (name.clone(), Err(error.clone()))).collect(),
        };
        let mut seen = HashSet::new();
        let mut take = |name: &String| results.remove(name).unwrap_or_else(|| Err(no_config(name)));
        names.iter().filter(|name| seen.insert(*name)).map(|name| (name.clone(), take(name))).collect()
    }

    /// Spiders that aren't named are read too, because their output files are taken.
    fn load_all(
        &self,
        names: &[String],
        overrides: &[Override],
    ) -> Result<HashMap<String, Result<SpiderConfig, Usage>>, Usage> {
        let (mut drafts, mut results) = (Vec::new(), HashMap::new());
        for (name, file) in self.plugin_files("toml")? {
            match self.draft(&name, &file, if names.contains(&name) { overrides } else { &[] }) {
                Ok(draft) => drafts.push(draft),
                Err(error) => drop(results.insert(name, Err(error))),
            }
        }
        claims::refuse_shared_files(&mut drafts);
        super::redis::reserve_keys(&mut drafts);
        results.extend(drafts.into_iter().map(|draft| (draft.config.name.clone(), draft.finish())));
        Ok(results)
    }

    fn draft(&self, name: &str, file: &str, overrides: &[Override]) -> Result<Draft, Usage> {
        spider::check_name(name).map_err(|why| Usage(format!("{}: {why}", file.escape_debug())))?;
        let own = Node::read(&self.root, file)?.ok_or_else(|| no_config(name))?;
        let tree = layers::stack(self.layers.iter().cloned().chain([own]), overrides);
        let mut draft = spider::read(name, tree, &self.root, &environment::process);
        draft.config.shared_store.clone_from(&self.shared_store);
        Ok(draft)
    }

    /// From each stem to its path within the project. Hidden files are editors' and copiers' scratch.
    fn plugin_files(&self, extension: &str) -> Result<BTreeMap<String, String>, Usage> {
        let folder = self.root.join("plugins");
        let entries = match fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Ok(entries) => entries,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            Err(error) => return Err(Usage(format!("can't list {}: {error}", folder.display()))),
        };
        let files = entries.iter().filter_map(|entry| {
            let file = entry.file_name().to_string_lossy().into_owned();
            let (stem, found) = file.rsplit_once('.')?;
            let wanted = found.eq_ignore_ascii_case(extension) && !file.starts_with('.') && !entry.path().is_dir();
            wanted.then(|| (stem.to_owned(), format!("plugins/{file}")))
        });
        Ok(files.collect())
    }
}

fn no_config(name: &str) -> Usage {
    let name = name.escape_debug();
    Usage(format!(r#"plugins/{name}.toml is missing; write it, with at least start_urls = ["https://example.com/"]"#))
}
