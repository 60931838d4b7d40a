//! One spider's cookie jars, as RFC 6265 has them, within a bound on their memory.

use cookie_store::{Cookie, CookieDomain, CookieExpiration};
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

/// Browsers' limits on a cookie and on a site.
const MAX_COOKIE: usize = 4096;
const PER_SITE: usize = 180;

/// Past this many bytes, the cookies of the sites that were used longest ago are dropped.
const MAX_BYTES: usize = 16 << 20;
const OVERHEAD: usize = 300;

/// A cookie as it is stored.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Received {
    /// The Set-Cookie header, with one character for each byte, since a value can be in any charset.
    line: String,
    from: Url,
    /// In seconds since the Unix epoch.
    expires: Option<i64>,
}

/// A cookie that was set, or with `None` removed.
pub struct Change {
    pub session: String,
    /// The cookie's domain, name and path, which identify it.
    pub key: String,
    pub cookie: Option<Received>,
}

#[derive(Default)]
pub struct Jars {
    /// By session and registrable domain.
    sites: HashMap<(String, String), Site>,
    bytes: usize,
    clock: u64,
}

#[derive(Default)]
struct Site {
    /// Oldest first.
    cookies: Vec<Kept>,
    used: u64,
}

struct Kept {
    key: String,
    cookie: Cookie<'static>,
    received: Received,
}

impl Kept {
    fn new(received: Received) -> Option<Self> {
        let cookie = Cookie::parse(received.line.clone(), &received.from).ok()?;
        let (host, domain) = (received.from.host_str()?, cookie.domain.as_cow()?);
        // A domain above the registrable one, such as com.cn, would reach other sites.
        if matches!(cookie.domain, CookieDomain::Suffix(_))
            && domain.len() < site_of(&received.from).len()
            && domain != host
        {
            return None;
        }
        let key = format!("{domain};{};{}", cookie.name(), &*cookie.path);
        Some(Self { key, cookie, received })
    }

    fn is_expired(&self, now: i64) -> bool {
        self.received.expires.is_some_and(|expires| expires <= now)
    }

    fn weight(&self) -> usize {
        self.received.line.len() * 2 + OVERHEAD
    }
}

impl Jars {
    /// The Cookie header's pairs for a request, longest path first.
    pub fn pairs(&mut self, session: &str, url: &Url) -> Vec<Vec<u8>> {
        if self.sites.is_empty() {
            return Vec::new();
        }
        let Some(site) = self.sites.get_mut(&(session.to_owned(), site_of(url).to_owned())) else { return Vec::new() };
        self.clock += 1;
        site.used = self.clock;
        let now = Timestamp::now().as_second();
        let mut cookies: Vec<_> =
            site.cookies.iter().filter(|kept| !kept.is_expired(now) && kept.cookie.matches(url)).collect();
        cookies.sort_by_key(|kept| std::cmp::Reverse(kept.cookie.path.len()));
        let bytes =
            |cookie: &Cookie| format!("{}={}", cookie.name(), cookie.value()).chars().map(|c| c as u8).collect();
        cookies.into_iter().map(|kept| bytes(&kept.cookie)).collect()
    }

    /// Takes in a Set-Cookie header, and adds to `changes` what the store must learn of it.
    pub fn receive(&mut self, session: &str, url: &Url, header: &[u8], changes: &mut Vec<Change>) {
        let Ok(from) = super::without_credentials(url)[..Position::AfterPath].parse() else { return };
        let received = Received { line: header.iter().map(|byte| char::from(*byte)).collect(), from, expires: None };
        let Some(mut kept) = Kept::new(received).filter(|_| header.len() <= MAX_COOKIE) else { return };
        if let CookieExpiration::AtUtc(expires) = kept.cookie.expires {
            kept.received.expires = Some(expires.unix_timestamp());
        }
        let cookie = Some(kept.received.clone()).filter(|_| !kept.is_expired(Timestamp::now().as_second()));
        changes.push(Change { session: session.to_owned(), key: kept.key.clone(), cookie });
        self.keep(session, kept, changes);
    }

    /// Takes in what the store has. Keeping to the bounds may cause further `changes`.
    pub fn restore(&mut self, Change { session, key, cookie }: Change, changes: &mut Vec<Change>) {
        match cookie.and_then(Kept::new) {
            Some(kept) => self.keep(&session, kept, changes),
            None => {
                let domain = key.split(';').next().and_then(|domain| Url::parse(&format!("http://{domain}")).ok());
                if let Some(site) =
                    domain.and_then(|domain| self.sites.get_mut(&(session, site_of(&domain).to_owned())))
                {
                    self.bytes -=
                        site.cookies.extract_if(.., |kept| kept.key == key).map(|kept| kept.weight()).sum::<usize>();
                }
            }
        }
    }

    fn keep(&mut self, session: &str, kept: Kept, changes: &mut Vec<Change>) {
        self.clock += 1;
        self.bytes += kept.weight();
        let site = self.sites.entry((session.to_owned(), site_of(&kept.received.from).to_owned())).or_default();
        site.used = self.clock;
        match site.cookies.iter_mut().find(|old| old.key == kept.key) {
            Some(old) => self.bytes -= std::mem::replace(old, kept).weight(),
            None => site.cookies.push(kept),
        }

        let now = Timestamp::now().as_second();
        let mut dropped: Vec<_> = site.cookies.extract_if(.., |kept| kept.is_expired(now)).collect();
        if site.cookies.len() > PER_SITE {
            dropped.push(site.cookies.remove(0));
        }
        self.forget(session, dropped, changes);
        if self.bytes > MAX_BYTES {
            self.sites.retain(|_, site| !site.cookies.is_empty());
            let mut uses: Vec<_> = self.sites.values().map(|site| site.used).collect();
            let (_, &mut stale, _) = uses.select_nth_unstable(self.sites.len() / 4);
            for ((session, _), site) in self.sites.extract_if(|_, site| site.used <= stale).collect::<Vec<_>>() {
                self.forget(&session, site.cookies, changes);
            }
        }
    }

    fn forget(&mut self, session: &str, cookies: Vec<Kept>, changes: &mut Vec<Change>) {
        for kept in cookies {
            self.bytes -= kept.weight();
            changes.push(Change { session: session.to_owned(), key: kept.key, cookie: None });
        }
    }
}

/// The widest domain for which this URL can set cookies.
fn site_of(url: &Url) -> &str {
    url.domain().and_then(psl::domain_str).or(url.host_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(jars: &mut Jars, url: &str, line: &[u8]) -> Vec<Change> {
        let mut changes = Vec::new();
        jars.receive("", &url.parse().unwrap(), line, &mut changes);
        changes
    }

    fn sent(jars: &mut Jars, url: &str) -> String {
        jars.pairs("", &url.parse().unwrap()).join(&b' ').escape_ascii().to_string()
    }

    #[test]
    fn a_cookie_goes_only_where_its_attributes_let_it() {
        let jars = &mut Jars::default();
        for line in [
            "host=1; Path=/",
            "site=2; Domain=shop.com.cn; Path=/",
            "safe=3; Secure; Path=/",
            "deep=4",
            "wide=5; Domain=com.cn; Path=/",
        ] {
            set(jars, "https://www.shop.com.cn/a/b", line.as_bytes());
        }
        assert_eq!(sent(jars, "https://www.shop.com.cn/a/c"), "deep=4 host=1 site=2 safe=3");
        assert_eq!(sent(jars, "http://www.shop.com.cn/"), "host=1 site=2");
        assert_eq!(sent(jars, "https://m.shop.com.cn/"), "site=2");
        assert_eq!(sent(jars, "https://other.com.cn/"), "");
        assert!(jars.pairs("named", &"https://www.shop.com.cn/".parse().unwrap()).is_empty());
    }

    #[test]
    fn changes_rebuild_the_jar_with_its_bytes_and_its_removals() {
        let (jars, copy) = (&mut Jars::default(), &mut Jars::default());
        for line in [&b"name=\xd6\xd0"[..], b"quoted=\"a b\"", b"gone=1", b"gone=; Max-Age=0"] {
            set(jars, "http://127.0.0.1/", line).into_iter().for_each(|change| copy.restore(change, &mut Vec::new()));
        }
        assert_eq!(
            [sent(jars, "http://127.0.0.1/"), sent(copy, "http://127.0.0.1/")],
            [r#"name=\xd6\xd0 quoted=\"a b\""#; 2]
        );
    }

    #[test]
    fn memory_is_bounded_and_a_site_in_use_keeps_its_cookies() {
        let jars = &mut Jars::default();
        set(jars, "http://home.example/", b"login=1");
        for number in 0..5000 {
            set(jars, &format!("http://site{number}.example/"), format!("c={}", "x".repeat(4000)).as_bytes());
            assert_eq!(sent(jars, "http://home.example/"), "login=1");
        }
        assert!(jars.bytes <= MAX_BYTES && jars.sites.len() < 3000);
    }
}
