//! `silkpen push`.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::target::Target;
use super::{Outcome, tell};
use crate::config::Usage;
use crate::control::{Access, Control, Pushed, Pusher, Rows};
use crate::observe::{counted, printable, shortened};
use crate::store::Failure;
use crate::task::Task;

/// Give a spider URLs to crawl
#[derive(Debug, clap::Args)]
pub struct Push {
    /// The spider
    name: String,
    /// URLs, or JSON such as {"url": "…", "meta": {…}} [default: the lines of stdin]
    #[arg(value_name = "URL")]
    messages: Vec<String>,
    /// A file with one of those on each line, or - for stdin
    #[arg(long, short)]
    file: Option<PathBuf>,
}

impl Push {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let (list, has_refused) = (Cell::new(self.list()?), Cell::new(false));
        let push = async |control: &Control| {
            let (name, mut pusher) = (&control.config.name, Pusher::new(control));
            if self.file.as_deref().and_then(Path::extension).is_some_and(|kind| kind.eq_ignore_ascii_case("csv")) {
                pusher.rows = Rows::Csv;
            }
            let refuse = |place: String, refusal: &Failure| {
                let task = Task::decode(&refusal.task).ok();
                let text = control.config.secrets.hide(task.as_ref().map_or("?", Task::subject));
                tell(&printable(&format!("error: {name}: {place}: {}: {}", shortened(&text, 200), refusal.message)));
            };
            for (message, number) in self.messages.iter().zip(1..) {
                pusher.add(message.as_bytes()).inspect(|refusal| refuse(format!("URL {number}"), refusal));
            }
            let mut done = pusher.flush().await;
            if let Some(list) = list.take().filter(|_| done.is_ok()) {
                done = pusher.list(list, |number, refusal| refuse(format!("line {number}"), refusal)).await;
            }
            let Pushed { pushed, set_aside } = pusher.total;
            let mut line = format!("{name}: pushed {}", counted(pushed as i64, "URL"));
            done.with_context(|| format!("it stopped after {}", counted(pushed as i64, "URL")))?;
            if set_aside > 0 {
                has_refused.set(true);
                line += &format!(", and set aside {} for `silkpen failures`", counted(set_aside as i64, "message"));
            }
            if pushed > 0 && control.nodes().await? == 0 {
                line += ". No host is running: the next `silkpen run` crawls them";
            }
            tell(&line);
            Ok(())
        };
        let outcome = Target::named(&self.name).each(root, Access::Create, push).await?;
        Ok(if has_refused.get() { outcome.max(Outcome::Failure) } else { outcome })
    }

    fn list(&self) -> Result<Option<Box<dyn Read>>> {
        Ok(match &self.file {
            None if !self.messages.is_empty() => None,
            None if io::stdin().is_terminal() => bail!(Usage("give URLs, `--file FILE`, or a list on stdin".into())),
            Some(path) if path != Path::new("-") => {
                Some(Box::new(File::open(path).with_context(|| Usage(format!("{} can't be read", path.display())))?))
            }
            _ => Some(Box::new(io::stdin())),
        })
    }
}
