//! The unit of work: a callback to run, with the request to fetch for it if it needs one.
//!
//! Tasks are stored as JSON, so a field may be added with a default but never renamed.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    pub work: Work,
    #[serde(default, skip_serializing_if = "is_default")]
    pub callback: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Box<RawValue>>,
    /// Links between a start URL and this task.
    #[serde(default, skip_serializing_if = "is_default")]
    pub depth: u32,
    /// Attempts that have failed so far.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Start,
    Step,
    Fetch(Box<Request>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub url: Url,
    /// The page that led here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub referrer: Option<String>,
}

impl Task {
    pub fn new(work: Work, callback: &str) -> Self {
        Self { work, callback: callback.to_owned(), state: None, depth: 0, attempts: 0 }
    }

    pub fn request(&self) -> Option<&Request> {
        match &self.work {
            Work::Fetch(request) => Some(request),
            Work::Start | Work::Step => None,
        }
    }

    /// What messages call this task.
    pub fn subject(&self) -> &str {
        match &self.work {
            Work::Start => "start",
            Work::Step => &self.callback,
            Work::Fetch(request) => request.url.as_str(),
        }
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).expect("a task holds only what JSON can express")
    }

    pub fn decode(stored: &str) -> serde_json::Result<Self> {
        serde_json::from_str(stored)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
