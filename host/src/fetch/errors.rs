//! The HTTP client's errors, sorted by what they mean for the request.

use std::error::Error;
use std::io;

use crate::machine::is_out_of_files;
use crate::problem::{Problem, Reason};

pub fn explain(error: &reqwest::Error) -> Problem {
    let mut cause: &(dyn Error + 'static) = error;
    loop {
        if let Some(problem) = cause.downcast_ref::<Problem>() {
            return problem.clone();
        }
        if let Some(problem) = cause.downcast_ref().and_then(shortage) {
            return problem;
        }
        if let Some(tls) = cause.downcast_ref::<rustls::Error>() {
            let advice = match tls {
                rustls::Error::InvalidCertificate(_) => {
                    ". A certificate must be in date, be for this host, and come from a public authority or one in `fetch.ca`"
                }
                _ => "",
            };
            return Problem::new(Reason::Tls, format!("TLS failed: {tls}{advice}"));
        }
        // An `io::Error` hides the error that it wraps from `source`.
        let wrapped = cause.downcast_ref::<io::Error>().and_then(|io| Some(io.get_ref()? as &(dyn Error + 'static)));
        match wrapped.or_else(|| cause.source()) {
            Some(deeper) => cause = deeper,
            None if error.is_connect() => return Problem::new(Reason::Connect, format!("can't connect: {cause}")),
            None => return Problem::new(Reason::BrokenResponse, format!("the response is cut or malformed: {cause}")),
        }
    }
}

/// What this machine lacks is no fault of the site or the proxy, and costs the request none of its retries.
pub fn shortage(error: &io::Error) -> Option<Problem> {
    is_out_of_files(error).then(|| Problem::new(Reason::NotNow, format!("{error}. Raise `ulimit -n`")))
}

pub fn is_unexpected_end(error: &reqwest::Error) -> bool {
    std::iter::successors(error.source(), |&cause| cause.source())
        .any(|cause| cause.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == io::ErrorKind::UnexpectedEof))
}
