//! Text that is cleaned as it is read from a match.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::bindings::page;
use crate::{Error, Field, FieldType, FromMatch, Result, clean, ensure};

macro_rules! text {
    ($(#[$doc:meta])* $name:ident, $clean:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub String);

        impl FromMatch for $name {
            fn from_match(text: String) -> Result<Self> {
                let clean: fn(&str) -> Result<String> = $clean;
                clean(&text).map(Self)
            }
        }

        impl Field for $name {
            fn field_type() -> FieldType {
                FieldType::Text
            }

            fn write(&self, json: &mut Vec<u8>) -> Result<()> {
                self.0.write(json)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

text! {
    /// A match after [`clean::squeeze`].
    Trimmed, |text| Ok(clean::squeeze(text))
}

text! {
    /// A match, such as that of `a::attr(href)`, made absolute against the page.
    Url, |text| {
        let link = clean::trim(text);
        // It would resolve to the page itself, which an empty `src` never means.
        ensure!(!link.is_empty(), "the link is blank");
        page::resolve(link).map_err(Error::msg)
    }
}
