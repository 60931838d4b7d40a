//! XPath 1.0 with parsel's meaning and its extensions.

mod axis;
mod evaluate;
mod expression;
mod functions;
mod lexer;
mod parse;
mod path;
mod value;

use serde_json::{Map, Value as Json};

use super::tree::Tree;
use super::{Allowance, Error, Match, Place, pattern};
use axis::Item;
use evaluate::{Context, Evaluator};
pub use expression::Axis;
use expression::{Expr, Type};
use value::Value;

#[derive(Clone, Debug)]
pub struct XPath {
    expression: Expr,
    /// The names that `Expr::Variable` refers to by position.
    variables: Vec<String>,
}

impl XPath {
    pub(super) fn select(
        &self,
        tree: &Tree,
        root: &Place,
        variables: &Map<String, Json>,
        limit: usize,
        allowance: &Allowance,
    ) -> Result<Vec<Match>, Error> {
        let variables = self.variables.iter().map(|name| variable(variables, name)).collect::<Result<_, _>>()?;
        let item = match *root {
            _ if limit == 0 => return Ok(Vec::new()),
            // parsel's page is its root element, so `./body` finds the body.
            Place::Page => Item::node((1..tree[Tree::ROOT].end).find(|id| tree[*id].is_element()).unwrap_or(0)),
            Place::Node(id) => Item::node(id),
            Place::Attribute(id, at) => Item::attribute(id, at),
            Place::Computed(_) | Place::Json(..) | Place::Within(..) => return Ok(Vec::new()),
        };
        let evaluator = Evaluator { tree, root: item.id(), variables, allowance };
        let context = Context { item, position: 1, size: 1, shows_tbody: false };
        if self.expression.kind() != Type::Nodes {
            let text = allowance.briefly(|| Ok(evaluator.value(&self.expression, context)?.printed(tree)))?;
            allowance.charge(size_of::<Match>() + text.len())?;
            return Ok(vec![Match(Place::Computed(text.into()))]);
        }
        let find = |limit| allowance.briefly(|| evaluator.nodes(&self.expression, context, limit));
        let mut items = find(limit)?;
        // lxml never returns the document itself.
        if items.first() == Some(&Item::node(Tree::ROOT)) {
            items = find(limit.saturating_add(1))?.split_off(1);
        }
        allowance.charge(items.len() * size_of::<Match>())?;
        let place = |item: Item| item.position().map_or(Place::Node(item.id()), |at| Place::Attribute(item.id(), at));
        Ok(items.into_iter().map(place).map(Match).collect())
    }
}

fn variable<'a>(variables: &'a Map<String, Json>, name: &str) -> Result<Value<'a>, Error> {
    match variables.get(name) {
        Some(Json::String(text)) => Ok(Value::Text(text.into())),
        Some(Json::Number(number)) => Ok(Value::Number(number.as_f64().unwrap_or(f64::NAN))),
        Some(Json::Bool(truth)) => Ok(Value::Boolean(*truth)),
        _ => Err(Error::Variable(name.into())),
    }
}
