//! When a spider's next run is due. That follows from the store's `Standing` alone, so all hosts agree on it.

use anyhow::Result;
use jiff::Timestamp;
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::TimeZone;

use crate::config::Schedule;
use crate::store::{Standing, Store};

/// A schedule, with the time zone that it is read in.
pub struct Timetable<'a> {
    schedule: &'a Schedule,
    pub zone: TimeZone,
}

impl<'a> Timetable<'a> {
    /// For a host. Hosts in different zones would each fire at their own midnight, so where the config names no zone,
    /// that of the first host holds for all.
    pub async fn agree(schedule: &'a Schedule, store: &dyn Store) -> Result<Self> {
        let (own, printer) = (TimeZone::system(), DateTimePrinter::new());
        // A zone that was copied to /etc/localtime has no name, and only its offset can be told to others.
        let name = printer
            .time_zone_to_string(&own)
            .or_else(|_| printer.time_zone_to_string(&TimeZone::fixed(own.to_offset(Timestamp::now()))))?;
        Self::new(schedule, store, Some(&name)).await
    }

    /// For an onlooker, whose own zone must not become the hosts'.
    pub async fn look_up(schedule: &'a Schedule, store: &dyn Store) -> Result<Self> {
        Self::new(schedule, store, None).await
    }

    async fn new(schedule: &'a Schedule, store: &dyn Store, proposal: Option<&str>) -> Result<Self> {
        let zone = match schedule {
            Schedule::Cron(_, Some(zone)) => zone.clone(),
            Schedule::Cron(_, None) => match store.shared_zone(proposal).await? {
                Some(name) => DateTimeParser::new().parse_time_zone(name)?,
                None => TimeZone::system(),
            },
            Schedule::None | Schedule::Every(_) => TimeZone::system(),
        };
        Ok(Self { schedule, zone })
    }

    /// Counting from the last run's end keeps runs from overlapping, and makes one of any number of missed firings.
    pub fn next_start(&self, standing: &Standing) -> Option<Timestamp> {
        match (self.schedule, standing.seeded_end) {
            (Schedule::Cron(cron, _), end) => {
                let after = Timestamp::from_second(end.unwrap_or(standing.since).as_second()).ok()?;
                let firing = cron.find_next_occurrence(&after.to_zoned_datetime(self.zone.clone()), false);
                firing.ok().map(|firing| firing.timestamp())
            }
            (Schedule::None | Schedule::Every(_), None) => Some(standing.since),
            (Schedule::Every(pause), Some(end)) => end.checked_add(*pause).ok(),
            (Schedule::None, Some(_)) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The next firings after `since`, if each run ends a moment after it began.
    #[track_caller]
    fn fires(cron: &str, zone: &str, since: &str, expected: &[&str]) {
        let table = toml::toml! { [schedule] cron = cron };
        let schedule = crate::config::standalone("s", table, &[]).unwrap().schedule;
        let timetable = Timetable { schedule: &schedule, zone: TimeZone::get(zone).unwrap() };
        let mut standing = Standing { since: since.parse().unwrap(), ..Standing::default() };
        for expected in expected {
            let start = timetable.next_start(&standing).unwrap();
            let shown = start.to_zoned_datetime(timetable.zone.clone()).strftime("%m-%d %H:%M%:z").to_string();
            assert!(shown.starts_with(expected), "{cron}: {shown} is not {expected}");
            standing.seeded_end = Some(start + std::time::Duration::from_millis(1));
        }
    }

    /// A Thursday.
    const NEW_YEAR: &str = "2026-01-01T00:00:00.5Z";

    #[test]
    fn names_ranges_steps_lists_and_nicknames_mean_what_they_do_in_a_crontab() {
        fires("0 9-17/4 * * Mon-FRI", "UTC", NEW_YEAR, &["01-01 09:00", "01-01 13:00", "01-01 17:00", "01-02 09:00"]);
        fires("5,35 0 1 feb,dec *", "UTC", NEW_YEAR, &["02-01 00:05", "02-01 00:35", "12-01 00:05"]);
        fires("@daily", "Asia/Shanghai", NEW_YEAR, &["01-02 00:00+08:00", "01-03 00:00"]);
        fires("* * * * *", "UTC", "2026-01-01T00:00:59.9Z", &["01-01 00:01", "01-01 00:02"]);
        fires("0 0 29 2 *", "UTC", NEW_YEAR, &["02-29"]);
    }

    #[test]
    fn sunday_is_both_0_and_7() {
        for cron in ["0 0 * * 0", "0 0 * * 7", "0 0 * * sun", "@weekly"] {
            fires(cron, "UTC", NEW_YEAR, &["01-04", "01-11"]);
        }
        fires("0 0 * * 6-7", "UTC", NEW_YEAR, &["01-03", "01-04", "01-10"]);
    }

    #[test]
    fn either_day_field_may_match_unless_one_begins_with_a_star() {
        fires("0 0 13 * fri", "UTC", NEW_YEAR, &["01-02", "01-09", "01-13", "01-16"]);
        fires("0 0 */2 * fri", "UTC", NEW_YEAR, &["01-09", "01-23"]);
    }

    #[test]
    fn a_fixed_time_fires_once_on_the_day_that_the_clocks_change() {
        fires("30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", &["03-29 03:00+02:00", "03-30 02:30"]);
        fires("30 2,14 * * *", "Europe/Berlin", "2026-10-24T20:00:00Z", &["10-25 02:30+02:00", "10-25 14:30+01:00"]);
    }

    #[test]
    fn a_wildcard_keeps_its_interval_when_the_clocks_change() {
        fires("30 * * * *", "Europe/Berlin", "2026-03-29T00:00:00Z", &["03-29 01:30+01:00", "03-29 03:30+02:00"]);
        fires("30 * * * *", "Europe/Berlin", "2026-10-25T00:00:00Z", &["10-25 02:30+02:00", "10-25 02:30+01:00"]);
    }
}
