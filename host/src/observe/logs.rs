//! A spider's logs. Each spider has a tracing subscriber of its own, in which an event's target is its channel.

use std::cell::RefCell;
use std::fmt::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

use super::channels::{BUILT_IN, Channels};
use super::{Recent, printable};
use crate::config::{Log, LogFormat, Secrets};

/// Logs to a channel, with the fields and message of `tracing::info!`. A field named `channel` picks another.
macro_rules! log {
    ($logs:expr, $channel:literal, $($event:tt)+) => {
        $logs.within(|| tracing::info!(target: $channel, $($event)+))
    };
}
pub(crate) use log;

#[derive(Clone)]
pub struct Logs {
    dispatch: Dispatch,
    sink: Option<Sink>,
    pub recent: Recent,
}

/// Lines of text, each with its channel's name in place of the time.
pub type Captured = Arc<Mutex<Vec<String>>>;

#[derive(Clone)]
enum Sink {
    Files(Arc<Mutex<Channels>>),
    Memory(Captured),
}

impl Logs {
    pub fn open(folder: PathBuf, config: &Log, secrets: &Secrets, recent: Recent) -> Self {
        Self::to(Sink::Files(Arc::new(Mutex::new(Channels::new(folder, config)))), config.clone(), secrets, recent)
    }

    /// Logs that touch no file.
    pub fn capture(config: &Log, secrets: &Secrets) -> (Self, Captured) {
        let (lines, config) = (Captured::default(), Log { format: LogFormat::Text, ..config.clone() });
        (Self::to(Sink::Memory(lines.clone()), config, secrets, Recent::default()), lines)
    }

    fn to(sink: Sink, config: Log, secrets: &Secrets, recent: Recent) -> Self {
        let writer = Writer { sink: sink.clone(), config, secrets: secrets.clone(), recent: recent.clone() };
        Self { dispatch: Dispatch::new(writer), sink: Some(sink), recent }
    }

    pub fn none() -> Self {
        Self { dispatch: Dispatch::none(), sink: None, recent: Recent::default() }
    }

    pub fn within(&self, emit: impl FnOnce()) {
        if self.sink.is_some() {
            tracing::dispatcher::with_default(&self.dispatch, emit);
        }
    }

    pub fn flush(&self) {
        if let Some(Sink::Files(channels)) = &self.sink {
            channels.lock().flush();
        }
    }
}

/// Whether a spider may log under this name: it becomes a file's name, and the host's records can't be forged.
pub fn is_spider_channel(name: &str) -> bool {
    let is_file_name =
        (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    is_file_name && !BUILT_IN[2..].iter().any(|reserved| reserved.eq_ignore_ascii_case(name))
}

struct Writer {
    sink: Sink,
    config: Log,
    secrets: Secrets,
    recent: Recent,
}

impl Subscriber for Writer {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> tracing::subscriber::Interest {
        use tracing::subscriber::Interest;
        if BUILT_IN.contains(&metadata.target()) { Interest::sometimes() } else { Interest::never() }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::INFO)
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        match metadata.target() {
            "requests" => self.config.requests,
            "responses" => self.config.responses,
            "items" => self.config.items,
            _ => true,
        }
    }

    fn event(&self, event: &Event<'_>) {
        thread_local!(static TEXT: RefCell<String> = const { RefCell::new(String::new()) });
        TEXT.with_borrow_mut(|text| {
            text.clear();
            let mut line = Line { text, format: self.config.format, secrets: &self.secrets, channel: None };
            line.begin();
            let after_time = line.text.len();
            event.record(&mut line);
            line.end();
            let channel = line.channel.as_deref().unwrap_or(event.metadata().target());
            if !BUILT_IN[2..].contains(&channel) {
                let is_text = self.config.format == LogFormat::Text;
                self.recent.log(channel, line.text[if is_text { after_time } else { 0 }..].trim());
            }
            match &self.sink {
                Sink::Files(channels) => channels.lock().append(channel, line.text.as_bytes()),
                Sink::Memory(lines) => lines.lock().push(format!("[{channel}]{}", line.text[after_time..].trim_end())),
            }
        });
    }

    // The logs have no spans.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

struct Line<'a> {
    text: &'a mut String,
    format: LogFormat,
    secrets: &'a Secrets,
    channel: Option<String>,
}

impl Line<'_> {
    fn begin(&mut self) {
        let now = Timestamp::now();
        let _ = match self.format {
            LogFormat::Text => write!(self.text, "{now:.3}"),
            LogFormat::Json => write!(self.text, "{{\"time\":\"{now:.3}\""),
        };
    }

    fn field(&mut self, name: &str, value: impl fmt::Display) {
        let _ = match self.format {
            LogFormat::Text if name == "message" => write!(self.text, " {value}"),
            LogFormat::Text => write!(self.text, " {name}={value}"),
            LogFormat::Json => write!(self.text, ",\"{name}\":{value}"),
        };
    }

    fn end(&mut self) {
        self.text.push_str(if self.format == LogFormat::Json { "}\n" } else { "\n" });
    }
}

impl Visit for Line<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "channel" {
            self.channel = Some(value.to_lowercase());
            return;
        }
        let value = self.secrets.hide(value);
        match self.format {
            LogFormat::Text => self.field(field.name(), printable(&value)),
            LogFormat::Json => self.field(field.name(), serde_json::Value::from(value)),
        }
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.field(field.name(), value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
