//! The host's side of the WIT's `clean` interface, which lends the Rust SDK's cleaners to the other SDKs.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use wasmtime::{Result, bail};

use super::call::Call;
use super::imports::Handled;
use super::wit::silkpen::spider::clean::Host;
use crate::clean::{self, Moment, Number};
use crate::observe::shortened;

/// Nothing interrupts a cleaner, so one that looks for a number or a date takes no more text than this.
const MAX_TEXT: usize = 64 << 10;

/// A number with all its digits.
struct Digits(String);

impl Number for Digits {
    const NAME: &str = "number";

    fn from_plain(plain: &str) -> std::result::Result<Self, &'static str> {
        rust_decimal::Decimal::from_plain(plain).map(|number| Self(number.to_string()))
    }
}

impl Host for Call {
    fn trim(&mut self, text: String) -> Result<String> {
        Ok(clean::trim(&text).to_owned())
    }

    fn squeeze(&mut self, text: String) -> Result<String> {
        Ok(clean::squeeze(&text))
    }

    fn number(&mut self, text: String, separator: Option<char>) -> Handled<String> {
        Ok(bounded(text.len(), || {
            let read = separator.map_or_else(|| clean::number(&text), |separator| clean::number_with(&text, separator));
            read.map(|Digits(digits)| digits)
        }))
    }

    fn moment(&mut self, text: String, kind: String, format: Option<String>) -> Handled<String> {
        let read = match kind.as_str() {
            "date" => moment::<Date>,
            "time" => moment::<Time>,
            "datetime" => moment::<DateTime>,
            "timestamp" => moment::<Timestamp>,
            _ => bail!("it asked for a moment of the unknown kind `{}`", shortened(&kind, 80)),
        };
        Ok(bounded(text.len() + format.as_ref().map_or(0, String::len), || read(&text, format.as_deref())))
    }
}

fn moment<T: Moment + ToString>(text: &str, format: Option<&str>) -> anyhow::Result<String> {
    let moment: T = format.map_or_else(|| clean::date(text), |format| clean::date_with(text, format))?;
    Ok(moment.to_string())
}

fn bounded(bytes: usize, read: impl FnOnce() -> anyhow::Result<String>) -> std::result::Result<String, String> {
    if bytes > MAX_TEXT {
        return Err(format!("a number or a date is read from {} of text at most", bytesize::ByteSize(MAX_TEXT as u64)));
    }
    read().map_err(|error| error.to_string())
}
