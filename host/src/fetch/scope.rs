//! Which URLs a spider may go to.

use url::{Host, Url};

use crate::config::{HostRule, Scope};
use crate::problem::{Problem, Reason};

/// Judges a link that would be queued at this depth. The patterns don't apply to where a spider starts.
pub fn judge_link(scope: &Scope, url: &Url, depth: u32) -> Result<(), Reason> {
    if !scope.hosts.iter().any(|rule| covers(rule, url)) {
        Err(Reason::OffSite)
    } else if depth == 0 {
        Ok(())
    } else if is_denied(scope, url) {
        Err(Reason::Denied)
    } else if !scope.allow.is_empty() && !scope.allow.iter().any(|pattern| pattern.is_match(url.as_str())) {
        Err(Reason::NotAllowed)
    } else if scope.max_depth.is_some_and(|max| depth > max) {
        Err(Reason::TooDeep)
    } else {
        Ok(())
    }
}

/// Judges where a redirect leads. `scope.allow` chooses among links, and so has had its say.
pub fn judge_redirect(scope: &Scope, to: &Url) -> Result<(), Problem> {
    if !scope.redirects_anywhere && judge_link(scope, to, 0).is_err() {
        let host = &to[url::Position::BeforeHost..url::Position::AfterPort];
        let message =
            format!("it redirects to {to}, which is another host. To allow that, add \"{host}\" to `scope.hosts`");
        Err(Problem::new(Reason::OffSite, message))
    } else if is_denied(scope, to) {
        Err(Problem::new(Reason::Denied, format!("it redirects to {to}, which matches `scope.deny`")))
    } else {
        Ok(())
    }
}

fn is_denied(scope: &Scope, url: &Url) -> bool {
    scope.deny.iter().any(|pattern| pattern.is_match(url.as_str()))
}

fn covers(rule: &HostRule, url: &Url) -> bool {
    let host = match (&rule.host, url.host()) {
        (Host::Domain(ours), Some(Host::Domain(theirs))) if rule.subdomains => is_within(theirs, ours),
        (ours, theirs) => theirs.is_some_and(|theirs| theirs == *ours),
    };
    host && rule.port.is_none_or(|port| url.port_or_known_default() == Some(port))
}

/// Whether `name` is `domain` or one of its subdomains.
pub fn is_within(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(host: &str, port: Option<u16>) -> Scope {
        let hosts = vec![HostRule { host: Host::parse(host).unwrap(), port, subdomains: true }];
        Scope {
            hosts,
            allow: vec![],
            deny: vec![],
            max_depth: None,
            max_pages: None,
            sitemaps: false,
            redirects_anywhere: false,
        }
    }

    fn judge(scope: &Scope, url: &str) -> Result<(), Reason> {
        judge_link(scope, &url.parse().unwrap(), 1)
    }

    #[test]
    fn a_host_covers_its_subdomains_and_nothing_that_only_looks_like_it() {
        let scope = scope("shop.example", None);
        for url in ["https://shop.example/", "http://m.SHOP.example:8080/"] {
            assert_eq!(judge(&scope, url), Ok(()), "{url}");
        }
        for url in
            ["https://myshop.example/", "https://shop.example.other.example/", "https://shop.example@other.example/"]
        {
            assert_eq!(judge(&scope, url), Err(Reason::OffSite), "{url}");
        }
    }

    #[test]
    fn a_port_narrows_a_host() {
        let scope = scope("shop.example", Some(443));
        assert_eq!(judge(&scope, "https://shop.example/"), Ok(()));
        assert_eq!(judge(&scope, "http://shop.example/"), Err(Reason::OffSite));
    }
}
