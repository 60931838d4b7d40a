//! Turns the text that a query matched into a typed value.

use crate::{Date, DateTime, Decimal, Result, Time, Timestamp, clean};

/// A type that `first` and `all` can return.
#[diagnostic::on_unimplemented(
    message = "a query's match can't be read as `{Self}`",
    note = "ask for `String`, `Trimmed`, `Url`, a number, a date or time, `bool` or an `Option` of those; \
            use `all` for a `Vec`"
)]
pub trait FromMatch: Sized {
    /// Whether blank text is a value. If not, an `Option` reads it as `None`.
    const CAN_BE_BLANK: bool = false;

    fn from_match(text: String) -> Result<Self>;

    /// The value when nothing matches. By default there is none, and the match is required.
    fn missing() -> Option<Self> {
        None
    }
}

impl FromMatch for String {
    const CAN_BE_BLANK: bool = true;

    fn from_match(text: String) -> Result<Self> {
        Ok(text)
    }
}

impl<T: FromMatch> FromMatch for Option<T> {
    fn from_match(text: String) -> Result<Self> {
        (T::CAN_BE_BLANK || !clean::trim(&text).is_empty()).then(|| T::from_match(text)).transpose()
    }

    fn missing() -> Option<Self> {
        Some(None)
    }
}

macro_rules! cleaned {
    ($cleaner:path: $($rust:ty),+) => {$(
        impl FromMatch for $rust {
            fn from_match(text: String) -> Result<Self> {
                $cleaner(&text)
            }
        }
    )+};
}

cleaned!(clean::number: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64, Decimal);
cleaned!(clean::date: Date, Time, DateTime, Timestamp);
cleaned!(boolean: bool);

/// XPath writes its booleans as digits.
fn boolean(text: &str) -> Result<bool> {
    match clean::trim(text).to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(clean::unreadable(text, "bool", "it is none of true, false, 1 and 0")),
    }
}
