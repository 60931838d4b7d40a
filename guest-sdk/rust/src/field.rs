//! The types that an item's field can have, and how each is written as JSON.

use std::io::Write;

use serde::Serialize;
use serde_json::Value;

use crate::{Date, DateTime, Decimal, Result, Schema, Time, Timestamp, ensure};

/// A field's type, as the host knows it.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FieldType {
    Text,
    Integer,
    Float,
    Decimal,
    Boolean,
    Date,
    Time,
    DateTime,
    Timestamp,
    Json,
    List(Box<FieldType>),
    /// Only as what a list holds.
    Optional(Box<FieldType>),
    #[serde(serialize_with = "Schema::serialize_columns")]
    Record(Schema),
}

impl FieldType {
    /// The type of a source's column. `json` holds whatever a newer host may name.
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "text" => Self::Text,
            "integer" => Self::Integer,
            "float" => Self::Float,
            "decimal" => Self::Decimal,
            "boolean" => Self::Boolean,
            "date" => Self::Date,
            "time" => Self::Time,
            "datetime" => Self::DateTime,
            "timestamp" => Self::Timestamp,
            _ => Self::Json,
        }
    }

    /// The record that this is, or is a list of.
    pub(crate) fn nested(&self) -> Option<&Schema> {
        match self {
            Self::Record(schema) => Some(schema),
            Self::List(inner) | Self::Optional(inner) => inner.nested(),
            _ => None,
        }
    }
}

/// A type that an item's field can have.
#[diagnostic::on_unimplemented(
    message = "an item's field can't be a `{Self}`",
    note = "use text, a number, a date or time, `bool`, `silkpen_sdk::json::Value`, another item, or an `Option` or `Vec` of those"
)]
pub trait Field {
    /// False for a type that can be null.
    const REQUIRED: bool = true;

    fn field_type() -> FieldType;

    /// Appends the value as JSON.
    fn write(&self, json: &mut Vec<u8>) -> Result<()>;
}

macro_rules! scalar_fields {
    ($field_type:ident, required: $required:literal, $($rust:ty),+) => {$(
        impl Field for $rust {
            const REQUIRED: bool = $required;

            fn field_type() -> FieldType {
                FieldType::$field_type
            }

            fn write(&self, json: &mut Vec<u8>) -> Result<()> {
                Ok(serde_json::to_writer(json, self)?)
            }
        }
    )+};
}

scalar_fields!(Text, required: true, str, String, char);
scalar_fields!(Integer, required: true, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
scalar_fields!(Boolean, required: true, bool);
scalar_fields!(Json, required: false, Value);

macro_rules! float_fields {
    ($($rust:ty),+) => {$(
        impl Field for $rust {
            fn field_type() -> FieldType {
                FieldType::Float
            }

            fn write(&self, json: &mut Vec<u8>) -> Result<()> {
                // serde_json would write these as null.
                ensure!(self.is_finite(), "{self} is not a finite number");
                Ok(serde_json::to_writer(json, self)?)
            }
        }
    )+};
}

float_fields!(f32, f64);

macro_rules! quoted_fields {
    ($($name:ident),+) => {$(
        impl Field for $name {
            fn field_type() -> FieldType {
                FieldType::$name
            }

            fn write(&self, json: &mut Vec<u8>) -> Result<()> {
                Ok(write!(json, "\"{self}\"")?)
            }
        }
    )+};
}

quoted_fields!(Decimal, Date, Time, DateTime, Timestamp);

impl<T: Field + ?Sized> Field for &T {
    const REQUIRED: bool = T::REQUIRED;

    fn field_type() -> FieldType {
        T::field_type()
    }

    fn write(&self, json: &mut Vec<u8>) -> Result<()> {
        T::write(self, json)
    }
}

impl<T: Field> Field for Option<T> {
    const REQUIRED: bool = false;

    fn field_type() -> FieldType {
        T::field_type()
    }

    fn write(&self, json: &mut Vec<u8>) -> Result<()> {
        match self {
            Some(value) => return value.write(json),
            None => json.extend_from_slice(b"null"),
        }
        Ok(())
    }
}

impl<T: Field> Field for Vec<T> {
    fn field_type() -> FieldType {
        FieldType::List(Box::new(match T::field_type() {
            held if T::REQUIRED || matches!(held, FieldType::Json) => held,
            held => FieldType::Optional(Box::new(held)),
        }))
    }

    fn write(&self, json: &mut Vec<u8>) -> Result<()> {
        json.push(b'[');
        for (index, value) in self.iter().enumerate() {
            if index > 0 {
                json.push(b',');
            }
            value.write(json)?;
        }
        json.push(b']');
        Ok(())
    }
}
