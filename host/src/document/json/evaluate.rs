//! Runs a JSONPath depth first, so that it stops at the last match that is wanted and holds few others meanwhile.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::path::{JsonPath, Operand, Selector, Test};
use super::{Json, Type, ValueId};
use crate::document::{Allowance, Error, pattern};

impl JsonPath {
    /// The first `limit` matches but for nulls, with `root` as `$`.
    pub fn select(
        &self,
        json: &Json,
        root: ValueId,
        limit: usize,
        allowance: &Allowance,
    ) -> Result<Vec<ValueId>, Error> {
        let mut found = Vec::new();
        Evaluator { json, root, allowance }.walk(self, root, |id| {
            if json.type_of(id) != Type::Null {
                allowance.charge(size_of::<ValueId>())?;
                found.push(id);
            }
            Ok(found.len() < limit)
        })?;
        Ok(found)
    }
}

struct Evaluator<'a> {
    json: &'a Json,
    root: ValueId,
    allowance: &'a Allowance,
}

/// What an operand gives.
#[derive(Clone, Copy)]
enum Value<'a> {
    Nothing,
    In(&'a Json, ValueId),
    Count(usize),
}

impl<'a> Evaluator<'a> {
    /// Gives each match to `visit`, for as long as that asks for more.
    fn walk(
        &self,
        path: &'a JsonPath,
        current: ValueId,
        mut visit: impl FnMut(ValueId) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        // Each is a value and the segment that it has come to. The next is last.
        let mut ahead = vec![(if path.is_relative { current } else { self.root }, 0_u32)];
        self.allowance.briefly(|| {
            let mut paid = 0;
            while let Some((id, at)) = ahead.pop() {
                self.allowance.step(1)?;
                let Some(segment) = path.segments.get(at as usize) else { if visit(id)? { continue } else { break } };
                if segment.descends {
                    ahead.extend(self.json.children(id).rev().map(|child| (child, at)));
                }
                let first = ahead.len();
                for selector in &segment.selectors {
                    let before = ahead.len();
                    self.apply(selector, id, |child| ahead.push((child, at + 1)))?;
                    self.allowance.count(ahead.len() - before);
                    self.allowance.charge(ahead.len().saturating_sub(paid) * size_of::<(ValueId, u32)>())?;
                    paid = paid.max(ahead.len());
                }
                ahead[first..].reverse();
            }
            Ok(())
        })
    }

    fn apply(&self, selector: &'a Selector, id: ValueId, mut take: impl FnMut(ValueId)) -> Result<(), Error> {
        let children = self.json.children(id);
        let length = children.len() as i64;
        let from_start = |index: i64| if index < 0 { index + length } else { index };
        let child = |index: i64| children.start + index as ValueId;
        match (selector, self.json.type_of(id)) {
            (Selector::All, _) => children.for_each(take),
            (Selector::Name(name), Type::Object) => self.member(self.json, id, name).into_iter().for_each(take),
            (&Selector::Index(index), Type::Array) if (0..length).contains(&from_start(index)) => {
                take(child(from_start(index)));
            }
            (&Selector::Slice { start, end, step: step @ 1.. }, Type::Array) => {
                let bound = |index: Option<i64>, default| index.map_or(default, from_start).clamp(0, length);
                (bound(start, 0)..bound(end, length)).step_by(step as usize).map(child).for_each(take);
            }
            (&Selector::Slice { start, end, step: step @ ..=-1 }, Type::Array) => {
                let bound = |index: Option<i64>, default| index.map_or(default, from_start).clamp(-1, length - 1);
                (bound(end, -1) + 1..=bound(start, length)).rev().step_by(-step as usize).map(child).for_each(take);
            }
            (Selector::Filter(test), _) => {
                for child in children {
                    if self.passes(test, child)? {
                        take(child);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Of two members with one name the last counts, as in JavaScript.
    fn member(&self, json: &Json, object: ValueId, name: &str) -> Option<ValueId> {
        self.allowance.count(json.children(object).len() + name.len() / 16);
        json.children(object).rfind(|member| json.name(*member) == name)
    }

    fn passes(&self, test: &'a Test, current: ValueId) -> Result<bool, Error> {
        self.allowance.step(1)?;
        Ok(match test {
            Test::Any(tests) | Test::All(tests) => {
                let decisive = matches!(test, Test::Any(_));
                let mut outcomes = tests.iter().map(|test| self.passes(test, current));
                outcomes.find(|outcome| *outcome != Ok(!decisive)).unwrap_or(Ok(!decisive))?
            }
            Test::Not(test) => !self.passes(test, current)?,
            Test::Exists(path) => self.count(path, current, 1)?.0 > 0,
            Test::Compare(left, wanted, right) => {
                let ordering = self.compare(self.value(left, current)?, self.value(right, current)?)?;
                ordering.is_some_and(|ordering| wanted.contains(&ordering))
            }
            Test::Regex { text, regex, is_whole } => {
                let (text, source) = (self.value(text, current)?, self.value(regex, current)?);
                let (Some(text), Some(source)) = (self.text(text), self.text(source)) else { return Ok(false) };
                if !matches!(regex, Operand::Literal(_)) && pattern::check(&source).is_err() {
                    return self.allowance.check().map(|()| false);
                }
                // With `R`, a dot matches neither of the line breaks, as in I-Regexp.
                let source = if *is_whole { format!(r"\A(?R:{source})\z") } else { format!("(?R:{source})") };
                pattern::test(&text, &source, "", self.allowance)?
            }
        })
    }

    /// How many matches there are, up to `limit`, and the last of them.
    fn count(&self, path: &'a JsonPath, current: ValueId, limit: usize) -> Result<(usize, ValueId), Error> {
        let mut counted = (0, current);
        self.walk(path, current, |id| {
            counted = (counted.0 + 1, id);
            Ok(counted.0 < limit)
        })?;
        Ok(counted)
    }

    fn value(&self, operand: &'a Operand, current: ValueId) -> Result<Value<'a>, Error> {
        Ok(match operand {
            Operand::Literal(json) => Value::In(json, json.root()),
            Operand::Value(path) => match self.count(path, current, 2)? {
                (1, id) => Value::In(self.json, id),
                _ => Value::Nothing,
            },
            Operand::Count(path) => Value::Count(self.count(path, current, usize::MAX)?.0),
            Operand::Length(of) => match self.value(of, current)? {
                Value::In(json, id) if matches!(json.type_of(id), Type::Array | Type::Object) => {
                    Value::Count(json.children(id).len())
                }
                other => self.text(other).map_or(Value::Nothing, |text| Value::Count(text.chars().count())),
            },
        })
    }

    /// `None` for values that differ and have no order.
    fn compare(&self, left: Value<'a>, right: Value<'a>) -> Result<Option<Ordering>, Error> {
        if let (Some(left), Some(right)) = (self.number(left), self.number(right)) {
            return Ok(compare_numbers(&left, &right));
        } else if let (Some(left), Some(right)) = (self.text(left), self.text(right)) {
            return Ok(Some(left.cmp(&right)));
        }
        let is_equal = match (left, right) {
            (Value::Nothing, Value::Nothing) => true,
            (Value::In(ours, left), Value::In(theirs, right)) => self.is_equal([ours, theirs], (left, right))?,
            _ => false,
        };
        Ok(is_equal.then_some(Ordering::Equal))
    }

    fn is_equal(&self, [ours, theirs]: [&Json; 2], pair: (ValueId, ValueId)) -> Result<bool, Error> {
        let mut pairs = vec![pair];
        while let Some((left, right)) = pairs.pop() {
            let (children, others) = (ours.children(left), theirs.children(right));
            if ours.type_of(left) != theirs.type_of(right) || children.len() != others.len() {
                return Ok(false);
            }
            self.allowance.scan(ours.source(left).len() + theirs.source(right).len())?;
            match (ours.type_of(left), ours.source(left), theirs.source(right)) {
                (Type::Array, ..) => pairs.extend(children.zip(others)),
                (Type::Object, ..) => {
                    for child in children {
                        self.allowance.step(1)?;
                        let Some(other) = self.member(theirs, right, ours.name(child)) else { return Ok(false) };
                        pairs.push((child, other));
                    }
                }
                (Type::Number, left, right) if compare_numbers(left, right) == Some(Ordering::Equal) => {}
                (_, left, right) if left == right => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    fn text(&self, value: Value<'a>) -> Option<Cow<'a, str>> {
        self.scalar(value, Type::String)
    }

    fn number(&self, value: Value<'a>) -> Option<Cow<'a, str>> {
        if let Value::Count(count) = value { Some(count.to_string().into()) } else { self.scalar(value, Type::Number) }
    }

    fn scalar(&self, value: Value<'a>, wanted: Type) -> Option<Cow<'a, str>> {
        let Value::In(json, id) = value else { return None };
        (json.type_of(id) == wanted).then(|| json.value(id)).inspect(|text| self.allowance.count(text.len() / 16))
    }
}

/// Long ids that differ can be the same as floats.
fn compare_numbers(left: &str, right: &str) -> Option<Ordering> {
    match (left.parse::<i128>(), right.parse::<i128>()) {
        (Ok(left), Ok(right)) => Some(left.cmp(&right)),
        _ => left.parse::<f64>().ok()?.partial_cmp(&right.parse().ok()?),
    }
}
