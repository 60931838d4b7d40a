//! Drives the build script of the Python or JavaScript SDK to turn one spider's source into a component.
//!
//! The script fetches its tools (`install`), copies the spider and its dependencies into a folder (`gather`), and
//! makes the component from that folder (`wrap`).

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

use super::{Language, SCRATCH, sdk};

pub struct Script {
    language: Language,
    interpreter: &'static str,
    needs: &'static str,
    /// Its path in the SDK.
    file: &'static str,
}

pub const PYTHON: Script = Script {
    language: Language::Python,
    interpreter: "python3",
    needs: "building a Python spider takes `python3`, with pip and venv",
    file: "guest-sdk/python/build.py",
};

pub const JS: Script = Script {
    language: Language::Js,
    interpreter: "node",
    needs: "building a JavaScript spider takes `node` 20 or later, with npm",
    file: "guest-sdk/js/build.mjs",
};

impl Script {
    /// Both paths are absolute. The script's messages go to stderr.
    pub fn component(&self, project: &Path, source: &Path) -> Result<Vec<u8>> {
        let cache = dirs::cache_dir().context("there is no cache folder for the tools: set HOME")?.join("silkpen");
        let tools = self.tools(project, &cache.join("tools"))?;
        let work = tempfile::tempdir().context("can't make a temporary folder")?;
        let (stage, output) = (work.path().join("stage"), work.path().join("spider.wasm"));
        fs::create_dir(&stage)?;
        self.run(project, "gather", &[&tools, source, &stage])?;

        // No two snapshots of an interpreter are alike, so building an unchanged spider again would make each host
        // compile it again. The last build under each name is kept.
        let folder = cache.join("built").join(source.file_name().unwrap_or_default());
        let kept = folder.join(format!("{:032x}.wasm", self.hash_with_sdk(&stage)?));
        if let Ok(component) = fs::read(&kept) {
            return Ok(component);
        }
        self.run(project, "wrap", &[&tools, &stage, &output])?;
        let component = fs::read(&output).context("the tool made no component")?;
        let _ = fs::remove_dir_all(&folder);
        // A cache that can't take it costs only time.
        let _ = fs::create_dir_all(&folder).and_then(|()| super::build::replace(&kept, &component));
        Ok(component)
    }

    /// The folder of the pinned tools, which are fetched if they aren't there.
    fn tools(&self, project: &Path, cache: &Path) -> Result<PathBuf> {
        let pins = Path::new(self.file).with_file_name("tools");
        let mut hash = Xxh3::new();
        sdk::files(self.language).iter().filter(|(path, _)| path.starts_with(&pins)).for_each(|pin| hash.update(pin.1));
        // Tools that one version of the interpreter installed may not run under another.
        hash.update(&Command::new(self.interpreter).arg("--version").output().context(self.needs)?.stdout);
        let tools = cache.join(format!("{}-{:016x}", self.interpreter, hash.digest()));

        let lock = fs::create_dir_all(cache).and_then(|()| File::create(tools.with_extension("lock")));
        let lock = lock.with_context(|| format!("can't write in {}", cache.display()))?;
        lock.lock()?;
        let complete = tools.join("complete");
        if !complete.exists() {
            eprintln!("Fetching the build tools into {}. This happens once.", tools.display());
            let _ = fs::remove_dir_all(&tools);
            fs::create_dir(&tools)?;
            self.run(project, "install", &[&tools])?;
            File::create(complete)?;
        }
        Ok(tools)
    }

    fn run(&self, project: &Path, step: &str, paths: &[&Path]) -> Result<()> {
        let mut command = Command::new(self.interpreter);
        command.arg(project.join(SCRATCH).join(self.file)).arg(step).args(paths);
        let status = command.stdin(Stdio::null()).stdout(io::stderr()).status().context(self.needs)?;
        ensure!(status.success(), "the messages above say why");
        Ok(())
    }

    fn hash_with_sdk(&self, stage: &Path) -> Result<u128> {
        let mut hash = Xxh3::new();
        let mut add = |path: &Path, bytes: &[u8]| {
            hash.update(format!("{path:?} {}\n", bytes.len()).as_bytes());
            hash.update(bytes);
        };
        sdk::files(self.language).iter().for_each(|(path, bytes)| add(path, bytes));
        for entry in WalkDir::new(stage).follow_links(true).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                add(entry.path().strip_prefix(stage)?, &fs::read(entry.path())?);
            }
        }
        Ok(hash.digest128())
    }
}
