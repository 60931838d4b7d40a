//! Evaluates expressions. Each way of asking does only the work that its answer needs.

use std::borrow::Cow;

use foldhash::HashSet;
use html5ever::LocalName;

use super::axis::Item;
use super::expression::{Comparison, Expr, Operator, Type};
use super::functions::Call;
use super::value::{Value, parse_number};
use crate::document::tree::{NodeId, Tree};
use crate::document::{Allowance, Error};

pub struct Evaluator<'a> {
    pub tree: &'a Tree,
    /// The node that the query runs under.
    pub root: NodeId,
    pub variables: Vec<Value<'a>>,
    pub allowance: &'a Allowance,
}

#[derive(Clone, Copy)]
pub struct Context {
    pub item: Item,
    /// This and `size` are kept only for the predicates that use them.
    pub position: usize,
    pub size: usize,
    /// Otherwise the rows of an implied `<tbody>` are children of the table.
    pub shows_tbody: bool,
}

impl<'a> Evaluator<'a> {
    pub fn value<'e>(&'e self, expression: &'e Expr, context: Context) -> Result<Value<'e>, Error> {
        self.allowance.step(1)?;
        Ok(match expression {
            Expr::Literal(text) => Value::Text(Cow::Borrowed(text)),
            Expr::Number(number) => Value::Number(*number),
            Expr::Variable(at) => self.variables[*at].clone(),
            Expr::Attribute(_) | Expr::Path(_) | Expr::Union(_) => {
                Value::Nodes(self.nodes(expression, context, usize::MAX)?)
            }
            Expr::Chain(first, rest) => self.chain(first, rest, context)?,
            Expr::Call(function, arguments) => (function.body)(&Call { evaluator: self, arguments, context })?,
        })
    }

    /// The first `limit` items, where `limit` is at least 1.
    pub fn nodes(&self, expression: &Expr, context: Context, limit: usize) -> Result<Vec<Item>, Error> {
        let mut found = Vec::new();
        match expression {
            Expr::Attribute(name) => found.extend(self.attribute(context.item, name)?),
            Expr::Path(path) => found = self.path(path, context, limit)?,
            Expr::Union(parts) => {
                for part in parts {
                    let before = found.len();
                    found.extend(self.allowance.briefly(|| self.nodes(part, context, limit))?);
                    self.order(&mut found)?;
                    self.allowance.charge(size_of_val(&found[before..]))?;
                }
            }
            _ => {
                if let Value::Nodes(items) = self.value(expression, context)? {
                    found = items;
                }
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    pub fn boolean(&self, expression: &Expr, context: Context) -> Result<bool, Error> {
        Ok(match expression {
            Expr::Attribute(name) => self.attribute(context.item, name)?.is_some(),
            Expr::Path(_) | Expr::Union(_) => !self.nodes(expression, context, 1)?.is_empty(),
            _ => self.value(expression, context)?.boolean(),
        })
    }

    /// Counts a pass over the text, which the caller is going to make.
    pub fn text<'e>(&'e self, expression: &'e Expr, context: Context) -> Result<Cow<'e, str>, Error> {
        let text = match expression {
            Expr::Attribute(name) => self.attribute(context.item, name)?.map_or("", |item| item.text(self.tree)).into(),
            Expr::Path(_) | Expr::Union(_) => Value::Nodes(self.nodes(expression, context, 1)?).text(self.tree),
            _ => self.value(expression, context)?.text(self.tree),
        };
        self.allowance.scan(text.len())?;
        Ok(text)
    }

    pub fn number(&self, expression: &Expr, context: Context) -> Result<f64, Error> {
        match expression.kind() {
            Type::Nodes => Ok(parse_number(&self.text(expression, context)?)),
            _ => self.to_number(&self.value(expression, context)?),
        }
    }

    /// An item's text, with a pass over it counted.
    pub fn read(&self, item: Item) -> Result<&'a str, Error> {
        let text = item.text(self.tree);
        self.allowance.scan(text.len())?;
        Ok(text)
    }

    #[inline]
    pub fn attribute(&self, of: Item, name: &LocalName) -> Result<Option<Item>, Error> {
        let attributes = if of.position().is_none() { self.tree.attributes(of.id()) } else { &[] };
        self.allowance.step(1 + attributes.len())?;
        Ok(attributes.iter().position(|each| each.name == *name).map(|at| Item::attribute(of.id(), at as u32)))
    }

    fn to_number(&self, value: &Value) -> Result<f64, Error> {
        Ok(match value {
            Value::Nodes(items) => parse_number(items.first().map_or(Ok(""), |first| self.read(*first))?),
            Value::Text(text) => {
                self.allowance.scan(text.len())?;
                parse_number(text)
            }
            Value::Number(number) => *number,
            Value::Boolean(truth) => f64::from(*truth),
        })
    }

    fn chain<'e>(
        &'e self,
        first: &'e Expr,
        rest: &'e [(Operator, Expr)],
        context: Context,
    ) -> Result<Value<'e>, Error> {
        let mut left = match (first, rest) {
            (Expr::Attribute(name), [(Operator::Compare(Comparison::Equal), Expr::Literal(wanted))]) => {
                let found = self.attribute(context.item, name)?;
                return Ok(Value::Boolean(found.is_some_and(|item| item.text(self.tree) == &**wanted)));
            }
            (_, [(Operator::Or | Operator::And, _), ..]) => Value::Boolean(self.boolean(first, context)?),
            _ => self.value(first, context)?,
        };
        for (operator, right) in rest {
            let numbers = |apply: fn(f64, f64) -> f64| {
                Ok::<_, Error>(Value::Number(apply(self.to_number(&left)?, self.number(right, context)?)))
            };
            left = self.allowance.briefly(|| match *operator {
                Operator::Or => Ok(Value::Boolean(left.boolean() || self.boolean(right, context)?)),
                Operator::And => Ok(Value::Boolean(left.boolean() && self.boolean(right, context)?)),
                Operator::Compare(how) => self.compare(how, &left, &self.value(right, context)?).map(Value::Boolean),
                Operator::Add => numbers(|a, b| a + b),
                Operator::Subtract => numbers(|a, b| a - b),
                Operator::Multiply => numbers(|a, b| a * b),
                Operator::Divide => numbers(|a, b| a / b),
                Operator::Modulo => numbers(|a, b| a % b),
            })?;
        }
        Ok(left)
    }

    fn compare(&self, how: Comparison, left: &Value, right: &Value) -> Result<bool, Error> {
        let is_equality = matches!(how, Comparison::Equal | Comparison::Unequal);
        let as_equality = |is_same: bool| is_same == (how == Comparison::Equal);
        match (left, right) {
            (Value::Nodes(left), Value::Nodes(right)) => self.compare_sets(how, left, right),
            (Value::Nodes(_), Value::Boolean(_)) => self.compare(how, &Value::Boolean(left.boolean()), right),
            (Value::Nodes(items), _) => self.any(items, |text| self.compare(how, &Value::Text(text.into()), right)),
            (_, Value::Nodes(_)) => self.compare(how.mirrored(), right, left),
            (Value::Boolean(_), _) | (_, Value::Boolean(_)) if is_equality => {
                Ok(as_equality(left.boolean() == right.boolean()))
            }
            (Value::Text(left), Value::Text(right)) if is_equality => {
                self.allowance.scan(left.len().min(right.len()))?;
                Ok(as_equality(left == right))
            }
            _ => Ok(how.holds(self.to_number(left)?, self.to_number(right)?)),
        }
    }

    /// Whether some pair compares so, without trying every pair.
    fn compare_sets(&self, how: Comparison, left: &[Item], right: &[Item]) -> Result<bool, Error> {
        let texts = right.iter().map(|item| self.read(*item));
        if matches!(how, Comparison::Equal | Comparison::Unequal) {
            self.allowance.charge(right.len() * size_of::<&str>())?;
            let texts = texts.collect::<Result<HashSet<_>, _>>()?;
            return self.any(left, |text| {
                self.allowance.scan(text.len())?;
                let same = usize::from(texts.contains(text));
                Ok(if how == Comparison::Equal { same > 0 } else { texts.len() > same })
            });
        }
        let easier = if matches!(how, Comparison::Less | Comparison::AtMost) { f64::max } else { f64::min };
        let mut bound = f64::NAN;
        for text in texts {
            bound = easier(bound, parse_number(text?));
        }
        self.any(left, |text| self.compare(how, &Value::Text(text.into()), &Value::Number(bound)))
    }

    fn any(&self, items: &[Item], holds: impl Fn(&'a str) -> Result<bool, Error>) -> Result<bool, Error> {
        for item in items {
            self.allowance.step(1)?;
            if holds(item.text(self.tree))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Comparison {
    fn holds(self, left: f64, right: f64) -> bool {
        match self {
            Comparison::Equal => left == right,
            Comparison::Unequal => left != right,
            Comparison::Less => left < right,
            Comparison::AtMost => left <= right,
            Comparison::Greater => left > right,
            Comparison::AtLeast => left >= right,
        }
    }

    /// The same comparison with its sides swapped.
    fn mirrored(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::AtMost => Comparison::AtLeast,
            Comparison::Greater => Comparison::Less,
            Comparison::AtLeast => Comparison::AtMost,
            same => same,
        }
    }
}
