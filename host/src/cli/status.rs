//! `silkpen status` and `silkpen runs`.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::steer::local;
use super::target::Target;
use super::{Outcome, tell};
use crate::control::{Access, Control, Next, RunFacts, RunOutcome, StatusFacts};
use crate::observe::{Clues, account, counted, printable, progress};

/// Show each spider's run, schedule, queue and outputs
#[derive(Debug, clap::Args)]
pub struct Status {
    #[command(flatten)]
    target: Target,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Status {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let show = async |control: &Control| print(&control.status().await?, self.json, status_lines);
        self.target.each(root, Access::Look, show).await
    }
}

/// List each spider's runs, newest first
#[derive(Debug, clap::Args)]
pub struct Runs {
    #[command(flatten)]
    target: Target,
    /// The most runs to list for one spider
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: u32,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Runs {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let list = async |control: &Control| {
            let runs = control.runs(self.limit as usize).await?;
            if runs.is_empty() && self.limit > 0 {
                tell(&format!("{}: never run", control.config.name));
            }
            runs.iter().try_for_each(|run| print(run, self.json, |run| vec![run_line(run)]))
        };
        self.target.each(root, Access::Look, list).await
    }
}

fn print<T: Serialize>(facts: &T, as_json: bool, lines: impl Fn(&T) -> Vec<String>) -> Result<()> {
    if as_json {
        return Ok(writeln!(io::stdout(), "{}", serde_json::to_string(facts)?)?);
    }
    Ok(lines(facts).iter().try_for_each(|line| writeln!(io::stdout(), "{}", printable(line)))?)
}

fn outcome(run: &RunFacts) -> String {
    let word = match run.outcome {
        RunOutcome::Running => "in progress",
        RunOutcome::Unfinished => "unfinished",
        RunOutcome::Finished => "finished",
        RunOutcome::Partial => "partial",
        RunOutcome::Reset => return "reset".to_owned(),
    };
    run.cut.as_ref().map_or_else(|| word.to_owned(), |cut| format!("{word} ({cut})"))
}

fn run_line(run: &RunFacts) -> String {
    let (started, ended) = (local(run.started), run.ended.map_or_else(|| "-".to_owned(), local));
    let mut work = progress(&run.counts);
    work.extend(run.rows.and(run.seconds).map(|seconds| format!(" in {seconds:.1} s")));
    work.extend(run.watermark.as_ref().map(|watermark| format!(", watermark {watermark}")));
    format!("{}  run {:<4} {started}  {ended:<19}  {:<11}  {work}", run.spider, run.id, outcome(run))
}

fn status_lines(status: &StatusFacts) -> Vec<String> {
    let head = status.run.as_ref().map_or_else(
        || "never run".to_owned(),
        |run| {
            let ended = run.ended.map(|ended| format!(" {}", local(ended))).unwrap_or_default();
            format!(
                "run {} began {}, {}{ended}, {}",
                run.id,
                local(run.started),
                outcome(run),
                counted(run.items, "item")
            )
        },
    );
    let zone = status.timezone.as_ref().map(|zone| format!(" (its cron goes by {zone})")).unwrap_or_default();
    let next = match status.next {
        Next::Due => "due now".to_owned(),
        Next::Scheduled => format!("{}{zone}", status.next_start.map(local).unwrap_or_default()),
        Next::AfterThisRun => "`schedule.every` after this run ends".to_owned(),
        Next::Unscheduled => "none scheduled".to_owned(),
    };
    let mut details = vec![format!("next start: {next}")];
    details.push(match status.nodes {
        0 => status
            .error
            .as_ref()
            .map_or_else(|| "no host is running".to_owned(), |why| format!("its host can't run it: {why}")),
        nodes => format!("{} running", counted(nodes as i64, "host")),
    });
    details.extend(status.paused.then(|| "paused, until `silkpen resume`".to_owned()));
    details.extend((status.pushed > 0).then(|| format!("{} waiting", counted(status.pushed as i64, "pushed URL"))));
    details.extend(status.run.iter().flat_map(|run| account(&run.counts, &Clues::default())));
    details.extend(status.outputs.iter().map(ToString::to_string));
    let details = details.iter().map(|line| format!("  {line}"));
    std::iter::once(format!("{}: {head}", status.spider)).chain(details).collect()
}
