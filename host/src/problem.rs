//! Why a task didn't end as done, and what becomes of it.

use std::borrow::Cow;
use std::time::Duration;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub reason: Reason,
    /// What happened and what to do. The spider and the task's URL are added where it is shown.
    pub message: String,
    /// How long the server asked us to stay away.
    pub retry_after: Option<Duration>,
}

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), retry_after: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Status(u16),
    Timeout,
    Dns,
    Connect,
    Tls,
    BrokenResponse,
    RobotsUnavailable,
    TooLarge,
    Redirects,
    PrivateAddress,
    Banned,
    SessionExpired,
    /// Its session is logging in, the store is out of reach, or no file can be opened.
    NotNow,
    OutOfScope,
    Callback,
    QueueFull,
    StateFull,
    BadMessage,
    /// The table of rows can't be read.
    Source,
    /// An output can never take this item.
    Rejected,
    Robots,
    OffSite,
    Denied,
    NotAllowed,
    TooDeep,
    Malformed,
    Binary,
    Duplicate,
    MaxPages,
    RunTime,
    Reset,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// Worth another attempt, and a failure once those are used up.
    Retry,
    /// Not attempted yet, and so not charged to its retries.
    Postpone,
    Fail,
    /// Left out on purpose.
    Skip,
}

impl Reason {
    pub fn fate(self) -> Fate {
        use Reason::*;
        match self {
            Status(408 | 429 | 500..=599) | Timeout | Dns | Connect | BrokenResponse | RobotsUnavailable | Banned => {
                Fate::Retry
            }
            Source => Fate::Retry,
            NotNow => Fate::Postpone,
            Status(_) | Tls | TooLarge | Redirects | PrivateAddress | SessionExpired | OutOfScope | Callback
            | QueueFull | StateFull | BadMessage | Rejected => Fate::Fail,
            Robots | OffSite | Denied | NotAllowed | TooDeep | Malformed | Binary | Duplicate | MaxPages | RunTime
            | Reset => Fate::Skip,
        }
    }

    /// The name under which it is counted and stored.
    pub fn label(self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Self::Status(status) => return format!("http-{status}").into(),
            Self::Timeout => "timeout",
            Self::Dns => "dns",
            Self::Connect => "connect",
            Self::Tls => "tls",
            Self::BrokenResponse => "broken-response",
            Self::RobotsUnavailable => "robots-unavailable",
            Self::TooLarge => "too-large",
            Self::Redirects => "redirects",
            Self::PrivateAddress => "private-address",
            Self::Banned => "banned",
            Self::SessionExpired => "session-expired",
            Self::NotNow => "not-now",
            Self::OutOfScope => "out-of-scope",
            Self::Callback => "callback",
            Self::QueueFull => "queue-full",
            Self::Robots => "robots",
            Self::OffSite => "off-site",
            Self::Denied => "denied",
            Self::NotAllowed => "not-allowed",
            Self::TooDeep => "too-deep",
            Self::Malformed => "malformed",
            Self::Binary => "binary",
            Self::Duplicate => "duplicate",
            Self::MaxPages => "max-pages",
            Self::Rejected => "rejected",
            Self::Reset => "reset",
            Self::BadMessage => "bad-message",
            Self::Source => "source",
            Self::StateFull => "state-full",
            Self::RunTime => "run-time",
        })
    }
}
