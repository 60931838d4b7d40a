//! The `[proxy]` table, and proxies' addresses as people type them.

use std::fmt;
use std::slice;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use url::Url;

use super::reader::Reader;
use super::secrets::HIDDEN;
use super::tree::{Node, Value};
use super::values::{Parsed, flag, time_limit, word};
use crate::redis_server::RedisServer;

#[derive(Debug, Clone)]
pub struct Proxying {
    pub source: ProxySource,
    /// Whether the default session keeps to one proxy too.
    pub sticky: bool,
    pub timeout: Duration,
}

#[derive(Debug, Clone)]
pub enum ProxySource {
    List(Vec<ProxyUrl>),
    Pool(ProxyPool),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ProxyPool {
    pub server: RedisServer,
    pub key: String,
}

/// It prints without its credentials.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProxyUrl {
    pub protocol: ProxyProtocol,
    /// As `host:port`.
    pub address: String,
    /// The user and the password, decoded.
    pub login: Option<(String, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProxyProtocol {
    Http,
    Socks5,
}

impl ProxyUrl {
    /// What the HTTP client takes. With `socks5h` the proxy resolves names, so that no DNS query goes out directly.
    pub fn with_credentials(&self) -> String {
        let scheme = if self.protocol == ProxyProtocol::Http { "http" } else { "socks5h" };
        let encode = |text: &str| percent_encode(text.as_bytes(), NON_ALPHANUMERIC).to_string();
        let login = self.login.as_ref().map(|(user, password)| format!("{}:{}@", encode(user), encode(password)));
        format!("{scheme}://{}{}", login.unwrap_or_default(), self.address)
    }
}

impl FromStr for ProxyUrl {
    type Err = String;

    fn from_str(text: &str) -> Parsed<Self> {
        let (scheme, rest) = split_scheme(text.trim());
        let (protocol, usual_port) = match scheme.map(str::to_ascii_lowercase).as_deref() {
            None => (ProxyProtocol::Http, None),
            Some("http") => (ProxyProtocol::Http, Some(80)),
            Some("socks5" | "socks5h") => (ProxyProtocol::Socks5, Some(1080)),
            Some(_) => return Err("must start with http:// or socks5://; either kind carries https pages too".into()),
        };
        // The last `@` ends the password, so that it may hold any character as it is.
        let (login, place) = rest.rsplit_once('@').map_or((None, rest), |(login, place)| (Some(login), place));
        let decode = |text| percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), String::from);
        let login = login.map(|login| login.split_once(':').unwrap_or((login, "")));
        let login = login.map(|(user, password)| (decode(user), decode(password)));
        // A scheme with no default port, since `Url` drops one that equals the default.
        let url = Url::parse(&format!("proxy://{place}")).ok().filter(|url| matches!(url.path(), "" | "/"));
        let address = url.and_then(|url| {
            let port = url.port().or(usual_port).filter(|port| *port > 0)?;
            Some(format!("{}:{port}", url::Host::parse(url.host_str()?).ok()?))
        });
        let address =
            address.ok_or("is not a proxy's address; write [http:// or socks5://][user:password@]host:port")?;
        Ok(Self { protocol, address, login })
    }
}

fn split_scheme(text: &str) -> (Option<&str>, &str) {
    let parts = text.split_once("://").filter(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    parts.map_or((None, text), |(scheme, rest)| (Some(scheme), rest))
}

impl fmt::Display for ProxyUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.protocol == ProxyProtocol::Http { "http" } else { "socks5" }, self.address)
    }
}

impl fmt::Debug for ProxyUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub fn read(reader: &Reader<'_>) -> Option<Proxying> {
    let entry = |text: &str| Some(text).filter(|text| !text.trim().is_empty()).map(str::parse).transpose();
    let entries: Vec<Option<ProxyUrl>> = reader.list("proxy.urls", entry);
    let server = reader.optional("proxy.pool", str::parse);
    let key = reader.get("proxy.pool_key", word);
    let (sticky, timeout) = (reader.get("proxy.sticky", flag), reader.get("proxy.timeout", time_limit));

    let refuse = |why| {
        reader.problem(reader.node("proxy.urls")?, "proxy.urls", why);
        None
    };
    let source = match (server, entries.is_empty()) {
        (None, true) => return None,
        (Some(server), true) => ProxySource::Pool(ProxyPool { server, key }),
        (Some(_), false) => return refuse("can't be used with proxy.pool; keep one, or write `urls = []`"),
        // An empty variable must not send a crawl out directly.
        (None, false) if entries.iter().all(Option::is_none) => {
            return refuse("has only blank entries; list a proxy, or write [] to crawl without one");
        }
        (None, false) => ProxySource::List(entries.into_iter().flatten().collect()),
    };
    Some(Proxying { source, sticky, timeout })
}

/// Blanks the credentials in what messages and `check` quote, even where the text is no URL.
pub fn mask(tree: &mut Node) {
    for key in ["proxy.urls", "proxy.pool"] {
        let nodes = match tree.get_mut(key) {
            Some(Node { value: Value::Array(items), .. }) => items,
            Some(node) => slice::from_mut(node),
            None => continue,
        };
        for node in nodes {
            if let Value::Text { written, .. } = &mut node.value {
                *written = masked(written);
            }
        }
    }
}

pub fn masked(text: &str) -> String {
    let (scheme, rest) = split_scheme(text.trim());
    let scheme = scheme.map(|scheme| format!("{scheme}://")).unwrap_or_default();
    match (rest.rsplit_once('@'), rest.match_indices(':').nth(1)) {
        (Some((_, place)), _) => format!("{scheme}{HIDDEN}@{place}"),
        // Some sellers list their proxies as host:port:user:password.
        (None, Some((at, _))) if !rest.starts_with('[') => format!("{scheme}{}:{HIDDEN}", &rest[..at]),
        (None, _) => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn addresses_are_read_as_people_type_them() {
        let read = |text: &str| text.parse::<ProxyUrl>().map(|url| url.to_string());
        for text in ["proxy.test:80", " HTTP://Proxy.Test:80/ ", "http://proxy.test", "me:p/a@s#s@proxy.test:80"] {
            assert_eq!(read(text).as_deref(), Ok("http://proxy.test:80"), "{text}");
        }
        assert_eq!(read("SOCKS5H://[::1]").as_deref(), Ok("socks5://[::1]:1080"));
        for text in ["proxy.test", "socks4://a:1", "a:0", "a:99999", "a:1:user:password", "a:1/list.txt", "a:1, b:2"] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded::seeded())]

        #[test]
        fn any_password_is_kept_whole_and_never_shown(password in "[^%]{0,20}") {
            let text = format!("me:{password}@proxy.test:1");
            let url: ProxyUrl = format!("http://{text}").parse().unwrap();
            prop_assert_eq!(&url.login, &Some(("me".into(), password)));
            prop_assert_eq!(&url.with_credentials().parse::<ProxyUrl>().unwrap(), &url);
            prop_assert_eq!(masked(&format!("http://{text}")), "http://***@proxy.test:1");
        }
    }
}
