//! Progress on stderr: a live line for each spider on a terminal, and a line now and then in a pipe.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::tell;
use crate::engine::Spider;
use crate::observe::{printable, progress};
use crate::store::{Group, Store};

const LIVE_PERIOD: Duration = Duration::from_millis(200);
const PIPE_PERIOD: Duration = Duration::from_secs(5);

const OUTAGE_PERIOD: Duration = Duration::from_secs(2);
const OUTAGE_REMINDER: Duration = Duration::from_secs(60);

/// The speed that is shown is that of about this much time.
const SPEED_WINDOW: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Board {
    live: Option<MultiProgress>,
}

impl Board {
    /// `items_on_stdout` keeps live lines off a terminal that the items scroll through.
    pub fn new(items_on_stdout: bool) -> Self {
        let target = ProgressDrawTarget::stderr();
        let is_live = !(target.is_hidden() || items_on_stdout && io::stdout().is_terminal());
        Self { live: is_live.then(|| MultiProgress::with_draw_target(target)) }
    }

    pub fn say(&self, text: &str) {
        match &self.live {
            Some(live) => live.suspend(|| tell(text)),
            None => tell(text),
        }
    }

    /// Says so, now and then, while `work` waits for a store that is out of reach.
    pub async fn mind<T>(&self, name: &str, store: &dyn Store, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        let mut told = None;
        loop {
            if let Ok(done) = tokio::time::timeout(OUTAGE_PERIOD, &mut work).await {
                return done;
            }
            match store.outage() {
                Some(outage) if told.is_none_or(|told: Instant| told.elapsed() >= OUTAGE_REMINDER) => {
                    self.say(&format!("{name}: {}", printable(&outage)));
                    told = Some(Instant::now());
                }
                None if told.take().is_some() => self.say(&format!("{name}: the store is back")),
                _ => {}
            }
        }
    }

    /// Shows a spider's progress for as long as `work` takes.
    pub async fn watch<T>(&self, spider: &Spider, work: impl Future<Output = T>) -> T {
        let bar = self.live.as_ref().map(|live| {
            let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
            live.add(ProgressBar::new_spinner().with_style(style))
        });
        let done = tokio::select! {
            done = self.mind(&spider.config.name, &*spider.store, work) => done,
            never = self.show(spider, bar.as_ref()) => match never {},
        };
        bar.inspect(|bar| bar.finish_and_clear());
        done
    }

    async fn show(&self, spider: &Spider, bar: Option<&ProgressBar>) -> std::convert::Infallible {
        let mut samples = VecDeque::<(Instant, i64)>::new();
        loop {
            if let Ok(status) = spider.store.status().await
                && let Some(run) = status.run
            {
                let (now, done) = (Instant::now(), run.counts.total(Group::Done));
                while samples.get(1).is_some_and(|(at, _)| now - *at >= SPEED_WINDOW) {
                    samples.pop_front();
                }
                if let Some((at, before)) = samples.front() {
                    let speed = (done - before) as f64 / (now - *at).as_secs_f64();
                    let mut line = format!("{}: {}, {speed:.1} pages/s", spider.config.name, progress(&run.counts));
                    for failing in status.outputs.iter().filter(|output| output.error.is_some() && !output.removed) {
                        line += &format!("; {}", printable(&failing.to_string()));
                    }
                    if let Some(waiting) = spider.waiting() {
                        line += &format!("; {}", printable(&spider.config.secrets.hide(&waiting)));
                    }
                    match bar {
                        Some(bar) => bar.set_message(line),
                        None => tell(&line),
                    }
                }
                samples.push_back((now, done));
            }
            bar.inspect(|bar| bar.tick());
            tokio::time::sleep(if bar.is_some() { LIVE_PERIOD } else { PIPE_PERIOD }).await;
        }
    }
}
