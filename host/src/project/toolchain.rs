//! Finds a Rust toolchain that can build for Wasm.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, iter, thread};

use anyhow::{Context, Result, bail, ensure};

pub const TARGET: &str = "wasm32-unknown-unknown";
const OVERRIDE: &str = "SILKPEN_TOOLCHAIN";
const OLDEST_RUST: &str = env!("CARGO_PKG_RUST_VERSION");
/// Behind a firewall, rustup waits for many minutes.
const RUSTUP_PATIENCE: Duration = Duration::from_secs(60);

pub struct Toolchain {
    /// The folder that holds `cargo` and `rustc`.
    bin: PathBuf,
    /// Where they run, since the folder decides which toolchain rustup's proxies stand for.
    project: PathBuf,
}

impl Toolchain {
    /// `project` must be absolute.
    pub fn find(project: &Path) -> Result<Self> {
        let at = |bin| Self { bin, project: project.into() };
        if let Some(folder) = env::var_os(OVERRIDE).filter(|folder| !folder.is_empty()) {
            let toolchain = at(std::path::absolute(&folder)?.join("bin"));
            toolchain.check().with_context(|| format!("{OVERRIDE} names {}, which can't be used", folder.display()))?;
            return Ok(toolchain);
        }
        let usable = || candidates(project).map(at).find(|toolchain| toolchain.check().is_ok());
        if let Some(toolchain) = usable() {
            return Ok(toolchain);
        }
        let attempt = add_target(project);
        usable().with_context(|| advice(attempt))
    }

    pub fn cargo(&self) -> Command {
        let mut cargo = self.command("cargo");
        cargo.env("RUSTC", self.program("rustc"));
        cargo
    }

    fn program(&self, name: &str) -> PathBuf {
        self.bin.join(name).with_extension(env::consts::EXE_EXTENSION)
    }

    fn command(&self, name: &str) -> Command {
        let mut command = command_in(&self.project, &self.program(name));
        // A toolchain may bring its own linker, which procedural macros need.
        let path = env::var_os("PATH").unwrap_or_default();
        command
            .env("PATH", env::join_paths(iter::once(self.bin.clone()).chain(env::split_paths(&path))).unwrap_or(path));
        command
    }

    fn check(&self) -> Result<()> {
        ensure!(self.program("cargo").is_file(), "it has no bin/cargo");
        let version = answer(self.command("rustc").arg("--version"))?;
        ensure!(release(&version) >= release(OLDEST_RUST), "{version} is older than {OLDEST_RUST}");
        let libraries = answer(self.command("rustc").args(["--print", "target-libdir", "--target", TARGET]))?;
        let is_installed = fs::read_dir(libraries).is_ok_and(|mut files| files.next().is_some());
        ensure!(is_installed, "it lacks the {TARGET} target");
        Ok(())
    }
}

/// The major and minor numbers in `rustc 1.95.0 (..)` or `1.95`.
fn release(version: &str) -> Vec<u32> {
    version.trim_start_matches("rustc ").split('.').take(2).map_while(|number| number.parse().ok()).collect()
}

/// The `bin` folders that may hold a toolchain, the user's own choice first.
fn candidates(project: &Path) -> impl Iterator<Item = PathBuf> {
    let on_path = which::which_all("cargo").into_iter().flatten().filter_map(|cargo| Some(cargo.parent()?.into()));
    let folders =
        iter::once_with(|| rustup_toolchains(project).unwrap_or_default()).flatten().chain(cached_toolchain());
    on_path.chain(folders.map(|folder| folder.join("bin")))
}

fn rustup_toolchains(project: &Path) -> Result<Vec<PathBuf>> {
    let home = answer(command_in(project, "rustup".as_ref()).args(["show", "home"]))?;
    let mut folders: Vec<_> =
        fs::read_dir(Path::new(&home).join("toolchains"))?.flatten().map(|entry| entry.path()).collect();
    // This puts `stable` first, and a later release before an earlier one.
    folders.sort_by(|a, b| b.cmp(a));
    Ok(folders)
}

fn cached_toolchain() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("silkpen").join("toolchain"))
}

fn add_target(project: &Path) -> Result<()> {
    let rustup = which::which("rustup").ok().context("rustup is not installed")?;
    let patience = RUSTUP_PATIENCE.as_secs();
    eprintln!(
        "No Rust toolchain here can build for Wasm. Running `rustup target add {TARGET}`, for up to {patience} s."
    );
    finish_within(command_in(project, &rustup).args(["target", "add", TARGET]), RUSTUP_PATIENCE)
        .context("rustup couldn't add the target")
}

fn finish_within(command: &mut Command, patience: Duration) -> Result<()> {
    let deadline = Instant::now() + patience;
    let mut child = command.stdout(io::stderr()).spawn()?;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{status}");
            return Ok(());
        }
        thread::sleep(Duration::from_millis(50));
    }
    child.kill()?;
    child.wait()?;
    bail!("it didn't finish in {}", humantime::format_duration(patience))
}

fn advice(attempt: Result<()>) -> String {
    let reason = attempt.map_or_else(|error| format!("{error:#}"), |()| "rustup's is too old".into());
    let folder = cached_toolchain().unwrap_or_else(|| "FOLDER".into());
    format!(
        "building a spider takes Rust {OLDEST_RUST} or later with the {TARGET} target, and none was found ({reason}).\n\
         With rustup, run:\n    \
             rustup toolchain install stable --target {TARGET}\n\
         Where rustup can't download, run:\n    \
             micromamba create -y -p \"{}\" -c conda-forge rust=1.96.0 rust-std-{TARGET}=1.96.0\n\
         Or set {OVERRIDE} to a toolchain's folder, the one that holds bin/cargo.",
        folder.display()
    )
}

fn command_in(folder: &Path, program: &Path) -> Command {
    let mut command = Command::new(program);
    // Otherwise merely asking a rustup proxy for its version can start a download.
    command.current_dir(folder).env("RUSTUP_AUTO_INSTALL", "0").stdin(Stdio::null());
    command
}

fn answer(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("can't run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_compare_by_number() {
        assert!(release("rustc 1.100.0-nightly (abc 2027-01-01)") > release("1.95"));
        assert_eq!(release("rustc 1.95.0 (abc 2026-04-14)"), release("1.95"));
        assert!(release("rustc 1.9.0") < release("1.95"));
    }

    #[test]
    fn a_command_that_hangs_is_stopped() {
        let error = finish_within(Command::new("sleep").arg("600"), Duration::from_millis(100)).unwrap_err();
        assert_eq!(error.to_string(), "it didn't finish in 100ms");
    }
}
