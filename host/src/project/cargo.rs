//! Drives cargo to turn one spider's source into a component.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::componentize;
use super::toolchain::{TARGET, Toolchain};

pub struct Cargo {
    pub toolchain: Toolchain,
    pub target_folder: PathBuf,
    /// If there are any, they replace the user's `RUSTFLAGS`.
    pub rustflags: Vec<String>,
}

/// Cargo's `compiler-artifact` message.
#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    filenames: Vec<PathBuf>,
    /// True if cargo reused an earlier build.
    fresh: bool,
}

impl Artifact {
    fn module(&self) -> Option<&PathBuf> {
        self.filenames.iter().find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
    }
}

impl Cargo {
    /// `source` is the crate's folder, as an absolute path. The compiler's messages go to stderr.
    pub fn component(&self, source: &Path) -> Result<Vec<u8>> {
        let (artifact, module) = self.build(source)?;
        // In a shared target folder, crates of one name write the same file, and cargo then takes another crate's
        // module for this one's. A copied spider is such a crate, so a note records whose module it is.
        let (note, owner) = (module.with_extension("source"), source.as_os_str().as_encoded_bytes());
        if artifact.fresh && !fs::read(&note).is_ok_and(|noted| noted == owner) {
            run(self.command("clean", source).args(["--quiet", "--package", &artifact.package_id]))?;
            self.build(source)?;
        }
        fs::write(&note, owner).with_context(|| format!("can't write {}", note.display()))?;
        componentize(&fs::read(&module).with_context(|| format!("can't read {}", module.display()))?)
    }

    fn build(&self, source: &Path) -> Result<(Artifact, PathBuf)> {
        let messages = run(self.command("build", source).args(["--lib", "--message-format=json-render-diagnostics"]))?;
        let artifacts = messages.lines().rev().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
        // The spider's own crate is the last that cargo finishes.
        let mut modules = artifacts.filter_map(|artifact| artifact.module().cloned().map(|module| (artifact, module)));
        modules.next().context("cargo made no .wasm file: Cargo.toml needs `crate-type = [\"cdylib\"]` under [lib]")
    }

    fn command(&self, action: &str, source: &Path) -> Command {
        let mut cargo = self.toolchain.cargo();
        // Running in the crate's folder lets its own .cargo/config.toml apply.
        cargo.current_dir(source).args([action, "--release", "--target", TARGET]);
        cargo.env("CARGO_TARGET_DIR", &self.target_folder);
        if !self.rustflags.is_empty() {
            cargo.env("CARGO_ENCODED_RUSTFLAGS", self.rustflags.join("\x1f"));
        }
        cargo
    }
}

fn run(cargo: &mut Command) -> Result<String> {
    let output = cargo.stderr(Stdio::inherit()).output().context("can't run cargo")?;
    ensure!(output.status.success(), "cargo failed, as it says above");
    Ok(String::from_utf8(output.stdout)?)
}
