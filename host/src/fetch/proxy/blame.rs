//! What a request's failure says of the proxy that carried it.

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, SERVER, VIA};

use super::probe::BAD_LOGIN;
use crate::problem::{Problem, Reason};

/// The HTTP client keeps these errors' types private, so they are known by their words.
const LOGIN_ERRORS: [&str; 5] = [
    BAD_LOGIN,
    "proxy authorization required",
    "credentials not accepted",
    "does not support user/pass authentication",
    "implements authentication incorrectly",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    /// The site has answered, so the proxy works.
    Site,
    Login,
    /// A dead site and a broken proxy look alike, until another proxy is tried.
    Unclear,
    /// The site may be refusing this proxy, or everyone.
    Forbidden,
    Throttled,
}

/// `is_relayed` says that the proxy could read the request, and so could have answered it itself.
pub fn blame(problem: &Problem, is_relayed: bool) -> Blame {
    match problem.reason {
        Reason::Connect if LOGIN_ERRORS.iter().any(|words| problem.message.contains(words)) => Blame::Login,
        Reason::Connect | Reason::Timeout | Reason::Tls | Reason::BrokenResponse => Blame::Unclear,
        Reason::Status(502..=504) if is_relayed && problem.retry_after.is_none() => Blame::Unclear,
        Reason::Status(403) => Blame::Forbidden,
        Reason::Status(429) => Blame::Throttled,
        _ => Blame::Site,
    }
}

/// Refuses an error page that an HTTP proxy wrote itself.
pub fn refuse_own_page(status: StatusCode, headers: &HeaderMap) -> Result<(), Problem> {
    let says = |name: &str, word| {
        headers.get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(word))
    };
    // A proxy adds Via to what it passes on. Squid adds it to its own pages too, and RFC 9209 has Proxy-Status.
    let is_unsigned = status == StatusCode::PROXY_AUTHENTICATION_REQUIRED || says(SERVER.as_str(), "tinyproxy");
    let is_own =
        is_unsigned && !headers.contains_key(VIA) || says("x-squid-error", "ERR_") || says("proxy-status", "error=");
    match status.as_u16() {
        // tinyproxy answers a wrong password with 401.
        401 | 407 if is_own => Err(Problem::new(Reason::Connect, format!("the proxy answered {status}: {BAD_LOGIN}"))),
        400.. if is_own => Err(Problem::new(Reason::Connect, format!("can't connect: the proxy answered {status}"))),
        _ => Ok(()),
    }
}
