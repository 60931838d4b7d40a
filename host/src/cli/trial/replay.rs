//! `silkpen test`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use similar::TextDiff;

use super::fixture::{self, EXPECTED, Fixture};
use super::{load_config, transcript};
use crate::cli::{Outcome, complaint, tell};
use crate::config::{Project, Secrets};
use crate::engine::{Host, Trial};
use crate::observe::{counted, printable};

/// After this long, a diff settles for not being the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// Replay the fixtures that `try --save` kept, offline, and show what differs
#[derive(Debug, clap::Args)]
pub struct Test {
    /// The spiders to test [default: all that have fixtures]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Accept the new results as the expected ones
    #[arg(long)]
    update: bool,
}

#[derive(PartialEq, Eq)]
enum Verdict {
    Passed,
    Updated,
    Failed,
}

/// One spider's fixtures, with the spider loaded once for each list of `--set` flags among them.
struct Suite<'a> {
    project: &'a Project,
    host: &'a Host,
    name: &'a str,
    trials: HashMap<Vec<String>, Trial>,
    secrets: Secrets,
}

impl Test {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let (project, host, top) = (Project::open(root)?, Host::new(tell)?, root.join(fixture::FOLDER));
        let named = project.spiders(&self.names)?;
        // Fixtures whose spider is gone fail, so that renaming a spider doesn't quietly end its tests.
        let names = if self.names.is_empty() { folders(&top)? } else { named };
        let (mut verdicts, mut worst) = (Vec::new(), Outcome::Success);
        for name in &names {
            let labels = folders(&top.join(name))?;
            if labels.is_empty() && !self.names.is_empty() {
                tell(&format!("{name} has no fixtures. Save one with `silkpen try {name} FILE|URL --save`."));
                worst = worst.max(Outcome::Failure);
            }
            let mut suite =
                Suite { project: &project, host: &host, name, trials: HashMap::new(), secrets: Secrets::default() };
            for label in labels {
                let folder = top.join(name).join(label);
                let verdict = suite.check(&folder, self.update).unwrap_or_else(|error| {
                    tell(&complaint(Some(&printable(&folder.to_string_lossy())), &error, &suite.secrets));
                    Verdict::Failed
                });
                verdicts.push(verdict);
            }
        }
        if verdicts.is_empty() {
            if self.names.is_empty() {
                tell("There are no fixtures, so nothing was tested. Save one with `silkpen try NAME FILE|URL --save`.");
            }
            return Ok(Outcome::Failure);
        }
        let count = |verdict| verdicts.iter().filter(|found| **found == verdict).count();
        let (passed, failed) = (count(Verdict::Passed), count(Verdict::Failed));
        let updated = if self.update { format!(", {} updated", count(Verdict::Updated)) } else { String::new() };
        tell(&format!("{}: {passed} passed, {failed} failed{updated}", counted(verdicts.len() as i64, "fixture")));
        Ok(if failed > 0 { Outcome::Failure } else { worst })
    }
}

impl Suite<'_> {
    fn check(&mut self, folder: &Path, update: bool) -> Result<Verdict> {
        let fixture = Fixture::read(folder)?;
        let trial = match self.trials.entry(fixture.recipe.set.clone()) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(new) => {
                let config = load_config(self.project, self.name, new.key())?;
                self.secrets = config.secrets.clone();
                new.insert(Trial::new(self.host, config)?)
            }
        };
        self.secrets = trial.config.secrets.clone();
        let (tried, logs) = (fixture.replay(trial), trial.take_logs());
        let tried = tried.inspect_err(|_| logs.iter().for_each(|line| tell(&format!("log: {line}"))))?;

        let (path, actual) = (folder.join(EXPECTED), transcript::whole(&tried, &self.secrets));
        let expected = if update && !path.exists() { None } else { Some(fixture::read_text(&path)?) };
        if let Some(expected) = expected {
            let (old, new) = (lines(&expected), lines(&actual));
            if old == new {
                return Ok(Verdict::Passed);
            }
            let name = printable(&path.to_string_lossy()).into_owned();
            let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
            // A reader that has had enough must not turn a difference into a success.
            let _ = write!(io::stdout(), "{}", diff.unified_diff().header(&name, &format!("{name} (now)")));
        }
        if !update {
            return Ok(Verdict::Failed);
        }
        fs::write(&path, actual).with_context(|| format!("{} can't be written", path.display()))?;
        Ok(Verdict::Updated)
    }
}

/// The text without the blank lines and trailing spaces that editors add and remove.
fn lines(text: &str) -> String {
    let lines = text.lines().map(str::trim_ascii_end).filter(|line| !line.is_empty());
    lines.map(|line| format!("{}\n", printable(line))).collect()
}

/// The sorted names of the folders in one.
fn folders(parent: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(parent).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        entries => entries.with_context(|| format!("can't list {}", parent.display()))?,
    };
    let names = entries.iter().filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name());
    let mut names: Vec<_> = names.map(|name| name.to_string_lossy().into_owned()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}
