//! The URLs that name a Redis.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use url::Host;

const FORMS: &str = "write one such as \"redis://localhost:6379/0\", \"redis+sentinel://host:26379,host:26379/master/0\" \
                     or \"redis+cluster://host:6379,host:6379\", with rediss for TLS, and percent-encode any / ? or # \
                     in its password";

/// It prints without its credentials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RedisServer(pub(super) Arc<Settings>);

#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Settings {
    pub topology: Topology,
    pub addresses: Vec<Address>,
    pub db: u32,
    pub login: Login,
    pub sentinel_login: Login,
    pub tls: Option<Tls>,
    shown: String,
}

#[derive(Default, PartialEq, Eq, Hash)]
pub(super) enum Topology {
    #[default]
    Single,
    Sentinel {
        master: String,
    },
    Cluster,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub host: String,
    pub port: u16,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
}

/// The paths of PEM files.
#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Tls {
    pub authority: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

impl FromStr for RedisServer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (place, options) = text.split_once('?').unwrap_or((text, ""));
        // An @ further on is the end of a password that was cut short, and no part of that may be shown.
        let is_whole = !text.contains('#') && options.split('&').all(|pair| !key_of(pair).contains('@'));
        let mut settings = parse(place).filter(|_| is_whole).ok_or_else(|| format!("is not a Redis URL; {FORMS}"))?;
        for pair in options.split('&').filter(|pair| !pair.is_empty()) {
            settings.set(pair)?;
        }
        if settings.topology == Topology::Cluster && settings.db != 0 {
            return Err("names a database, but a cluster has only number 0; leave it out".into());
        }
        if settings.tls.as_ref().is_some_and(|tls| tls.certificate.is_some() != tls.key.is_some()) {
            return Err("needs both ssl_certfile and ssl_keyfile, or neither".into());
        }
        Ok(Self(Arc::new(settings)))
    }
}

fn key_of(pair: &str) -> &str {
    pair.split_once('=').map_or(pair, |(key, _)| key)
}

fn parse(text: &str) -> Option<Settings> {
    let (scheme, rest) = text.split_once("://")?;
    let scheme = scheme.to_ascii_lowercase();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let mut segments = path.split('/').filter(|segment| !segment.is_empty());

    let (protocol, kind) = scheme.split_once(['+', '-']).unwrap_or((&scheme, ""));
    let tls = match protocol {
        "redis" => None,
        "rediss" => Some(Tls::default()),
        _ => return None,
    };
    let (topology, port) = match kind {
        "" if !hosts.contains(',') => (Topology::Single, 6379),
        "sentinel" => (Topology::Sentinel { master: decoded(segments.next()?)? }, 26379),
        "cluster" => (Topology::Cluster, 6379),
        _ => return None,
    };
    let settings = Settings {
        topology,
        addresses: hosts.split(',').map(|host| address(host.trim(), port)).collect::<Option<_>>()?,
        db: segments.next().map_or(Ok(0), str::parse).ok()?,
        login: Login { user: decoded(user), password: decoded(password) },
        tls,
        shown: format!("{scheme}://{hosts}{path}"),
        ..Settings::default()
    };
    (segments.next().is_none() && !path.contains('@')).then_some(settings)
}

fn address(text: &str, default_port: u16) -> Option<Address> {
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()?),
        None => (text, default_port),
    };
    Some(Address { host: Host::parse(host).ok()?.to_string().trim_matches(['[', ']']).into(), port })
}

fn decoded(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| percent_decode_str(text).decode_utf8_lossy().into_owned())
}

impl Settings {
    fn set(&mut self, pair: &str) -> Result<(), String> {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let has_sentinels = matches!(self.topology, Topology::Sentinel { .. });
        let option = match (key, &mut self.tls) {
            ("ssl_ca_certs", Some(tls)) => &mut tls.authority,
            ("ssl_certfile", Some(tls)) => &mut tls.certificate,
            ("ssl_keyfile", Some(tls)) => &mut tls.key,
            ("sentinel_username", _) if has_sentinels => &mut self.sentinel_login.user,
            ("sentinel_password", _) if has_sentinels => &mut self.sentinel_login.password,
            _ => {
                return Err("has an option that doesn't apply. After the ?, rediss takes ssl_ca_certs, ssl_certfile \
                            and ssl_keyfile, and Sentinel takes sentinel_username and sentinel_password"
                    .into());
            }
        };
        *option = decoded(value);
        Ok(())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl fmt::Display for RedisServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.shown)
    }
}

impl fmt::Debug for RedisServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_host_gets_its_topologys_port() {
        let server: RedisServer = " REDISS+sentinel://a,[::1],b:7/main/2?sentinel_password=x ".parse().unwrap();
        let addresses: Vec<_> = server.0.addresses.iter().map(Address::to_string).collect();
        assert_eq!(addresses, ["a:26379", "::1:26379", "b:7"]);
        assert_eq!((server.0.db, server.to_string().as_str()), (2, "rediss+sentinel://a,[::1],b:7/main/2"));
    }

    #[test]
    fn a_url_that_would_not_do_what_it_says_is_refused() {
        let urls = "redis://a,b redis+sentinel://a redis+cluster://a/1 redis://a?ssl_ca_certs=x rediss://a#insecure \
                    rediss://a?ssl_cert_reqs=none rediss://a?ssl_keyfile=k redis://a/x redis:// http://a \
                    redis+sentinel://u:12/3@a";
        for url in urls.split(' ') {
            assert!(url.parse::<RedisServer>().is_err(), "{url}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded::seeded())]

        #[test]
        fn any_password_is_read_back_and_never_shown(password in ".{1,20}") {
            let encoded = utf8_percent_encode(&password, NON_ALPHANUMERIC);
            let server: RedisServer = format!("redis+cluster://me:{encoded}@a:1,b:2").parse().unwrap();
            prop_assert_eq!(server.0.login.password.as_ref(), Some(&password));
            prop_assert_eq!(server.to_string(), "redis+cluster://a:1,b:2");
        }
    }
}
