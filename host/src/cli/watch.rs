//! Notices changes to a project's configs and components.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::config::{Component, HIDDEN, Override, Project, ReservedKeys, SpiderConfig, Usage};

/// Polling sees the same on every file system. A change counts once it has stood still for one period, so that a
/// file which is being copied is seldom read.
const PERIOD: Duration = Duration::from_millis(350);

/// What the files say that a spider should be.
#[derive(Clone)]
pub enum Wish {
    Run(Arc<SpiderConfig>),
    Broken(Usage),
    /// Its config or its component has been removed.
    Gone,
}

type Stamp = Option<(u64, u64, i64, i64)>;

pub struct Watch {
    root: PathBuf,
    /// Empty for all.
    pub wanted: Vec<String>,
    overrides: Vec<Override>,
    /// The components in use, which need not be in `plugins/`.
    components: Vec<PathBuf>,
    files: BTreeMap<PathBuf, Stamp>,
    /// What each spider's last wish was made of.
    told: BTreeMap<String, (String, [Stamp; 3])>,
    reserved: ReservedKeys,
}

impl Watch {
    /// Also returns the first wishes.
    pub fn new(
        root: &Path,
        wanted: Vec<String>,
        overrides: Vec<Override>,
    ) -> Result<(Self, Vec<(String, Wish)>), Usage> {
        let (components, files, told, reserved) = Default::default();
        let mut watch = Self { root: root.to_owned(), wanted, overrides, components, files, told, reserved };
        watch.files = watch.survey();
        let project = Project::open(root)?;
        let wishes = watch.news(project.load(&project.spiders(&watch.wanted)?, &watch.overrides));
        Ok((watch, wishes))
    }

    /// Waits for a change, and returns the wishes that differ from the last.
    pub async fn changes(&mut self) -> Result<Vec<(String, Wish)>, Usage> {
        let mut latest = self.files.clone();
        loop {
            tokio::time::sleep(PERIOD).await;
            let before = std::mem::replace(&mut latest, self.survey());
            if latest != self.files && latest == before {
                break;
            }
        }
        self.files = latest;
        let project = Project::open(&self.root)?;
        let mut names = project.spiders(&[]).unwrap_or_default();
        names.retain(|name| self.wanted.is_empty() || self.wanted.contains(name));
        let gone = self.told.extract_if(.., |name, _| !names.contains(name)).map(|(name, _)| (name, Wish::Gone));
        let mut wishes: Vec<_> = gone.collect();
        wishes.extend(self.news(project.load(&names, &self.overrides)));
        Ok(wishes)
    }

    fn news(&mut self, configs: Vec<(String, Result<SpiderConfig, Usage>)>) -> Vec<(String, Wish)> {
        self.components =
            configs.iter().filter_map(|(_, config)| Some(component(config.as_ref().ok()?)?.to_owned())).collect();
        let mut wishes = Vec::new();
        for (name, mut config) in configs {
            if let Ok(config) = &mut config {
                self.reserved.adopt(config);
            }
            let file = config.as_ref().ok().and_then(component).map(stamp);
            // The effective config hides secrets, so a change to one of those shows only in its file's stamp.
            let own = self.root.join(format!("plugins/{name}.toml"));
            let shared = config
                .as_ref()
                .is_ok_and(|config| config.effective.contains(HIDDEN))
                .then(|| stamp(&self.root.join("silkpen.toml")));
            let text = config.as_ref().map_or_else(|error| &error.0, |config| &config.effective);
            let source = (text.clone(), [file.flatten(), stamp(&own), shared.flatten()]);
            let before = self.told.insert(name.clone(), source.clone());
            let is_removed = file == Some(None) || (config.is_err() && !own.exists());
            match config {
                _ if before.as_ref() == Some(&source) => {}
                _ if before.is_some() && is_removed => wishes.push((name, Wish::Gone)),
                Ok(config) => wishes.push((name, Wish::Run(Arc::new(config)))),
                Err(error) => wishes.push((name, Wish::Broken(error))),
            }
        }
        wishes
    }

    fn survey(&self) -> BTreeMap<PathBuf, Stamp> {
        let listed = std::fs::read_dir(self.root.join("plugins")).into_iter().flatten().flatten();
        let listed =
            listed.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir())).map(|entry| entry.path());
        let mut files: BTreeMap<_, _> = listed
            .chain([self.root.join("silkpen.toml")])
            .chain(self.components.clone())
            .map(|path| (path, None))
            .collect();
        files.iter_mut().for_each(|(path, found)| *found = stamp(path));
        files
    }
}

fn component(config: &SpiderConfig) -> Option<&Path> {
    match &config.component {
        Component::File(path) => Some(path),
        Component::Rules => None,
    }
}

/// The change time moves even when a copy keeps the old modification time.
fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|meta| (meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
}
