//! The keys that say where work comes from besides `start_urls`: `[schedule]` and `[feed]`.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::RedisHome;
use super::reader::Reader;
use super::values::{Parsed, time_limit, word};

#[derive(Debug, Clone)]
pub enum Schedule {
    /// Only the first run is ever due.
    None,
    /// Without a zone, the system's applies.
    Cron(Box<Cron>, Option<TimeZone>),
    /// The time between the end of a run and the next.
    Every(Duration),
}

/// Where requests are pushed, and what handles them.
#[derive(Debug, Clone)]
pub struct Feeding {
    pub key: String,
    pub callback: String,
}

pub fn schedule(reader: &Reader<'_>) -> Schedule {
    let zone = reader.optional("schedule.timezone", zone);
    match (reader.optional("schedule.cron", cron), reader.optional("schedule.every", time_limit)) {
        (Some(cron), None) => Schedule::Cron(Box::new(cron), zone),
        (None, Some(pause)) => Schedule::Every(pause),
        (None, None) => Schedule::None,
        (Some(_), Some(_)) => {
            let every = reader.node("schedule.every").unwrap_or(reader.table);
            reader.problem(every, "schedule.every", "can't be combined with schedule.cron; keep one of them");
            Schedule::None
        }
    }
}

pub fn feeding(reader: &Reader<'_>, name: &str, store: Option<&RedisHome>) -> Feeding {
    let key = |text: &str| {
        let key = word(text)?.replace("%(name)s", name);
        // Taking messages from one of the store's own keys would empty it.
        match store.filter(|store| key.starts_with(&format!("{}:{{", store.prefix))) {
            Some(_) => Err("is among the store's own keys; choose one that doesn't begin with `store.prefix`".into()),
            None => Ok(key),
        }
    };
    Feeding { key: reader.get("feed.key", key), callback: reader.get("feed.callback", word) }
}

fn cron(text: &str) -> Parsed<Cron> {
    // In a crontab either day field may match, unless one begins with a star. croner knows that of a lone star only.
    let mut days = text.split_whitespace().rev().step_by(2).take(2);
    let parser = CronParser::builder()
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        .dom_and_dow(days.any(|field| field.starts_with('*')))
        .fixed_time_rule(FixedTimeRule::NoWildcard);
    let cron = parser.build().parse(text).map_err(|error| {
        let cause = error.to_string();
        let cause = cause.trim_end_matches('.');
        format!(r#"is not a cron expression ({cause}); write minute, hour, day, month and weekday, as in "30 2 * * mon-fri""#)
    })?;
    match cron.find_next_occurrence(&Timestamp::now().to_zoned_datetime(TimeZone::UTC), false) {
        Ok(_) => Ok(cron),
        Err(_) => Err("never fires: no date has that day and month".into()),
    }
}

fn zone(text: &str) -> Parsed<TimeZone> {
    TimeZone::get(text.trim())
        .map_err(|_| r#"is not a time zone that this system knows; write one such as "Asia/Shanghai" or "UTC""#.into())
}
