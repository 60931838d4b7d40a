//! The soak: spiders crawl run after run while hosts are killed, servers restart and plugins are swapped.
//! `scripts/soak` runs it for longer.

mod audit;
mod backends;
mod fleet;
mod gauges;
mod site;

use std::time::{Duration, Instant};

use self::fleet::{Fleet, Role, Server};
use self::gauges::Samples;

#[derive(Debug, Clone, Copy)]
enum Deed {
    Signal(Role, &'static str),
    /// The server stays down through the next deed.
    Restart(Server),
    Swap,
}

/// Dealt in a shuffled order, again and again, and at least once.
const DECK: [Deed; 13] = [
    Deed::Signal(Role::Lone, "KILL"),
    Deed::Signal(Role::Lone, "KILL"),
    Deed::Signal(Role::Lone, "KILL"),
    Deed::Signal(Role::Lone, "TERM"),
    Deed::Signal(Role::Node, "KILL"),
    Deed::Signal(Role::Node, "TERM"),
    Deed::Restart(Server::Redis),
    Deed::Restart(Server::Kafka),
    Deed::Restart(Server::MariaDb),
    Deed::Restart(Server::Postgres),
    Deed::Restart(Server::Sites),
    Deed::Swap,
    Deed::Swap,
];

/// The mean time between two deeds, unless the soak is too short for that.
const PAUSE: Duration = Duration::from_secs(3);

#[test]
fn every_item_arrives_and_nothing_grows() {
    let setting = |name, default: &str| std::env::var(name).unwrap_or(default.into());
    let length = humantime::parse_duration(&setting("SOAK_DURATION", "10s")).expect("a duration such as 90s or 10m");
    let seed = setting("SOAK_SEED", "1").parse().expect("a whole number as the seed");
    let mut random = fastrand::Rng::with_seed(seed);

    let mut fleet = Fleet::start(&mut random);
    let (began, mut samples) = (Instant::now(), Samples::default());
    let (mut deck, mut done, mut down) = (Vec::new(), Vec::new(), None);
    while began.elapsed() < length || done.len() < DECK.len() {
        if deck.is_empty() {
            deck = DECK.to_vec();
            random.shuffle(&mut deck);
        }
        let deed = deck.pop().unwrap();
        match deed {
            Deed::Signal(role, signal) => fleet.kill(role, signal),
            Deed::Restart(server) if down == Some(server) => continue,
            Deed::Restart(server) => fleet.stop(server),
            Deed::Swap => fleet.swap(),
        }
        done.push(deed);
        let pause = PAUSE.min(length / DECK.len() as u32).mul_f64(0.5 + random.f64());
        samples.take_for(pause / 2, &fleet);
        down.take().inspect(|server| fleet.resume(*server));
        samples.take_for(pause / 2, &fleet);
        if let Deed::Restart(server) = deed {
            down = Some(server);
        }
    }
    down.inspect(|server| fleet.resume(*server));
    let took = began.elapsed();
    fleet.wind_down();

    let count = |is_it: fn(&&Deed) -> bool| done.iter().filter(is_it).count();
    println!(
        "\nseed {seed}, {took:.0?} and {:.0?} to finish: {} kills, {} SIGTERMs, {} server restarts, {} swaps",
        began.elapsed() - took,
        count(|deed| matches!(deed, Deed::Signal(_, "KILL"))),
        count(|deed| matches!(deed, Deed::Signal(_, "TERM"))),
        count(|deed| matches!(deed, Deed::Restart(_))),
        count(|deed| matches!(deed, Deed::Swap)),
    );
    let faults = [audit::audit(&fleet), samples.judge(length)].concat();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
