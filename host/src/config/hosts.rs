//! The keys that name places: `start_urls`, `scope.hosts` and `fetch.allow_private`.

use std::collections::HashSet;
use std::iter;
use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;
use url::{Host, Url};

use super::reader::Reader;
use super::values::Parsed;
use super::{HostRule, PrivateRule};

/// The start URLs, and the hosts that are in scope.
pub fn read(reader: &Reader<'_>) -> (Vec<Url>, Vec<HostRule>) {
    let listed = reader.list("scope.hosts", host_rule);
    let index: HashSet<_> = listed.iter().collect();
    let urls = reader.list("start_urls", |text| {
        let url = start_url(text)?;
        if !index.is_empty() && !covering_rules(&url).any(|rule| index.contains(&rule)) {
            let place = &url[url::Position::BeforeHost..url::Position::AfterPort];
            return Err(format!("is outside scope.hosts; add \"{place}\" to that list"));
        }
        Ok(url)
    });
    if !listed.is_empty() {
        return (urls, listed);
    }
    let mut seen = HashSet::new();
    let implied = urls.iter().flat_map(HostRule::implied_by).filter(|rule| seen.insert(rule.clone())).collect();
    (urls, implied)
}

fn start_url(text: &str) -> Parsed<Url> {
    match Url::parse(text) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(url),
        Ok(url) if text.contains("://") => {
            Err(format!("has the scheme {}; only http and https are crawled", url.scheme()))
        }
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err("has no scheme; begin it with https:// or http://".into())
        }
        Err(error) => Err(format!("is not a URL: {error}")),
    }
}

impl HostRule {
    /// The URL's host, with and without www.
    pub fn implied_by(url: &Url) -> impl Iterator<Item = Self> {
        let twin =
            url.domain().map(|name| name.strip_prefix("www.").map_or_else(|| format!("www.{name}"), String::from));
        let hosts = url.host().map(|host| host.to_owned()).into_iter().chain(twin.map(Host::Domain));
        hosts.map(|host| HostRule { host, port: url.port(), subdomains: false })
    }
}

/// Every entry of `scope.hosts` that would take the URL in.
fn covering_rules(url: &Url) -> impl Iterator<Item = HostRule> {
    let parents = iter::successors(url.domain(), |name| Some(name.split_once('.')?.1)).skip(1);
    let hosts = url.host().map(|host| host.to_owned()).into_iter().chain(parents.map(|name| Host::Domain(name.into())));
    hosts.flat_map(|host| [None, url.port_or_known_default()].map(|port| listed_rule(host.clone(), port)))
}

fn listed_rule(host: Host, port: Option<u16>) -> HostRule {
    HostRule { subdomains: matches!(host, Host::Domain(_)), host, port }
}

fn host_rule(text: &str) -> Parsed<HostRule> {
    let text = text.trim();
    if let Ok(address) = text.parse::<Ipv6Addr>() {
        return Ok(listed_rule(Host::Ipv6(address), None));
    }
    if text.contains('/') {
        return Err(r#"must be a host such as "example.com" or "example.com:8080", not a URL or a path"#.into());
    }
    if text.starts_with(['*', '.']) {
        return Err("needs no wildcard or leading dot: a host includes its subdomains".into());
    }
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => {
            (host, Some(port.parse().ok().filter(|&port| port > 0).ok_or("has no valid port after its colon")?))
        }
        None => (text, None),
    };
    match Host::parse(host) {
        Ok(Host::Domain(name)) if name.contains(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)) => {
            Err(r#"is not one host; a list is written ["a.example", "b.example"]"#.into())
        }
        Ok(host) => Ok(listed_rule(host, port)),
        Err(error) => Err(format!("is not a host: {error}")),
    }
}

pub fn private_rule(text: &str) -> Parsed<PrivateRule> {
    if let Ok(network) = text.trim().parse::<IpNet>() {
        return Ok(PrivateRule::Network(network.trunc()));
    }
    match host_rule(text) {
        Ok(HostRule { host, port: None, .. }) => Ok(match host {
            Host::Domain(name) => PrivateRule::Name(name),
            Host::Ipv4(address) => PrivateRule::Network(IpAddr::from(address).into()),
            Host::Ipv6(address) => PrivateRule::Network(IpAddr::from(address).into()),
        }),
        _ => Err(r#"must be an address, a range such as "10.0.0.0/8" or a host name, with no port"#.into()),
    }
}
