//! The check that each item passes, which also writes it in its canonical form.

use std::cell::LazyCell;
use std::fmt;

use foldhash::{HashMap, HashSet};
use serde_json::value::RawValue;

use super::{Field, ItemType, Members, Type, scalar};
use crate::json_string::quote;
use crate::observe::shortened;

/// Each level of a `json` value is scanned anew, so this bounds the work too.
const MAX_DEPTH: usize = 64;

#[derive(Debug, PartialEq, Eq)]
pub struct Conformed {
    /// One line, with every field, in the declared order.
    pub json: String,
    /// For each field, whether it is other than null, `""` or `[]`.
    pub filled: Vec<bool>,
}

impl ItemType {
    pub fn conform(&self, json: &str) -> Result<Conformed, String> {
        let members = serde_json::from_str(json).map_err(|error| {
            format!("item `{}` is not a JSON object: {}", self.name, shortened(&error.to_string(), 200))
        })?;
        let mut writer = Writer { item: &self.name, path: Vec::new(), out: String::with_capacity(json.len()) };
        let values = writer.record(&self.fields, members)?;
        let is_filled = |value: &Option<&str>| value.is_some_and(|json| !is_empty(json));
        Ok(Conformed { json: writer.out, filled: values.iter().map(is_filled).collect() })
    }
}

fn is_empty(json: &str) -> bool {
    matches!(json, "null" | "\"\"") || json.strip_prefix('[').is_some_and(|rest| rest.trim_start() == "]")
}

enum Step<'a> {
    Field(&'a str),
    Index(usize),
}

struct Writer<'a> {
    item: &'a str,
    /// The way to the value that is being written.
    path: Vec<Step<'a>>,
    out: String,
}

impl<'a> Writer<'a> {
    /// Returns what was given for each field.
    fn record<'j>(&mut self, fields: &'a [Field], members: Members<'j>) -> Result<Vec<Option<&'j str>>, String> {
        // Members nearly always come in the declared order.
        let places =
            LazyCell::new(|| fields.iter().map(|field| field.name.as_str()).zip(0..).collect::<HashMap<_, _>>());
        let mut values = vec![None; fields.len()];
        for (at, (name, value)) in members.0.iter().enumerate() {
            let in_order = fields.get(at).is_some_and(|field| field.name == *name);
            let Some(place) = in_order.then_some(at).or_else(|| places.get(name.as_ref()).copied()) else {
                return Err(format!("item `{}` doesn't declare a field `{}`", self.item, self.path_to(name)));
            };
            if values[place].replace(*value).is_some() {
                return Err(format!("item `{}` has the field `{}` twice", self.item, self.path_to(name)));
            }
        }
        self.out.push('{');
        for (at, (field, value)) in fields.iter().zip(&values).enumerate() {
            self.name(at, &field.name);
            self.path.push(Step::Field(&field.name));
            match value.unwrap_or("null") {
                "null" if field.key => {
                    return Err(format!(
                        "item `{}` lacks `{self}`, which is required because it is the key",
                        self.item
                    ));
                }
                "null" if field.required => {
                    return Err(format!("item `{}` lacks its required field `{self}`", self.item));
                }
                "null" => self.out.push_str("null"),
                json => self.value(&field.kind, json)?,
            }
            self.path.pop();
        }
        self.out.push('}');
        Ok(values)
    }

    fn value(&mut self, kind: &'a Type, json: &str) -> Result<(), String> {
        let written = match kind {
            Type::Json => return self.any(json, 0),
            Type::Optional(_) if json == "null" => return self.any(json, 0),
            Type::Optional(inner) => return self.value(inner, json),
            Type::Record(fields) => match serde_json::from_str(json) {
                Ok(members) => return self.record(fields, members).map(drop),
                Err(_) => None,
            },
            Type::List(inner) if json.starts_with('[') => {
                return self.list(json, |writer, json| writer.value(inner, json));
            }
            _ => scalar::write(kind, json, &mut self.out),
        };
        written.ok_or_else(|| {
            // A spider's JSON may have every Chinese character as an escape.
            let shown =
                serde_json::from_str::<String>(json).map_or_else(|_| json.to_owned(), |text| format!("{text:?}"));
            self.wrong(format!("must be {kind}{}, not {}", scalar::example(kind), shortened(&shown, 80)))
        })
    }

    /// Numbers keep their digits, which reading them would round.
    fn any(&mut self, json: &str, depth: usize) -> Result<(), String> {
        match json.as_bytes().first() {
            Some(b'[' | b'{') if depth == MAX_DEPTH => {
                return Err(self.wrong(format!("is nested more than {MAX_DEPTH} deep")));
            }
            Some(b'[') => self.list(json, |writer, json| writer.any(json, depth + 1))?,
            Some(b'{') => {
                let Members(members) = serde_json::from_str(json).map_err(|error| self.wrong(error))?;
                let mut names = HashSet::default();
                self.out.push('{');
                for (at, (name, value)) in members.iter().enumerate() {
                    if !names.insert(name) {
                        return Err(self.wrong(format!("holds an object with `{}` twice", shortened(name, 80))));
                    }
                    self.name(at, name);
                    self.any(value, depth + 1)?;
                }
                self.out.push('}');
            }
            Some(b'"') => self.value(&Type::Text, json)?,
            _ if json.parse().is_ok_and(f64::is_infinite) => return Err(self.wrong("holds a number past any float")),
            _ => self.out.push_str(json),
        }
        Ok(())
    }

    fn list(&mut self, json: &str, write: impl Fn(&mut Self, &str) -> Result<(), String>) -> Result<(), String> {
        let values: Vec<&RawValue> = serde_json::from_str(json).map_err(|error| self.wrong(error))?;
        self.out.push('[');
        for (at, value) in values.iter().enumerate() {
            self.comma(at);
            self.path.push(Step::Index(at));
            write(self, value.get())?;
            self.path.pop();
        }
        self.out.push(']');
        Ok(())
    }

    fn comma(&mut self, at: usize) {
        if at > 0 {
            self.out.push(',');
        }
    }

    fn name(&mut self, at: usize, name: &str) {
        self.comma(at);
        quote(name, &mut self.out);
        self.out.push(':');
    }

    fn path_to(&self, name: &str) -> String {
        format!("{self}{}{}", if self.path.is_empty() { "" } else { "." }, shortened(name, 80))
    }

    fn wrong(&self, problem: impl fmt::Display) -> String {
        format!("field `{self}` of item `{}` {problem}", self.item)
    }
}

/// The path, as in `offers[2].price`.
impl fmt::Display for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.path.iter().enumerate().try_for_each(|(depth, step)| match step {
            Step::Field(name) if depth == 0 => f.write_str(name),
            Step::Field(name) => write!(f, ".{name}"),
            Step::Index(at) => write!(f, "[{at}]"),
        })
    }
}
