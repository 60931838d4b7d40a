//! The command line: arguments, progress and messages. Data goes to stdout, and all else to stderr.

mod author;
mod board;
mod check;
mod completions;
mod crawl;
mod demo;
mod failures;
mod keeper;
mod listen;
mod push;
mod run;
mod select;
mod status;
mod steer;
mod supervise;
mod target;
mod trial;
mod watch;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::error::{ContextKind, ContextValue};
use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use crate::config::{Override, Secrets, Usage};
use crate::machine::Machine;
use crate::observe::printable;

/// A web crawler whose spiders are sandboxed WebAssembly components
#[derive(Debug, Parser)]
#[command(name = "silkpen", version)]
struct Arguments {
    /// Act as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    folder: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Demo(demo::Demo),
    Crawl(crawl::Crawl),
    New(author::New),
    Build(author::Build),
    Run(run::Run),
    Check(check::Check),
    Select(select::Select),
    Try(trial::Try),
    Test(trial::Test),
    Push(push::Push),
    Status(status::Status),
    Runs(status::Runs),
    Failures(failures::Failures),
    Retry(failures::Retry),
    Start(steer::Start),
    Pause(steer::Pause),
    Resume(steer::Resume),
    Reset(steer::Reset),
    Completions(completions::Completions),
}

#[derive(Debug, clap::Args)]
struct Overrides {
    /// Set a config key, such as fetch.delay=1s; VALUE is TOML, or else a plain string
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
}

/// How a command, or one spider's part in it, went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Success,
    Failure,
    BadUsage,
}

impl Outcome {
    fn of_error(error: &anyhow::Error) -> Self {
        if error.is::<Usage>() { Self::BadUsage } else { Self::Failure }
    }
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        Self::from(outcome as u8)
    }
}

pub fn main() -> ExitCode {
    let Arguments { folder, command } = Arguments::try_parse().unwrap_or_else(|error| with_scrapy_tip(error).exit());
    let enter = |folder: &PathBuf| {
        std::env::set_current_dir(folder).with_context(|| Usage(format!("can't enter {}", folder.display())))
    };
    match folder.iter().try_for_each(enter).and_then(|()| dispatch(command)) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&complaint(None, &error, &Secrets::default()));
            Outcome::of_error(&error).into()
        }
    }
}

/// Answers one of Scrapy's flags with what to type in its place.
fn with_scrapy_tip(mut error: clap::Error) -> clap::Error {
    let Some(ContextValue::String(flag)) = error.get(ContextKind::InvalidArg) else { return error };
    let tip = match flag.as_str() {
        "-o" | "--output" => "to choose a spider's output file, use 'run --set output.file=FILE'",
        "-O" => {
            "files are only appended to: delete the old one, then use 'run --set output.file=FILE' or 'crawl -o FILE'"
        }
        "-a" => "to give a spider a setting, use '--set settings.KEY=VALUE'",
        "-s" => "to set a config key, use '--set KEY=VALUE', as in '--set fetch.delay=1s'",
        _ => return error,
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

fn dispatch(command: Command) -> Result<ExitCode> {
    let project = Path::new("");
    match command {
        Command::New(new) => new.run(project),
        Command::Completions(completions) => completions.run(),
        Command::Build(build) => block_on(build.run(project)),
        Command::Demo(demo) => block_on(demo.run()),
        Command::Crawl(crawl) => block_on(crawl.run()),
        Command::Run(run) => block_on(run.run(project)),
        Command::Check(check) => block_on(check.run(project)),
        Command::Try(trial) => block_on(trial.run(project)),
        Command::Test(test) => block_on(test.run(project)),
        Command::Select(select) => block_on(select.run()),
        Command::Status(status) => block_on(status.run(project)),
        Command::Failures(failures) => block_on(failures.run(project)),
        Command::Retry(retry) => block_on(retry.run(project)),
        Command::Push(push) => block_on(push.run(project)),
        Command::Runs(runs) => block_on(runs.run(project)),
        Command::Start(start) => block_on(start.run(project)),
        Command::Pause(pause) => block_on(pause.run(project)),
        Command::Resume(resume) => block_on(resume.run(project)),
        Command::Reset(reset) => block_on(reset.run(project)),
    }
}

fn block_on(command: impl Future<Output = Result<Outcome>>) -> Result<ExitCode> {
    // It raises the limit of open files, and must come before the first thread.
    Machine::get();
    // Most of a page's time goes to its callback, which has threads of its own.
    let threads = crate::machine::cores().div_ceil(2);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_keep_alive(std::time::Duration::from_millis(500))
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        // With a handler, a write past `ulimit -f` fails as on a full disk, and doesn't kill the process.
        let _handler = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
        command.await
    });
    // A thread that is stuck on a name lookup or a full pipe must not hold up the exit.
    std::mem::forget(runtime);
    outcome.map(ExitCode::from)
}

/// Whether stdout's reader has had enough, which is no failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

/// An error as the operator reads it.
fn complaint(spider: Option<&str>, error: &anyhow::Error, secrets: &Secrets) -> String {
    let (who, text) = (spider.map(|name| format!("{name}: ")).unwrap_or_default(), format!("{error:#}"));
    let lines: Vec<_> = secrets.hide(&text).lines().map(|line| printable(line).into_owned()).collect();
    format!("error: {who}{}", lines.join("\n  "))
}

/// Unlike `eprintln!`, this survives a closed stderr.
fn tell(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}
