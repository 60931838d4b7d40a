//! Parsers for the kinds of value that keys take. An error reads on from the value: `"2x" is not a duration`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use regex::Regex;

pub type Parsed<T> = Result<T, String>;

/// Far from overflowing a clock, and longer than any wait that is meant.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub fn word(text: &str) -> Parsed<String> {
    match text.trim() {
        "" => Err("is empty; give a value or leave the key out".into()),
        text if text.contains(char::is_control) => {
            Err("holds a control character; put text with backslashes in 'single quotes'".into())
        }
        text => Ok(text.into()),
    }
}

pub fn flag(text: &str) -> Parsed<bool> {
    choice(&[("true", true), ("false", false)])(text)
}

pub fn choice<'a, T: Copy>(options: &'a [(&str, T)]) -> impl Fn(&str) -> Parsed<T> + 'a {
    move |text| {
        let found = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        let names = || options.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or ");
        found.map(|(_, value)| *value).ok_or_else(|| format!("must be {}", names()))
    }
}

pub fn count<T: TryFrom<u64>>(min: u64, max: u64) -> impl Fn(&str) -> Parsed<T> {
    move |text| {
        let number = text.trim().parse().ok().and_then(|number| within(number, min, max));
        number.ok_or_else(|| format!("must be a whole number from {min} to {max}"))
    }
}

pub fn size<T: TryFrom<u64>>(min: u64, max: u64) -> impl Fn(&str) -> Parsed<T> {
    move |text| {
        let size: ByteSize = text.parse().map_err(|_| r#"is not a size; write one such as "500KiB" or "64MiB""#)?;
        within(size.0, min, max)
            .ok_or_else(|| format!("must be a size from {:.0} to {:.0}", ByteSize(min), ByteSize(max)))
    }
}

fn within<T: TryFrom<u64>>(number: u64, min: u64, max: u64) -> Option<T> {
    T::try_from(number).ok().filter(|_| (min..=max).contains(&number))
}

pub fn duration(text: &str) -> Parsed<Duration> {
    // Lower case, or "5M" would be five months.
    let text = text.trim().to_lowercase();
    match text.parse::<f64>() {
        Ok(0.0) => return Ok(Duration::ZERO),
        Ok(number) if number > 0.0 && number.is_finite() => {
            return Err(r#"is ambiguous without a unit; add ms, s, m or h, as in "250ms" or "2s""#.into());
        }
        _ => {}
    }
    match humantime::parse_duration(&text) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) | Err(humantime::DurationError::NumberOverflow) => Err("must be at most 365 days".into()),
        Err(_) => Err(r#"is not a duration; write one such as "250ms", "1.5s" or "2m""#.into()),
    }
}

pub fn time_limit(text: &str) -> Parsed<Duration> {
    Some(duration(text)?).filter(|limit| limit.as_millis() > 0).ok_or_else(|| "must be at least 1ms".into())
}

pub fn pattern(text: &str) -> Parsed<Regex> {
    if text.is_empty() {
        return Err("would match every URL; write [] for no patterns".into());
    }
    // The lines before the last repeat the pattern.
    let cause = |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
    Regex::new(text).map_err(|error| format!("is not a regular expression: {}", cause(error)))
}

/// No shell sees a config, so `~/` is expanded here.
pub fn path(folder: &Path, text: &str) -> PathBuf {
    text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| folder.join(text))
}
