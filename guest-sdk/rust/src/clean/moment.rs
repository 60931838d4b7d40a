//! Dates and times as pages print them.

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::{is_digit, narrow, trim, unreadable};

/// None has the day and month as numbers ahead of the year, because sites differ on their order.
const DATES: [&str; 8] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y 年 %m 月 %d", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y"];
const TIMES: [&str; 8] = ["%H:%M:%S%.f", "%H:%M", "%H时%M分%S秒", "%H时%M分", "%H点%M分", "%H点%M", "%H时", "%H点"];
const UNKNOWN: &str = "its form is unknown or ambiguous; read it with a format";

/// A type that [`date`] can give: [`Date`], [`Time`], [`DateTime`] or [`Timestamp`].
pub trait Moment: Sized {
    #[doc(hidden)]
    const NAME: &str;
    #[doc(hidden)]
    fn from_parts(parts: &BrokenDownTime) -> Result<Self>;
}

macro_rules! moments {
    ($($rust:ty: $convert:expr;)+) => {$(
        impl Moment for $rust {
            const NAME: &str = stringify!($rust);

            fn from_parts(parts: &BrokenDownTime) -> Result<Self> {
                let convert: fn(&BrokenDownTime) -> Result<Self> = $convert;
                convert(parts)
            }
        }
    )+};
}

moments! {
    Date: |parts| Ok(parts.to_date()?);
    Time: |parts| {
        ensure!(parts.hour().is_some(), "it has no time of day");
        Ok(parts.to_time()?)
    };
    DateTime: |parts| Ok(parts.to_datetime()?);
    Timestamp: |parts| {
        ensure!(parts.offset().is_some() || parts.timestamp().is_some(), "it has no offset; read it as a DateTime");
        Ok(parts.to_timestamp()?)
    };
}

/// Reads the one date or time in a text, such as `2024-01-02T15:04:05Z`, `2024年1月2日 下午3:04` or `Jan 2, 2024`.
pub fn date<T: Moment>(text: &str) -> Result<T> {
    parts(&narrow(text)).and_then(|parts| T::from_parts(&parts)).map_err(|why| unreadable(text, T::NAME, why))
}

/// Reads a date or time in a `strptime` format, such as `%d/%m/%Y`.
pub fn date_with<T: Moment>(text: &str, format: &str) -> Result<T> {
    let read = || T::from_parts(&BrokenDownTime::parse(narrow(format), narrow(text))?);
    read().map_err(|why| unreadable(text, T::NAME, why))
}

fn parts(text: &str) -> Result<BrokenDownTime> {
    let assemble = |date: Option<Date>, time: Option<Time>, offset| {
        let mut parts = match (date, time) {
            (Some(date), Some(time)) => BrokenDownTime::from(date.to_datetime(time)),
            (Some(date), None) => date.into(),
            (None, time) => time.context(UNKNOWN)?.into(),
        };
        parts.set_offset(offset);
        Ok(parts)
    };
    if let Ok(iso) = Pieces::parse(text) {
        return assemble(Some(iso.date()), iso.time(), iso.to_numeric_offset());
    }
    if let Ok(mail) = jiff::fmt::rfc2822::parse(text) {
        return assemble(Some(mail.date()), Some(mail.time()), Some(mail.offset()));
    }
    let (date, rest) = find_date(text).map_or((None, text), |(date, rest)| (Some(date), rest));
    let Some(start) = rest.find(is_digit) else { return assemble(date, None, None) };
    let (clock, after) = prefix(&TIMES, &rest[start..]).find(|(clock, _)| clock.to_time().is_ok()).context(UNKNOWN)?;
    let time = in_24_hours(clock.to_time()?, &rest[..start], after)?;
    // `10:00-12:00` is a range.
    let offset = offset(trim(after)).filter(|offset| clock.second().is_some() || !offset.is_negative());
    ensure!(offset.is_some() || !(after.contains(is_digit) || after.starts_with('半')), UNKNOWN);
    assemble(date, Some(time), offset)
}

/// A date starts at the first digit, or at the month's name just ahead of that.
fn find_date(text: &str) -> Option<(Date, &str)> {
    let digit = text.find(is_digit)?;
    let word = text[..digit].trim_end().trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
    let mut found = [digit, word].into_iter().flat_map(|start| prefix(&DATES, &text[start..]));
    found.find_map(|(parts, rest)| {
        let date = parts.to_date().ok().filter(|date| date.year() >= 1000 && !rest.starts_with(is_digit))?;
        Some((date, rest))
    })
}

fn prefix<'a>(formats: &'a [&str], text: &'a str) -> impl Iterator<Item = (BrokenDownTime, &'a str)> {
    formats.iter().filter_map(move |format| {
        let (parts, end) = BrokenDownTime::parse_prefix(format, text).ok()?;
        Some((parts, text.get(end..)?))
    })
}

fn in_24_hours(time: Time, before: &str, after: &str) -> Result<Time> {
    let after = after.to_ascii_lowercase().replace('.', "");
    let word = after.trim_start().split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    let says = |words: &[&str]| words.iter().any(|word| before.contains(word));
    let hour = match time.hour() {
        12 if says(&["晚"]) => bail!(UNKNOWN),
        12 if word == "am" || says(&["凌晨", "上午"]) => 0,
        hour @ 1..12 if word == "pm" || says(&["下午", "晚"]) => hour + 12,
        hour @ 1..3 if says(&["中午"]) => hour + 12,
        hour => hour,
    };
    Ok(Time::new(hour, time.minute(), time.second(), time.subsec_nanosecond())?)
}

fn offset(text: &str) -> Option<Offset> {
    match ["UTC", "GMT", "Z"].iter().find_map(|name| text.strip_prefix(name)) {
        Some("") => Some(Offset::UTC),
        shift => {
            ["%:z", "%z"].iter().find_map(|format| BrokenDownTime::parse(format, shift.unwrap_or(text)).ok()?.offset())
        }
    }
}
