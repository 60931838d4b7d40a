//! An item type as a Parquet schema, and its items taken apart into that schema's columns.
//!
//! Every field is optional, so that items which wait in the outbox still fit after a field has become required.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time, date};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{Type as Schema, TypePtr};
use serde_json::value::RawValue;

use super::column::Column;
use crate::schema::{Field, Members, Type};

/// As many digits as fit in 16 bytes, and the most that common readers take.
const PRECISION: u32 = 38;
const DEFAULT_SCALE: u32 = 18;
const EPOCH: Date = date(1970, 1, 1);

pub fn schema(fields: &[Field]) -> Result<TypePtr> {
    Ok(Arc::new(Schema::group_type_builder("item").with_fields(members(fields)?).build()?))
}

fn members(fields: &[Field]) -> Result<Vec<TypePtr>> {
    fields.iter().map(|field| node(&field.name, &field.kind, scale(field)?)).collect()
}

fn scale(field: &Field) -> Result<u32> {
    let Some(scale) = field.meta.get("scale") else { return Ok(DEFAULT_SCALE) };
    let scale = scale.to_string().trim_matches('"').parse().ok().filter(|scale| *scale <= PRECISION);
    scale.with_context(|| format!("the `scale` of `{}` must be a whole number up to {PRECISION}", field.name))
}

fn node(name: &str, kind: &Type, scale: u32) -> Result<TypePtr> {
    let group =
        |name, repetition, fields| Schema::group_type_builder(name).with_repetition(repetition).with_fields(fields);
    let leaf = |physical, logical| Schema::primitive_type_builder(name, physical).with_logical_type(logical);
    let built = match kind {
        Type::Optional(inner) => return node(name, inner, scale),
        Type::Record(fields) => group(name, Repetition::OPTIONAL, members(fields)?).build(),
        Type::List(inner) => {
            let list = group("list", Repetition::REPEATED, vec![node("element", inner, scale)?]).build()?;
            group(name, Repetition::OPTIONAL, vec![list.into()]).with_logical_type(Some(LogicalType::List)).build()
        }
        Type::Text | Type::Json => leaf(Physical::BYTE_ARRAY, Some(LogicalType::String)).build(),
        Type::Integer => leaf(Physical::INT64, None).build(),
        Type::Float => leaf(Physical::DOUBLE, None).build(),
        Type::Boolean => leaf(Physical::BOOLEAN, None).build(),
        Type::Date => leaf(Physical::INT32, Some(LogicalType::Date)).build(),
        Type::Time => leaf(Physical::INT64, Some(LogicalType::time(false, TimeUnit::MICROS))).build(),
        Type::DateTime => leaf(Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS))).build(),
        Type::Timestamp => leaf(Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))).build(),
        Type::Decimal => {
            let (scale, precision) = (scale as i32, PRECISION as i32);
            let decimal = leaf(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, precision)));
            decimal.with_length(16).with_precision(precision).with_scale(scale).build()
        }
    };
    Ok(Arc::new(built?))
}

/// How many columns the fields take.
pub fn width(fields: &[Field]) -> usize {
    fields.iter().map(|field| leaves(&field.kind)).sum()
}

fn leaves(kind: &Type) -> usize {
    match kind {
        Type::Record(fields) => width(fields),
        Type::List(inner) | Type::Optional(inner) => leaves(inner),
        _ => 1,
    }
}

/// Where a value stands, in Parquet's terms.
#[derive(Clone, Copy, Default)]
pub struct Levels {
    definition: i16,
    repetition: i16,
    /// How many lists are around it.
    lists: i16,
}

impl Levels {
    fn note(self, columns: &mut [Column]) {
        for column in columns {
            column.definitions.push(self.definition);
            column.repetitions.push(self.repetition);
        }
    }
}

/// Adds a JSON object to the columns of its fields. After an error, they hold a part of it.
pub fn add_record(fields: &[Field], json: &str, at: Levels, mut columns: &mut [Column]) -> Result<()> {
    let Members(members) = serde_json::from_str(json)?;
    // Members are in the fields' order, unless the type has changed since the item was emitted.
    let is_in_order = members.iter().map(|(name, _)| name).eq(fields.iter().map(|field| &field.name));
    let is_known = |name: &str| is_in_order || fields.iter().any(|field| field.name == name);
    if let Some((name, _)) = members.iter().find(|(name, json)| *json != "null" && !is_known(name)) {
        bail!("there is no column for its field `{name}` now");
    }
    for (place, field) in fields.iter().enumerate() {
        let member =
            if is_in_order { members.get(place) } else { members.iter().find(|(name, _)| *name == field.name) };
        let own;
        (own, columns) = columns.split_at_mut(leaves(&field.kind));
        add(field, &field.kind, member.map_or("null", |(_, json)| json), at, own)
            .with_context(|| format!("field `{}`", field.name))?;
    }
    Ok(())
}

fn add(field: &Field, kind: &Type, json: &str, at: Levels, columns: &mut [Column]) -> Result<()> {
    if json == "null" {
        at.note(columns);
        return Ok(());
    }
    let here = Levels { definition: at.definition + 1, ..at };
    let text = || serde_json::from_str::<String>(json);
    let column = &mut columns[0];
    match kind {
        Type::Optional(inner) => return add(field, inner, json, at, columns),
        Type::Record(fields) => return add_record(fields, json, here, columns),
        Type::List(inner) => {
            let elements: Vec<&RawValue> = serde_json::from_str(json)?;
            let mut next = Levels { definition: here.definition + 1, lists: at.lists + 1, ..at };
            for element in &elements {
                add(field, inner, element.get(), next, columns)?;
                next.repetition = next.lists;
            }
            if !elements.is_empty() {
                return Ok(());
            }
        }
        Type::Text => column.texts.push(text()?.into_bytes().into()),
        Type::Json => column.texts.push(json.into()),
        Type::Integer => column.int64s.push(
            json.parse().map_err(|_| anyhow!("{json} is no signed 64-bit integer; make the field decimal or text"))?,
        ),
        Type::Float => column.doubles.push(json.parse()?),
        Type::Boolean => column.booleans.push(json.parse()?),
        Type::Decimal => column.decimals.push(unscaled(&text()?, scale(field)?)?.to_be_bytes().to_vec().into()),
        Type::Date => column.int32s.push(text()?.parse::<Date>()?.since(EPOCH)?.get_days()),
        Type::Time => column.int64s.push(text()?.parse::<Time>()?.duration_since(Time::MIN).as_micros().try_into()?),
        Type::DateTime => {
            column.int64s.push(text()?.parse::<DateTime>()?.duration_since(EPOCH.into()).as_micros().try_into()?);
        }
        Type::Timestamp => column.int64s.push(text()?.parse::<Timestamp>()?.as_microsecond()),
    }
    here.note(columns);
    Ok(())
}

/// The decimal times ten to the power of `scale`, if that is exact.
fn unscaled(decimal: &str, scale: u32) -> Result<i128> {
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    let (fraction, places) = (fraction.trim_end_matches('0'), scale as usize);
    let number = format!("{whole}{fraction:0<places$}").parse::<i128>().ok();
    number.filter(|number| fraction.len() <= places && number.unsigned_abs() < 10u128.pow(PRECISION)).with_context(|| {
        format!(
            "{decimal} doesn't fit in {} digits before the point and {scale} after it; round it, or give the field another `scale`",
            PRECISION - scale
        )
    })
}
