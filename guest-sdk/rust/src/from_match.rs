//! Turns the text that a query matched into a typed value.

use crate::{Result, anyhow};

/// A type that `first` and `all` can return.
#[diagnostic::on_unimplemented(
    message = "a query's match can't be read as `{Self}`",
    note = "ask for `String`, a number, `bool` or an `Option` of those; use `all` for a `Vec`"
)]
pub trait FromMatch: Sized {
    fn from_match(text: String) -> Result<Self>;

    /// The value when nothing matches. By default there is none, and the match is required.
    fn missing() -> Option<Self> {
        None
    }
}

impl FromMatch for String {
    fn from_match(text: String) -> Result<Self> {
        Ok(text)
    }
}

impl<T: FromMatch> FromMatch for Option<T> {
    fn from_match(text: String) -> Result<Self> {
        T::from_match(text).map(Some)
    }

    fn missing() -> Option<Self> {
        Some(None)
    }
}

macro_rules! parsed {
    ($is_valid:expr; $($rust:ty),+) => {$(
        impl FromMatch for $rust {
            fn from_match(text: String) -> Result<Self> {
                let is_valid: fn(&Self) -> bool = $is_valid;
                text.trim().parse().ok().filter(is_valid).ok_or_else(|| unreadable(&text, stringify!($rust)))
            }
        }
    )+};
}

parsed!(|_| true; bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
parsed!(|number| number.is_finite(); f32, f64);

fn unreadable(text: &str, rust: &str) -> crate::Error {
    let shown = &text[..text.floor_char_boundary(100)];
    let cut = if shown.len() < text.len() { "…" } else { "" };
    anyhow!("{shown:?}{cut} is not a valid {rust}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_through_the_space_around_it() {
        assert_eq!(f64::from_match("\n 51.77\u{a0}".into()).unwrap(), 51.77);
        assert_eq!(Option::<i32>::from_match("-3".into()).unwrap(), Some(-3));
    }

    #[test]
    fn text_that_is_no_finite_number_is_quoted_in_the_error() {
        for text in ["£5", "NaN", "inf", ""] {
            let error = Option::<f64>::from_match(text.into()).unwrap_err();
            assert_eq!(error.to_string(), format!("{text:?} is not a valid f64"));
        }
        assert!(u8::from_match("价".repeat(1000)).unwrap_err().to_string().len() < 150);
    }
}
