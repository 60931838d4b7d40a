//! Turns a field's JSON into a column's value. Even in strict mode the databases round numbers and times and drop
//! trailing spaces without an error, so what a column would change is refused here.

use std::borrow::Cow;

use serde_json::value::RawValue;

use crate::database::{Affinity, Dialect, base_type};
use crate::json_string::text;

/// PostgreSQL gets only text, since a prepared statement's types are fixed.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell<'a> {
    Null,
    Text(Cow<'a, str>),
    Integer(i64),
    Float(f64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Text {
        most: usize,
        is_padded: bool,
    },
    Number {
        places: i64,
    },
    Single {
        places: i64,
    },
    Double {
        places: i64,
    },
    Boolean,
    Bits,
    Bytes,
    Array,
    Date,
    Time {
        places: usize,
    },
    DateTime {
        places: usize,
    },
    /// A SQLite column that makes a number of whatever looks like one.
    Numeric,
    /// A SQLite column with no type.
    Anything,
}

impl Holds {
    pub fn of(dialect: Dialect, declared: &str) -> Self {
        const TEXT: Holds = Holds::Text { most: usize::MAX, is_padded: false };
        let declared = declared.to_lowercase();
        let sizes = declared.split(['(', ')']).nth(1).unwrap_or_default();
        let sizes: Vec<i64> = sizes.split(',').filter_map(|size| size.trim().parse().ok()).collect();
        let size = |default| sizes.first().map_or(default, |size| *size as usize);
        let places = sizes.get(1).copied().unwrap_or(i64::MAX);
        let second_places = size(if dialect == Dialect::Postgres { 6 } else { 0 });
        match (dialect, base_type(&declared)) {
            (Dialect::Sqlite, _) => match Affinity::of(&declared) {
                Affinity::Integer | Affinity::Numeric => Self::Numeric,
                Affinity::Text => TEXT,
                Affinity::Blob => Self::Anything,
                Affinity::Real => Self::Double { places: i64::MAX },
            },
            _ if declared.ends_with("[]") => Self::Array,
            (_, "tinyint" | "smallint" | "mediumint" | "int" | "integer" | "bigint") => Self::Number { places: 0 },
            (_, "decimal" | "numeric") => Self::Number { places },
            (_, "money") => Self::Number { places: 2 },
            (_, "float" | "real") => Self::Single { places },
            (_, "double") => Self::Double { places },
            (_, "boolean") => Self::Boolean,
            (Dialect::MySql, "bit") => Self::Bits,
            (_, "bytea") => Self::Bytes,
            (_, "date") => Self::Date,
            (_, "time") => Self::Time { places: second_places },
            (_, "datetime" | "timestamp") => Self::DateTime { places: second_places },
            (_, "char" | "character" | "varchar") => {
                Self::Text { most: size(usize::MAX), is_padded: !declared.contains("var") }
            }
            (_, "tinytext") => Self::Text { most: 255, is_padded: false },
            (Dialect::MySql, "text") => Self::Text { most: 65_535, is_padded: false },
            _ => TEXT,
        }
    }

    /// `is_json` keeps the quotes of a string. An error reads on from the field's name.
    pub fn cell(self, dialect: Dialect, json: &str, is_json: bool) -> Result<Cell<'_>, &'static str> {
        let text = match json {
            "null" => return Ok(Cell::Null),
            _ if is_json => json.into(),
            "true" | "false" if !matches!(self, Self::Text { .. }) => if json == "true" { "1" } else { "0" }.into(),
            _ => text(json),
        };
        if dialect == Dialect::Postgres && text.contains('\0') {
            return Err("holds a NUL character");
        }
        match self {
            Self::Text { most, .. } if text.len() > most && text.chars().count() > most => return Err("is too long"),
            Self::Text { is_padded: true, .. } if text.ends_with(' ') => return Err("ends with a space"),
            Self::Text { .. } | Self::Boolean => {}
            Self::Number { places } | Self::Single { places } | Self::Double { places } => {
                let number = Digits::read(&text).ok_or(NO_NUMBER)?;
                let is_exact = match self {
                    Self::Single { .. } => number.survives::<f32>(&text),
                    Self::Double { .. } => number.survives::<f64>(&text),
                    _ => true,
                };
                if !is_exact || number.places() > places {
                    return Err(TOO_FINE);
                }
                // SQLite's own reading of a float can be off in the last digit.
                if dialect == Dialect::Sqlite {
                    return text.parse().map(Cell::Float).map_err(|_| NO_NUMBER);
                }
            }
            Self::Bits => return text.parse().map(Cell::Integer).map_err(|_| NO_NUMBER),
            Self::Bytes => return Ok(Cell::Text(text.replace('\\', r"\\").into())),
            Self::Array => return array(json).map(|array| Cell::Text(array.into())).ok_or("is not a list"),
            Self::Date | Self::Time { .. } | Self::DateTime { .. } => return self.moment(dialect, text),
            Self::Anything if json.starts_with('"') => {}
            Self::Numeric | Self::Anything => return numeric(text),
        }
        Ok(Cell::Text(text))
    }

    fn moment(self, dialect: Dialect, mut text: Cow<'_, str>) -> Result<Cell<'_>, &'static str> {
        let fraction = text.split_once('.').map_or("", |(_, rest)| rest);
        let fraction = fraction.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default().trim_end_matches('0');
        let clock = text.split_once(['T', ' ']).map(|(_, clock)| clock);
        match self {
            Self::Date if clock.is_some_and(|clock| clock.contains(|c| matches!(c, '1'..='9'))) => {
                return Err("has a time of day");
            }
            Self::Time { .. } if text.get(4..5) == Some("-") => return Err("has a date"),
            Self::Time { places } | Self::DateTime { places } if fraction.len() > places => {
                return Err("has too fine a fraction of a second");
            }
            _ => {}
        }
        // MySQL reads no zone, and the session is in UTC.
        if dialect == Dialect::MySql && text.ends_with('Z') {
            text.to_mut().pop();
        }
        Ok(Cell::Text(text))
    }
}

const NO_NUMBER: &str = "is not a plain number";
const TOO_FINE: &str = "has too many digits";

fn numeric(text: Cow<'_, str>) -> Result<Cell<'_>, &'static str> {
    let Some(float) = text.trim().parse().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit())) else {
        return Ok(Cell::Text(text));
    };
    let number = Digits::read(&text).ok_or(NO_NUMBER)?;
    match text.parse() {
        Ok(integer) => Ok(Cell::Integer(integer)),
        Err(_) if number.survives::<f64>(&text) && text.contains(['.', 'e', 'E']) => Ok(Cell::Float(float)),
        Err(_) => Err(TOO_FINE),
    }
}

/// A list as PostgreSQL writes an array.
fn array(json: &str) -> Option<String> {
    let element = |value: &RawValue| match value.get() {
        "null" => "NULL".into(),
        json => format!("\"{}\"", text(json).replace('\\', r"\\").replace('"', "\\\"")),
    };
    let values: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(format!("{{{}}}", values.into_iter().map(element).collect::<Vec<String>>().join(",")))
}

/// A number as it is written, without its sign.
struct Digits<'a> {
    whole: &'a str,
    fraction: &'a str,
    exponent: i32,
}

impl<'a> Digits<'a> {
    /// A leading zero, as in a barcode, is part of a text that a number would lose.
    fn read(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        (is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'))).then_some(())?;
        Some(Self { whole, fraction: fraction.trim_end_matches('0'), exponent: exponent.parse().ok()? })
    }

    /// How far behind the point its last digit other than 0 is.
    fn places(&self) -> i64 {
        let zeros = self.whole.len() - self.whole.trim_end_matches('0').len();
        let last = if self.fraction.is_empty() { -(zeros as i64) } else { self.fraction.len() as i64 };
        last - i64::from(self.exponent)
    }

    fn significant(&self) -> String {
        [self.whole, self.fraction].concat().trim_matches('0').into()
    }

    /// Whether a float of this type is shown with the same digits.
    fn survives<F: std::str::FromStr + std::fmt::LowerExp>(&self, text: &str) -> bool {
        let shown = text.parse::<F>().map(|float| format!("{float:e}")).unwrap_or_default();
        Digits::read(&shown).is_some_and(|shown| shown.significant() == self.significant())
    }
}
