//! XPath's core functions, parsel's `has-class()`, and EXSLT's `re:test()` and `re:replace()`.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use foldhash::{HashMap, HashSet};
use html5ever::local_name;

use super::axis::Item;
use super::evaluate::{Context, Evaluator};
use super::expression::{Expr, Type};
use super::pattern;
use super::value::{SPACE, Value, parse_number, round};
use crate::document::Error;
use crate::document::tree::Tree;

type Outcome<'a> = Result<Value<'a>, Error>;
type Body = for<'a> fn(&Call<'a>) -> Outcome<'a>;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    arguments: RangeInclusive<usize>,
    pub takes_nodes: bool,
    pub returns: Type,
    pub body: Body,
}

const MANY: usize = usize::MAX;

static FUNCTIONS: [Function; 30] = {
    use Value::{Boolean, Number, Text};
    const fn of(name: &'static str, arguments: RangeInclusive<usize>, returns: Type, body: Body) -> Function {
        Function { name, arguments, takes_nodes: false, returns, body }
    }
    const fn of_nodes(name: &'static str, arguments: RangeInclusive<usize>, returns: Type, body: Body) -> Function {
        Function { name, arguments, takes_nodes: true, returns, body }
    }
    [
        of("last", 0..=0, Type::Number, |call| Ok(Number(call.context.size as f64))),
        of("position", 0..=0, Type::Number, |call| Ok(Number(call.context.position as f64))),
        of_nodes("count", 1..=1, Type::Number, |call| Ok(Number(call.nodes(MANY)?.len() as f64))),
        of("id", 1..=1, Type::Nodes, id),
        of_nodes("local-name", 0..=1, Type::Text, local_name),
        of_nodes("namespace-uri", 0..=1, Type::Text, namespace_uri),
        of_nodes("name", 0..=1, Type::Text, |call| Ok(Text(call.name()?.into()))),
        of("string", 0..=1, Type::Text, |call| call.text(0).map(Text)),
        of("concat", 2..=MANY, Type::Text, |call| call.join((0..call.arguments.len()).map(|at| call.text(at)))),
        of("starts-with", 2..=2, Type::Boolean, |call| Ok(Boolean(call.text(0)?.starts_with(&*call.text(1)?)))),
        of("contains", 2..=2, Type::Boolean, |call| Ok(Boolean(call.text(0)?.contains(&*call.text(1)?)))),
        of("substring-before", 2..=2, Type::Text, |call| beside(call, |found, _| 0..found.start)),
        of("substring-after", 2..=2, Type::Text, |call| beside(call, |found, length| found.end..length)),
        of("substring", 2..=3, Type::Text, substring),
        of("string-length", 0..=1, Type::Number, |call| Ok(Number(call.text(0)?.chars().count() as f64))),
        of("normalize-space", 0..=1, Type::Text, normalize_space),
        of("translate", 3..=3, Type::Text, translate),
        of("boolean", 1..=1, Type::Boolean, |call| call.boolean().map(Boolean)),
        of("not", 1..=1, Type::Boolean, |call| Ok(Boolean(!call.boolean()?))),
        of("true", 0..=0, Type::Boolean, |_| Ok(Boolean(true))),
        of("false", 0..=0, Type::Boolean, |_| Ok(Boolean(false))),
        of("lang", 1..=1, Type::Boolean, lang),
        of("number", 0..=1, Type::Number, |call| call.number(0).map(Number)),
        of_nodes("sum", 1..=1, Type::Number, sum),
        of("floor", 1..=1, Type::Number, |call| Ok(Number(call.number(0)?.floor()))),
        of("ceiling", 1..=1, Type::Number, |call| Ok(Number(call.number(0)?.ceil()))),
        of("round", 1..=1, Type::Number, |call| Ok(Number(round(call.number(0)?)))),
        of("has-class", 1..=MANY, Type::Boolean, has_class),
        of("re:test", 2..=3, Type::Boolean, test),
        of("re:replace", 4..=4, Type::Text, replace),
    ]
};

impl Function {
    pub fn named(name: &str) -> Result<&'static Function, String> {
        FUNCTIONS.iter().find(|function| function.name == name).ok_or_else(|| {
            let instead = match name {
                "ends-with" | "matches" | "re:match" => Some("re:test"),
                "lower-case" | "upper-case" => Some("translate"),
                "replace" => Some("re:replace"),
                _ => FUNCTIONS.iter().map(|known| known.name).find(|known| strsim::levenshtein(known, name) <= 2),
            };
            format!(
                "there is no function {name}(){}",
                instead.map_or(String::new(), |other| format!("; try {other}()"))
            )
        })
    }

    pub fn check_count(&self, count: usize) -> Result<(), String> {
        let expected = match (*self.arguments.start(), *self.arguments.end()) {
            _ if self.arguments.contains(&count) => return Ok(()),
            (1, 1) => "1 argument".into(),
            (least, MANY) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} or {most} arguments"),
        };
        Err(format!("{}() takes {expected}, not {count}", self.name))
    }
}

/// A function's arguments, evaluated on demand. One that is left out stands for the context's item.
pub struct Call<'a> {
    pub evaluator: &'a Evaluator<'a>,
    pub arguments: &'a [Expr],
    pub context: Context,
}

impl<'a> Call<'a> {
    fn text(&self, at: usize) -> Result<Cow<'a, str>, Error> {
        match self.arguments.get(at) {
            Some(argument) => self.evaluator.text(argument, self.context),
            None => self.evaluator.read(self.context.item).map(Cow::Borrowed),
        }
    }

    fn number(&self, at: usize) -> Result<f64, Error> {
        match self.arguments.get(at) {
            Some(argument) => self.evaluator.number(argument, self.context),
            None => Ok(parse_number(&self.text(at)?)),
        }
    }

    fn boolean(&self) -> Result<bool, Error> {
        self.evaluator.boolean(&self.arguments[0], self.context)
    }

    fn nodes(&self, limit: usize) -> Result<Vec<Item>, Error> {
        match self.arguments.first() {
            Some(argument) => self.evaluator.nodes(argument, self.context, limit),
            None => Ok(vec![self.context.item]),
        }
    }

    fn name(&self) -> Result<&'a str, Error> {
        Ok(self.nodes(1)?.first().map_or("", |item| item.name(self.evaluator.tree)))
    }

    /// Builds a string, paying for each piece before it is copied.
    fn join<P: AsRef<str>>(&self, pieces: impl Iterator<Item = Result<P, Error>>) -> Outcome<'a> {
        let mut text = String::new();
        for piece in pieces {
            let piece = piece?;
            self.evaluator.allowance.charge(piece.as_ref().len())?;
            text.push_str(piece.as_ref());
        }
        Ok(Value::Text(text.into()))
    }
}

fn id<'a>(call: &Call<'a>) -> Outcome<'a> {
    let Evaluator { tree, allowance, .. } = call.evaluator;
    let lists = match call.evaluator.value(&call.arguments[0], call.context)? {
        Value::Nodes(items) => items.iter().map(|item| item.text(tree).into()).collect(),
        other => vec![other.text(tree)],
    };
    let mut wanted = HashSet::default();
    for word in lists.iter().flat_map(|list| list.split(SPACE)) {
        allowance.scan(word.len())?;
        if !word.is_empty() && wanted.insert(word) {
            allowance.charge(size_of::<&str>())?;
        }
    }
    let mut found = Vec::new();
    for item in (0..tree[Tree::ROOT].end).map(Item::node) {
        if let Some(id) = call.evaluator.attribute(item, &local_name!("id"))?
            && wanted.remove(call.evaluator.read(id)?)
        {
            call.evaluator.keep(&mut found, item)?;
        }
    }
    Ok(Value::Nodes(found))
}

/// In HTML a colon is just part of a name.
fn local_name<'a>(call: &Call<'a>) -> Outcome<'a> {
    let name = call.name()?;
    let local = name.split_once(':').filter(|_| call.evaluator.tree.is_xml()).map_or(name, |(_, local)| local);
    Ok(Value::Text(local.into()))
}

fn namespace_uri<'a>(call: &Call<'a>) -> Outcome<'a> {
    let tree = call.evaluator.tree;
    let Some(item) = call.nodes(1)?.pop().filter(|_| tree.is_xml()) else { return Ok(Value::Text("".into())) };
    let uri = match (item.name(tree).split_once(':'), item.position()) {
        (Some(("xml", _)), _) => "http://www.w3.org/XML/1998/namespace",
        (None, Some(_)) => "",
        (split, _) => {
            let prefix = split.map_or("", |(prefix, _)| prefix);
            call.evaluator.namespaces(item.id())?.get(prefix).map_or("", |declaration| declaration.text(tree))
        }
    };
    Ok(Value::Text(uri.into()))
}

fn slice(text: Cow<'_, str>, range: Range<usize>) -> Value<'_> {
    Value::Text(match text {
        Cow::Borrowed(text) => text[range].into(),
        Cow::Owned(text) => text[range].to_owned().into(),
    })
}

/// `side` picks a range, given where the second argument is in the first, and the first's length.
fn beside<'a>(call: &Call<'a>, side: fn(Range<usize>, usize) -> Range<usize>) -> Outcome<'a> {
    let (text, mark) = (call.text(0)?, call.text(1)?);
    let range = text.find(&*mark).map_or(0..0, |at| side(at..at + mark.len(), text.len()));
    Ok(slice(text, range))
}

fn substring<'a>(call: &Call<'a>) -> Outcome<'a> {
    let (text, start) = (call.text(0)?, round(call.number(1)?));
    let end = if call.arguments.len() == 3 { start + round(call.number(2)?) } else { f64::INFINITY };
    let offset = |position: f64| text.char_indices().nth((position - 1.0) as usize).map_or(text.len(), |(at, _)| at);
    let range = if start < end { offset(start)..offset(end) } else { 0..0 };
    Ok(slice(text, range))
}

fn normalize_space<'a>(call: &Call<'a>) -> Outcome<'a> {
    let text = call.text(0)?;
    call.evaluator.allowance.charge(text.len())?;
    let mut normal = String::with_capacity(text.len());
    for word in text.split(SPACE).filter(|word| !word.is_empty()) {
        if !normal.is_empty() {
            normal.push(' ');
        }
        normal.push_str(word);
    }
    Ok(Value::Text(normal.into()))
}

fn translate<'a>(call: &Call<'a>) -> Outcome<'a> {
    let (text, from, to) = (call.text(0)?, call.text(1)?, call.text(2)?);
    let allowance = call.evaluator.allowance;
    let (mut table, mut to) = (HashMap::default(), to.chars());
    table.reserve(from.len().min(64));
    for old in from.chars() {
        allowance.charge(size_of::<(char, Option<char>)>())?;
        table.entry(old).or_insert(to.next());
    }
    let mut translated = String::new();
    for old in text.chars() {
        let new = table.get(&old).copied().unwrap_or(Some(old));
        allowance.charge(new.map_or(0, char::len_utf8))?;
        translated.extend(new);
    }
    Ok(Value::Text(translated.into()))
}

fn lang<'a>(call: &Call<'a>) -> Outcome<'a> {
    let Evaluator { tree, allowance, .. } = call.evaluator;
    tree.is_in_language(call.context.item.id(), "xml:lang", &call.text(0)?, allowance).map(Value::Boolean)
}

fn sum<'a>(call: &Call<'a>) -> Outcome<'a> {
    let add = |sum, item| Ok(sum + parse_number(call.evaluator.read(item)?));
    call.nodes(MANY)?.into_iter().try_fold(0.0, add).map(Value::Number)
}

fn has_class<'a>(call: &Call<'a>) -> Outcome<'a> {
    let Some(classes) = call.evaluator.attribute(call.context.item, &local_name!("class"))? else {
        return Ok(Value::Boolean(false));
    };
    for at in 0..call.arguments.len() {
        let (classes, wanted) = (call.evaluator.read(classes)?, call.text(at)?);
        // As in parsel, an argument with spaces asks for those classes side by side.
        let mut rest = classes.split_ascii_whitespace();
        let count = wanted.split(' ').count();
        while !rest.clone().take(count).eq(wanted.split(' ')) {
            call.evaluator.allowance.scan(wanted.len())?;
            if rest.next().is_none() {
                return Ok(Value::Boolean(false));
            }
        }
    }
    Ok(Value::Boolean(true))
}

fn test<'a>(call: &Call<'a>) -> Outcome<'a> {
    let flags = if call.arguments.len() == 3 { call.text(2)? } else { "".into() };
    pattern::test(&call.text(0)?, &call.text(1)?, &flags, call.evaluator.allowance).map(Value::Boolean)
}

fn replace<'a>(call: &Call<'a>) -> Outcome<'a> {
    let replaced =
        pattern::replace(&call.text(0)?, &call.text(1)?, &call.text(2)?, &call.text(3)?, call.evaluator.allowance)?;
    Ok(Value::Text(replaced.into()))
}
