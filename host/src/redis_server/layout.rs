//! Which server is the master of which keys, as the sentinels or the cluster's nodes tell it.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{InfoDict, RedisError, RedisResult, Value, from_redis_value};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};

use super::connections::{Connections, Peer};
use super::server::{Address, Topology};
use super::{is_transient, outage};

const SLOTS: u16 = 16384;
const TIMEOUT: Duration = Duration::from_secs(4);
/// How long the other sentinels get once one has answered.
const STRAGGLERS: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Layout {
    masters: Vec<(RangeInclusive<u16>, Address)>,
    /// A cluster's nodes, which can be asked when those in the URL are gone.
    members: Vec<Address>,
    /// Sentinel raises it at each failover.
    epoch: u64,
}

impl Layout {
    fn single(master: Address, epoch: u64) -> Self {
        Self { masters: vec![(0..=SLOTS, master)], members: Vec::new(), epoch }
    }

    pub fn master(&self, key: &[u8]) -> RedisResult<&Address> {
        let slot = slot(key);
        let found = self.masters.iter().find(|(slots, _)| slots.contains(&slot));
        found.map(|(_, master)| master).ok_or_else(|| outage(format!("no master serves the cluster's slot {slot}")))
    }

    pub fn has_master(&self, address: &Address) -> bool {
        self.masters.iter().any(|(_, master)| master == address)
    }

    /// Asks everyone at once, so that a server that hangs costs no time.
    pub async fn discover(connections: &Arc<Connections>, known: Option<&Self>) -> RedisResult<Self> {
        let settings = &connections.server.0;
        let mut wanted = match settings.topology {
            Topology::Single => return Ok(Self::single(settings.addresses[0].clone(), 0)),
            // One sentinel may be cut off, and have missed a failover.
            Topology::Sentinel { .. } => settings.addresses.len() / 2 + 1,
            Topology::Cluster => 1,
        };
        let members = known.iter().flat_map(|known| &known.members);
        let addresses: foldhash::HashSet<_> = settings.addresses.iter().chain(members).collect();
        let mut answers: JoinSet<_> =
            addresses.into_iter().map(|address| ask(connections.clone(), address.clone())).collect();

        let (mut newest, mut failure) = (None::<Self>, None::<RedisError>);
        let mut deadline = Instant::now() + TIMEOUT * 2;
        while wanted > 0
            && let Ok(Some(Ok(answer))) = timeout_at(deadline, answers.join_next()).await
        {
            match answer {
                Ok(layout) => {
                    newest = newest.into_iter().chain([layout]).max_by_key(|layout| layout.epoch);
                    deadline = deadline.min(Instant::now() + STRAGGLERS);
                    wanted -= 1;
                }
                // While any of them may yet answer, it is an outage.
                Err(error) => failure = failure.filter(is_transient).or(Some(error)),
            }
        }
        answers.detach_all();
        newest.ok_or_else(|| failure.unwrap_or_else(|| outage("none of its servers answers".into())))
    }
}

async fn ask(connections: Arc<Connections>, address: Address) -> RedisResult<Layout> {
    let answer = async {
        match &connections.server.0.topology {
            Topology::Sentinel { master } => {
                ask_sentinel(connections.get(&address, Peer::Sentinel).await?, master).await
            }
            _ => ask_member(connections.get(&address, Peer::Data).await?, &address).await,
        }
    };
    let answer = timeout(TIMEOUT, answer).await.unwrap_or_else(|_| Err(outage(format!("{address} doesn't answer"))));
    answer.inspect_err(|_| connections.close(&address))
}

async fn ask_sentinel(mut sentinel: MultiplexedConnection, master: &str) -> RedisResult<Layout> {
    let facts: foldhash::HashMap<String, String> =
        redis::cmd("SENTINEL").arg("MASTER").arg(master).query_async(&mut sentinel).await?;
    // The facts keep the old address until a failover's last step. This gives the new one from its promotion on.
    let (host, port) =
        redis::cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(master).query_async(&mut sentinel).await?;
    let epoch = facts.get("config-epoch").and_then(|epoch| epoch.parse().ok());
    Ok(Layout::single(Address { host, port }, epoch.unwrap_or_default()))
}

async fn ask_member(mut member: MultiplexedConnection, asked: &Address) -> RedisResult<Layout> {
    let info: InfoDict = redis::cmd("CLUSTER").arg("INFO").query_async(&mut member).await?;
    if info.get::<String>("cluster_state").as_deref() != Some("ok") {
        return Err(outage(format!("{asked} says that the cluster is down")));
    }
    let ranges: Vec<Vec<Value>> = redis::cmd("CLUSTER").arg("SLOTS").query_async(&mut member).await?;
    let mut layout = Layout::default();
    for range in &ranges {
        let [first, last, nodes @ ..] = range.as_slice() else { continue };
        let slots = from_redis_value(first.clone())?..=from_redis_value(last.clone())?;
        for (rank, node) in nodes.iter().enumerate() {
            let Some([host, port, ..]) = node.as_sequence() else { continue };
            let host: Option<String> = from_redis_value(host.clone())?;
            let address = asked.neighbour(&host.unwrap_or_default(), from_redis_value(port.clone())?);
            if rank == 0 {
                layout.masters.push((slots.clone(), address.clone()));
            }
            layout.members.push(address);
        }
    }
    Ok(layout)
}

impl Address {
    /// A cluster's node leaves the host out to mean the one by which it was reached.
    pub fn neighbour(&self, host: &str, port: u16) -> Self {
        Self { host: if host.is_empty() { &self.host } else { host }.to_owned(), port }
    }
}

/// The library keeps the number of a key's slot to itself.
fn slot(key: &[u8]) -> u16 {
    let after_brace = memchr::memchr(b'{', key).map(|at| &key[at + 1..]);
    let tag = after_brace.and_then(|rest| Some(&rest[..memchr::memchr(b'}', rest)?])).filter(|tag| !tag.is_empty());
    crc16::State::<crc16::XMODEM>::calculate(tag.unwrap_or(key)) % SLOTS
}

#[cfg(test)]
mod tests {
    use redis::cluster_routing::Slot;

    #[test]
    fn a_keys_slot_is_the_one_that_the_library_finds() {
        for key in ["", "foo", "a:{b}:c", "{}{b}", "{{b}}", "a{b", "a}{b}{c}"] {
            assert!(Slot::new(super::slot(key.as_bytes())) == Some(Slot::for_key(key)), "{key}");
        }
    }
}
