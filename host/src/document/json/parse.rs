//! Parses JSONPath. Beyond the RFC, the `$` may be left out, and a name after a dot may have `@`, `$` and `-`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::Arc;

use super::path::{JsonPath, Operand, Segment, Selector, Test};
use super::read::split_while;
use super::{Entry, Json, is_number, script};
use crate::document::pattern;
use crate::document::query::Fault;
use crate::json_string::quote;

const MAX_DEPTH: usize = 32;
const MAX_INTEGER: u64 = (1 << 53) - 1;
const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("==", &[Equal]),
    ("!=", &[Equal]),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

type Parsed<T> = Result<T, Fault>;

impl JsonPath {
    pub(in crate::document) fn parse(source: &str) -> Parsed<Self> {
        let mut parser = Parser { length: source.len(), rest: source.trim_start(), depth: 0 };
        let has_root = parser.rest.starts_with(['$', '@']) && !parser.rest[1..].starts_with(is_name);
        let mut segments = Vec::new();
        if has_root {
            parser.rest = &parser.rest[1..];
        } else if !parser.rest.starts_with(['.', '[']) {
            segments.push(Segment { descends: false, selectors: vec![parser.shorthand()?] });
        }
        segments.extend(parser.segments()?);
        if !parser.skip_spaces().is_empty() {
            return Err(parser.fault("expected `.name`, `[` or the end"));
        }
        Ok(Self { is_relative: false, segments })
    }
}

fn is_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || !character.is_ascii() || "_@$-".contains(character)
}

struct Parser<'a> {
    length: usize,
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn segments(&mut self) -> Parsed<Vec<Segment>> {
        let mut segments = Vec::new();
        loop {
            let descends = self.eat("..");
            let has_dot = descends || self.eat(".");
            let selectors = if self.eat("[") {
                let selectors = self.list(",", Self::selector)?;
                self.expect("]").map(|()| selectors)?
            } else if has_dot {
                vec![self.shorthand()?]
            } else {
                return Ok(segments);
            };
            segments.push(Segment { descends, selectors });
        }
    }

    fn shorthand(&mut self) -> Parsed<Selector> {
        if self.eat("*") {
            return Ok(Selector::All);
        }
        if !self.rest.starts_with(|first: char| is_name(first) && !first.is_ascii_digit()) {
            return Err(self.fault("expected a name or `*`; write an index as [0], and an unusual name as ['name']"));
        }
        Ok(Selector::Name(quoted(self.take(is_name))))
    }

    fn selector(&mut self) -> Parsed<Selector> {
        if self.eat("*") {
            return Ok(Selector::All);
        } else if self.eat("?") {
            return self.test().map(Selector::Filter);
        } else if self.rest.starts_with(['"', '\'']) {
            return self.string().map(Selector::Name);
        }
        let start = self.integer()?;
        if !self.eat(":") {
            let expected = || self.fault("expected a name in quotes, an index, a slice, `*` or `?`");
            return start.map(Selector::Index).ok_or_else(expected);
        }
        let end = self.integer()?;
        let step = if self.eat(":") { self.integer()? } else { None };
        Ok(Selector::Slice { start, end, step: step.unwrap_or(1) })
    }

    fn test(&mut self) -> Parsed<Test> {
        let all = |parser: &mut Self| parser.list("&&", Self::basic_test).map(Test::All);
        self.nested(|parser| parser.list("||", all).map(Test::Any))
    }

    fn basic_test(&mut self) -> Parsed<Test> {
        if self.eat("!") {
            return self.nested(Self::basic_test).map(|test| Test::Not(test.into()));
        } else if self.eat("(") {
            let test = self.test()?;
            return self.expect(")").map(|()| test);
        }
        let is_whole = self.eat("match(");
        if is_whole || self.eat("search(") {
            return self.regex_test(is_whole);
        }
        let start = self.at();
        let left = match self.rest.starts_with(['@', '$']) {
            true => match self.path()? {
                path if self.skip_spaces().starts_with(['=', '!', '<', '>']) => singular(path, start)?,
                path => return Ok(Test::Exists(path)),
            },
            false => self.operand()?,
        };
        let comparison = COMPARISONS.into_iter().find(|(mark, _)| self.eat(mark));
        let (mark, orderings) = comparison.ok_or_else(|| self.fault("expected ==, !=, <, <=, > or >="))?;
        let test = Test::Compare(left, orderings, self.operand()?);
        Ok(if mark == "!=" { Test::Not(test.into()) } else { test })
    }

    fn regex_test(&mut self, is_whole: bool) -> Parsed<Test> {
        let text = self.operand()?;
        self.expect(",")?;
        self.skip_spaces();
        let (start, regex) = (self.at(), self.operand()?);
        if let Operand::Literal(json) = &regex {
            pattern::check(&json.value(json.root())).map_err(|error| Fault::new(start, error.to_string()))?;
        }
        self.expect(")").map(|()| Test::Regex { text, regex, is_whole })
    }

    fn operand(&mut self) -> Parsed<Operand> {
        self.skip_spaces();
        let start = self.at();
        let call = if self.eat("length(") {
            Operand::Length(self.nested(Self::operand)?.into())
        } else if self.eat("count(") {
            Operand::Count(self.path()?)
        } else if self.eat("value(") {
            Operand::Value(self.path()?)
        } else if self.rest.starts_with(['@', '$']) {
            return singular(self.path()?, start);
        } else if self.rest.starts_with(['"', '\'']) {
            return self.string().map(literal);
        } else {
            return match self.take(|next| next.is_ascii_alphanumeric() || "+-.".contains(next)) {
                word if is_number(word) || matches!(word, "true" | "false" | "null") => Ok(literal(word.into())),
                _ => Err(Fault::new(start, "expected a path such as @.name, a string in quotes, a number or a call")),
            };
        };
        self.expect(")").map(|()| call)
    }

    fn path(&mut self) -> Parsed<JsonPath> {
        let is_relative = self.eat("@");
        if !is_relative && !self.eat("$") {
            return Err(self.fault("expected a path that starts with `@` or `$`"));
        }
        Ok(JsonPath { is_relative, segments: self.segments()? })
    }

    fn string(&mut self) -> Parsed<String> {
        let (text, rest) = script::string(self.rest).ok_or_else(|| self.fault("this string has no closing quote"))?;
        let mut escapes = self.rest[..self.rest.len() - rest.len()].char_indices();
        while let Some((at, _)) = escapes.find(|(_, character)| *character == '\\') {
            if escapes.next().is_some_and(|(_, escaped)| !"bfnrtu/\\'\"".contains(escaped)) {
                return Err(Fault::new(self.at() + at, "this is no escape; write a backslash as `\\\\`"));
            }
        }
        self.rest = rest;
        Ok(quoted(&text))
    }

    fn integer(&mut self) -> Parsed<Option<i64>> {
        self.skip_spaces();
        let (start, digits) = (self.at(), self.take(|next| next.is_ascii_digit() || next == '-'));
        match digits.parse::<i64>() {
            Ok(integer) if integer.unsigned_abs() <= MAX_INTEGER => Ok(Some(integer)),
            _ if digits.is_empty() => Ok(None),
            _ => Err(Fault::new(start, format!("expected a whole number, no further from 0 than {MAX_INTEGER}"))),
        }
    }

    fn list<T>(&mut self, separator: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.fault(&format!("filters and brackets are nested more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        inner(self).inspect(|_| self.depth -= 1)
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = split_while(self.rest, belongs);
        taken
    }

    fn skip_spaces(&mut self) -> &'a str {
        self.rest = self.rest.trim_ascii_start();
        self.rest
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.skip_spaces().strip_prefix(mark).inspect(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.fault(&format!("expected `{mark}`"))) }
    }

    fn at(&self) -> usize {
        self.length - self.rest.len()
    }

    fn fault(&self, problem: &str) -> Fault {
        Fault::new(self.at(), problem)
    }
}

fn singular(path: JsonPath, start: usize) -> Parsed<Operand> {
    let fault = || Fault::new(start, "this path can have several matches; here it takes only names and indexes");
    path.is_singular().then_some(Operand::Value(path)).ok_or_else(fault)
}

fn quoted(text: &str) -> String {
    let mut quoted = String::new();
    quote(text, &mut quoted);
    quoted
}

fn literal(text: String) -> Operand {
    let values = vec![Entry { name: 0, span: 0..text.len() as u32, children: 0..0 }];
    Operand::Literal(Arc::new(Json { text, values }))
}
