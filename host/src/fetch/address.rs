//! The address rule: a page can't steer the crawler into the network that it runs in.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::errors::shortage;
use super::scope::is_within;
use crate::config::{PrivateRule, SpiderConfig};
use crate::problem::{Problem, Reason};

#[derive(Clone)]
pub struct AddressRule(Arc<Exceptions>);

struct Exceptions {
    /// The hosts that the config names, each with its port. No port stands for those of http and https.
    named: Vec<(Host, Option<u16>)>,
    allowed: Vec<PrivateRule>,
}

impl AddressRule {
    pub fn new(config: &SpiderConfig) -> Self {
        let starts = config.start_urls.iter().filter_map(|url| Some((url.host()?.to_owned(), url.port())));
        let hosts = config.scope.hosts.iter().map(|rule| (rule.host.clone(), rule.port));
        let mut named: Vec<_> = starts.chain(hosts).filter(|(host, _)| literal(host).is_some_and(is_private)).collect();
        named.sort();
        named.dedup();
        Self(Arc::new(Exceptions { named, allowed: config.fetch.allow_private.clone() }))
    }

    /// Checks a host that is an address in itself. Names are checked as they are resolved.
    pub fn check(&self, url: &Url) -> Result<(), Problem> {
        let Some((host, address)) = url.host().and_then(|host| literal(&host).map(|address| (host, address))) else {
            return Ok(());
        };
        let is_named = self.0.named.iter().any(|(named, port)| {
            host == *named && if port.is_some() { *port == url.port_or_known_default() } else { url.port().is_none() }
        });
        let name = url.host_str().unwrap_or_default();
        if is_named || self.permits(name, address) { Ok(()) } else { Err(refusal(name, address)) }
    }

    fn permits(&self, name: &str, address: IpAddr) -> bool {
        !is_private(address)
            || self.0.allowed.iter().any(|rule| match rule {
                PrivateRule::Network(network) => network.contains(&address.to_canonical()),
                PrivateRule::Name(domain) => is_within(name, domain),
            })
    }
}

/// The connection goes to the very addresses that were checked, so a name can't change its answer in between.
impl Resolve for AddressRule {
    fn resolve(&self, name: Name) -> Resolving {
        let rule = self.clone();
        Box::pin(async move {
            let name = name.as_str();
            let found = tokio::net::lookup_host((name, 0)).await;
            let found = found.map_err(|error| {
                shortage(&error)
                    .unwrap_or_else(|| Problem::new(Reason::Dns, format!("{name} can't be resolved: {error}")))
            })?;
            // `check` has judged localhost, with its port.
            let (usable, refused): (Vec<_>, Vec<_>) =
                found.partition(|found| name == "localhost" || rule.permits(name, found.ip()));
            match refused.first() {
                Some(refused) if usable.is_empty() => Err(refusal(name, refused.ip()).into()),
                _ => Ok(Box::new(usable.into_iter()) as Addrs),
            }
        })
    }
}

fn refusal(name: &str, address: IpAddr) -> Problem {
    let message = format!("{name} is a private address. To allow it, add \"{address}\" to `fetch.allow_private`");
    Problem::new(Reason::PrivateAddress, message)
}

fn literal(host: &Host<impl AsRef<str>>) -> Option<IpAddr> {
    match host {
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some((*address).into()),
        Host::Domain(name) => (name.as_ref() == "localhost").then_some(Ipv4Addr::LOCALHOST.into()),
    }
}

fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            let is_special = match address.octets() {
                // "This network", multicast and reserved.
                [0 | 224.., ..] => true,
                // Carrier-grade NAT, where some clouds keep their metadata service.
                [100, 64..=127, ..] => true,
                // IETF protocol assignments.
                [192, 0, 0, _] => true,
                _ => false,
            };
            is_special || address.is_loopback() || address.is_private() || address.is_link_local()
        }
        IpAddr::V6(address) => match embedded(address) {
            Some(address) => is_private(address.into()),
            // All else than 2000::/3 is loopback, local, multicast or unassigned.
            None => address.segments()[0] & 0xe000 != 0x2000,
        },
    }
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address leads to.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(rule: &AddressRule, url: &str) -> bool {
        rule.check(&url.parse().unwrap()).is_ok()
    }

    #[test]
    fn private_addresses_are_refused_however_they_are_spelt() {
        let rule = AddressRule(Arc::new(Exceptions { named: vec![], allowed: vec![] }));
        let refused = "127.0.0.1 2130706433 0x7f.1 0.0.0.0 localhost 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 \
                       [::1] [::] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [64:ff9b::7f00:1] [2002:c0a8:101::]";
        for host in refused.split_whitespace() {
            assert!(!allows(&rule, &format!("http://{host}/")), "{host}");
        }
        for host in ["192.0.2.1", "172.32.0.1", "[2001:db8::1]", "[64:ff9b::c000:201]"] {
            assert!(allows(&rule, &format!("http://{host}/")), "{host}");
        }
    }

    #[test]
    fn a_named_address_is_allowed_on_its_port_and_a_listed_one_on_all() {
        let named = vec![(Host::parse("127.0.0.1").unwrap(), Some(8000))];
        let allowed = vec![PrivateRule::Network("127.9.0.0/16".parse().unwrap())];
        let rule = AddressRule(Arc::new(Exceptions { named, allowed }));
        assert!(allows(&rule, "http://127.0.0.1:8000/") && allows(&rule, "http://127.9.0.1:1/"));
        assert!(!allows(&rule, "http://127.0.0.1:8001/") && !allows(&rule, "http://localhost:8000/"));
    }

    #[tokio::test]
    async fn a_name_is_judged_by_what_it_resolves_to() {
        // The resolver reads this name as 127.0.0.1 without asking any server.
        let resolve = async |allowed| {
            AddressRule(Arc::new(Exceptions { named: vec![], allowed })).resolve("127.1".parse().unwrap()).await
        };
        assert!(resolve(vec![]).await.is_err_and(|error| error.to_string().contains("fetch.allow_private")));
        assert!(resolve(vec![PrivateRule::Network("127.0.0.0/8".parse().unwrap())]).await.is_ok());
    }
}
