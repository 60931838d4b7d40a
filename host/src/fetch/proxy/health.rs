//! What one spider knows of one proxy.

use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

/// A rest doubles with each failure in a row.
const FIRST_REST: Duration = Duration::from_secs(1);
pub const LONGEST_REST: Duration = Duration::from_secs(600);
/// A probe costs no request, so a proxy that is down can be asked again soon.
pub const LONGEST_DOWN: Duration = Duration::from_secs(30);

pub const FIRST_BAN: Duration = Duration::from_secs(30);
const LONGEST_BAN: Duration = Duration::from_secs(3600);

/// Differences below this are noise.
const QUICK: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Untested,
    Probing,
    Ready,
    Resting(Instant),
}

#[derive(Default)]
pub struct Health {
    pub state: State,
    /// When it last brought an answer from a site, since it last failed.
    pub delivered: Option<Instant>,
    /// Whether its probe looked wrong before it was given requests.
    pub is_odd: bool,
    strikes: u32,
    latency: Duration,
    bans: HashMap<String, Ban>,
}

struct Ban {
    until: Instant,
    length: Duration,
}

impl Health {
    /// Whether it isn't known to be bad, though it can't be used yet.
    pub fn is_pending(&self) -> bool {
        self.strikes == 0 && matches!(self.state, State::Untested | State::Probing)
    }

    pub fn is_due_for_probe(&self, now: Instant) -> bool {
        self.state == State::Untested || matches!(self.state, State::Resting(until) if until <= now)
    }

    pub fn deliver(&mut self, took: Duration, now: Instant) {
        self.latency = (self.latency + took) / 2;
        // An answer that was under way when the proxy failed doesn't speak for it.
        if self.state == State::Ready {
            (self.strikes, self.delivered) = (0, Some(now));
        }
    }

    /// Returns the rest's length. The requests that fail together count once.
    pub fn rest(&mut self, longest: Duration, now: Instant) -> Option<Duration> {
        if matches!(self.state, State::Resting(_)) {
            return None;
        }
        let length = FIRST_REST.saturating_mul(2u32.saturating_pow(self.strikes)).min(longest);
        (self.state, self.strikes, self.delivered) =
            (State::Resting(now + length), self.strikes.saturating_add(1), None);
        Some(length)
    }

    /// Returns the ban's length, which doubles if the last one ended only a while ago.
    pub fn ban(&mut self, host: &str, least: Duration, now: Instant) -> Option<Duration> {
        if self.is_banned(host, now) {
            return None;
        }
        self.bans.retain(|_, ban| now < ban.until + ban.length);
        let length = self.bans.get(host).map_or(least, |last| (last.length * 2).min(LONGEST_BAN).max(least));
        self.bans.insert(host.into(), Ban { until: now + length, length });
        Some(length)
    }

    pub fn is_banned(&self, host: &str, now: Instant) -> bool {
        self.bans.get(host).is_some_and(|ban| now < ban.until)
    }

    /// Whether it should leave its turn to `other`. Each time brings it nearer to being measured again.
    pub fn yields_to(&mut self, other_latency: Duration) -> bool {
        let is_slow = self.latency > other_latency.max(QUICK) * 3;
        if is_slow {
            self.latency = self.latency * 9 / 10;
        }
        is_slow
    }

    pub fn latency(&self) -> Duration {
        self.latency
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rests_grow_to_a_bound_and_start_over_after_an_answer() {
        let (mut health, now) = (Health::default(), Instant::now());
        let fail = |health: &mut Health| {
            let length = health.rest(LONGEST_DOWN, now).unwrap().as_secs();
            assert_eq!(health.rest(LONGEST_DOWN, now), None);
            health.state = State::Ready;
            length
        };
        assert_eq!([(); 7].map(|()| fail(&mut health)), [1, 2, 4, 8, 16, 30, 30]);
        health.deliver(QUICK, now);
        assert_eq!(fail(&mut health), 1);
    }

    #[test]
    fn a_ban_is_for_one_host_grows_when_repeated_and_is_forgotten() {
        let (mut health, now) = (Health::default(), Instant::now());
        health.ban("a:80", FIRST_BAN, now);
        assert!(health.is_banned("a:80", now) && !health.is_banned("b:80", now));
        assert_eq!(health.ban("a:80", FIRST_BAN, now + FIRST_BAN), Some(FIRST_BAN * 2));
        assert_eq!(health.ban("a:80", FIRST_BAN, now + FIRST_BAN * 9), Some(FIRST_BAN));
    }

    #[test]
    fn a_slow_proxy_gives_up_most_turns_but_not_all() {
        let mut health = Health::default();
        health.deliver(Duration::from_secs(8), Instant::now());
        assert!((10..50).contains(&(0..100).take_while(|_| health.yields_to(QUICK)).count()));
    }
}
