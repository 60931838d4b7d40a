//! Who may ask: whoever has the token, or without one a client on this machine that no other site is driving.

use std::net::IpAddr;
use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::Host;

use super::api::Refusal;
use crate::config::Usage;

/// In the environment, since any user can read a process's arguments.
const TOKEN: &str = "SILKPEN_TOKEN";
const SHORTEST_TOKEN: usize = 16;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Guard {
    token: Option<String>,
}

impl Guard {
    pub fn new(address: IpAddr) -> Result<Self, Usage> {
        Self::with(address, std::env::var_os(TOKEN).map(|token| token.to_string_lossy().trim().to_owned()))
    }

    fn with(address: IpAddr, token: Option<String>) -> Result<Self, Usage> {
        let make = "such as the output of `openssl rand -hex 32`";
        match &token {
            None if !address.is_loopback() => Err(Usage(format!(
                "{address} isn't a loopback address, so it needs a token: set {TOKEN} to a secret, {make}"
            ))),
            Some(token) if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(Usage(format!("{TOKEN} must be {SHORTEST_TOKEN} or more ASCII characters with no space, {make}")))
            }
            _ => Ok(Self { token }),
        }
    }

    fn judge(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        // A browser never adds this header by itself, so no other site can borrow it.
        if let Some(token) = &self.token {
            let (scheme, given) =
                header(AUTHORIZATION.as_str()).and_then(|value| value.split_once(' ')).unwrap_or_default();
            let is_right = verify_slices_are_equal(given.trim().as_bytes(), token.as_bytes()).is_ok();
            let refusal =
                || Refusal(StatusCode::UNAUTHORIZED, format!("send `Authorization: Bearer` and the host's {TOKEN}"));
            return (is_right && scheme.eq_ignore_ascii_case("bearer")).then_some(()).ok_or_else(refusal);
        }
        let host = header(HOST.as_str()).unwrap_or_default();
        // A site that points its own name at loopback is, to the browser, the same origin as we are.
        if !is_loopback(host) {
            let why = format!("without {TOKEN}, this host answers only as localhost or by a loopback address");
            return Err(Refusal(StatusCode::FORBIDDEN, why));
        }
        let is_ours = header(ORIGIN.as_str()).is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
            && header("sec-fetch-site").is_none_or(|site| matches!(site, "same-origin" | "none"));
        is_ours
            .then_some(())
            .ok_or_else(|| Refusal(StatusCode::FORBIDDEN, "the request comes from another site".into()))
    }
}

fn is_loopback(authority: &str) -> bool {
    let name =
        authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(authority, |(name, _)| name);
    match Host::parse(name) {
        Ok(Host::Domain(name)) => name == "localhost",
        Ok(Host::Ipv4(address)) => address.is_loopback(),
        Ok(Host::Ipv6(address)) => address.is_loopback(),
        Err(_) => false,
    }
}

pub async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    match guard.judge(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal @ Refusal(StatusCode::UNAUTHORIZED, _)) => {
            ([(WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
        }
        Err(refusal) => refusal.into_response(),
    }
}

pub async fn harden(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_go_without_a_token_and_a_token_must_be_long() {
        let is_allowed =
            |address: &str, token: Option<&str>| Guard::with(address.parse().unwrap(), token.map(Into::into)).is_ok();
        assert!(
            is_allowed("127.0.0.1", None) && is_allowed("::1", None) && is_allowed("0.0.0.0", Some(&"x".repeat(16)))
        );
        assert!(["0.0.0.0", "::", "192.0.2.1"].iter().all(|address| !is_allowed(address, None)));
        assert!(["", "short", "long enough, with spaces"].iter().all(|token| !is_allowed("127.0.0.1", Some(token))));
    }

    #[test]
    fn a_host_header_is_loopback_only_by_its_whole_name() {
        assert!(["localhost", "LOCALHOST:80", "127.0.0.2:8080", "[::1]", "[::1]:80"].into_iter().all(is_loopback));
        let others = ["", "localhost.example", "127.0.0.1.example:80", "a.example:80@localhost", "0.0.0.0:80"];
        assert!(!others.into_iter().any(is_loopback));
    }
}
