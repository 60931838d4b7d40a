//! The watermark: how high the cursor has come, and which rows lie at or past its overlap.
//!
//! A watermark that is too low only has rows read again, and one that is too high loses rows. So a value that looks
//! like a mistake doesn't count.

use std::fmt;

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::column::{Column, Kind};
use super::link::Link;
use crate::config::Overlap;
use crate::database::Dialect;

/// How many of the highest numbers are looked through for strays.
const SUSPECTS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Watermark {
    Time(DateTime),
    /// As the database printed it.
    Number(String),
}

impl fmt::Display for Watermark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Time(time) => time.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

impl Watermark {
    /// The highest credible value in the table.
    pub async fn find(link: &Link, table: &str, cursor: &Column, overlap: Overlap) -> Result<Option<Self>> {
        let now = Timestamp::now();
        if !cursor.kind.is_moment() {
            let value = number(cursor);
            let query = format!(
                "SELECT DISTINCT {value} FROM {table} WHERE {value} IS NOT NULL ORDER BY 1 DESC LIMIT {SUSPECTS}"
            );
            if let Some(highest) = credible(link.texts(&query).await?.concat(), now) {
                return Ok(Some(Self::Number(highest)));
            } else if cursor.dialect != Dialect::Sqlite {
                return Ok(None);
            }
        }
        let (value, now) = (time(cursor), time_literal(cursor, now.to_zoned_datetime(TimeZone::UTC).datetime()));
        let highest = link.texts(&format!("SELECT max({value}) FROM {table} WHERE {value} <= {now}")).await?.concat();
        let highest = highest.concat().parse().ok().map(Self::Time);
        if highest.is_some() && matches!(overlap, Overlap::Count(1..)) {
            bail!("`source.overlap` needs a unit, as in \"5m\", because `{}` holds times", cursor.name);
        }
        Ok(highest)
    }

    /// It doesn't fall when the newest rows are deleted.
    pub fn raised_to(self, new: Self) -> Self {
        match (&self, &new) {
            (Self::Time(old), Self::Time(new)) if old > new => self,
            (Self::Number(old), Self::Number(new)) if floor(old) > floor(new) => self,
            _ => new,
        }
    }

    /// The condition for the rows that a pass from this watermark reads: those in the overlap and after it, and those
    /// whose cursor says nothing.
    pub fn onward(&self, cursor: &Column, overlap: Overlap) -> String {
        let (value, least) = match self {
            Self::Time(mark) => {
                let span = if let Overlap::Time(span) = overlap { span } else { Default::default() };
                (time(cursor), time_literal(cursor, mark.saturating_sub(span)))
            }
            Self::Number(mark) => {
                let mark = floor(mark).unwrap_or_default();
                let span = match overlap {
                    Overlap::Count(count) => count.into(),
                    Overlap::Time(span) => span.as_millis() as i128 * ticks_per_second(mark).unwrap_or(1) / 1000,
                };
                (number(cursor), mark.saturating_sub(span).to_string())
            }
        };
        let is_blank = match (cursor.dialect, self) {
            (Dialect::MySql, Self::Time(_)) => format!("{value} IS NULL OR {value} < '1000-01-01'"),
            _ => format!("{value} IS NULL"),
        };
        format!("({value} >= {least} OR {is_blank})")
    }
}

/// SQLite's times are text in several forms, which don't sort together.
fn time(cursor: &Column) -> String {
    match cursor.dialect {
        Dialect::Sqlite => format!("strftime('%Y-%m-%d %H:%M:%f', {})", cursor.quoted),
        _ => cursor.quoted.clone(),
    }
}

fn number(cursor: &Column) -> String {
    match cursor.dialect {
        Dialect::Sqlite => format!("CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS NUMERIC) END", cursor.quoted),
        _ => cursor.selected(),
    }
}

fn time_literal(cursor: &Column, time: DateTime) -> String {
    let format = match (cursor.kind, cursor.dialect) {
        (Kind::Date, _) => "'%F'",
        (_, Dialect::Sqlite) => "'%F %T%.3f'",
        _ => "'%F %T%.6f'",
    };
    time.strftime(format).to_string()
}

fn floor(number: &str) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    match whole.parse::<i128>() {
        Ok(whole) if !number.contains('e') => Some(whole - i128::from(number.starts_with('-') && !fraction.is_empty())),
        _ => number.parse::<f64>().ok().filter(|number| number.is_finite()).map(|number| number.floor() as i128),
    }
}

/// The unit of a number that may be a Unix time of this age.
fn ticks_per_second(number: i128) -> Option<i128> {
    [1, 1000, 1_000_000, 1_000_000_000]
        .into_iter()
        .find(|ticks| (1_000_000_000..4_000_000_000).contains(&(number / ticks)))
}

/// The highest of some numbers, which are in falling order, that no leap leads up to.
fn credible(numbers: Vec<String>, now: Timestamp) -> Option<String> {
    let is_leap = |from: i128, to: i128| {
        let present = ticks_per_second(from).map(|ticks| (i128::from(now.as_second()) + 1) * ticks);
        present.is_some_and(|present| from <= present && present < to)
            || to > from.saturating_abs().saturating_mul(2).saturating_add(1000)
    };
    let rising = numbers.into_iter().rev().filter_map(|text| Some((floor(&text)?, text)));
    let mut highest: Option<(i128, String)> = None;
    for (number, text) in rising {
        if highest.as_ref().is_some_and(|(below, _)| is_leap(*below, number)) {
            break;
        }
        highest = Some((number, text));
    }
    highest.map(|(_, text)| text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_number_is_no_watermark() {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        for (numbers, expected) in [
            ("7 5 1", "7"),
            ("999999 7 5", "7"),
            ("NaN 2.5 1", "2.5"),
            ("2147483647 1799999999 1700000000", "1799999999"),
            ("1900000000000 1799999999000", "1799999999000"),
            ("3000000002 3000000001", "3000000002"),
        ] {
            assert_eq!(credible(numbers.split(' ').map(String::from).collect(), now).unwrap(), expected);
        }
    }

    #[test]
    fn numbers_are_rounded_down_exactly() {
        let floors = ["18446744073709551615", "-0.5", "2.99", "1.5e3"].map(|number| floor(number).unwrap());
        assert_eq!(floors, [u64::MAX.into(), -1, 2, 1500]);
    }
}
