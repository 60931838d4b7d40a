//! Reads one value, written as JSON or as a JavaScript literal. Nothing recurses, so any depth will do.

use super::script::{QUOTES, is_word, skip_blanks, skip_expression, string};
use super::{Entry, Json, is_number};
use crate::document::{Allowance, Error};
use crate::json_string::quote;

pub enum Reading<'a> {
    /// A value and what follows it.
    Value(Json, &'a str),
    /// No value, and where to look for another.
    Nothing(&'a str),
}

enum Stop {
    Malformed,
    Spent(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Spent(error)
    }
}

pub fn read<'a>(text: &'a str, allowance: &Allowance) -> Result<Reading<'a>, Error> {
    let (json, open, pending) = Default::default();
    let mut reader = Reader { rest: text, json, open, pending, has_member: false, allowance };
    match allowance.briefly(|| Ok(reader.run()))? {
        Ok(()) => {
            allowance.charge(reader.json.text.len() + reader.json.values.len() * size_of::<Entry>())?;
            Ok(Reading::Value(reader.json, reader.rest))
        }
        // A piece of a broken object must not be taken for the whole.
        Err(Stop::Malformed) if reader.has_member => {
            Ok(Reading::Nothing(std::cmp::min_by_key(reader.rest, skip_expression(text), |rest| rest.len())))
        }
        Err(Stop::Malformed) => Ok(Reading::Nothing(reader.rest)),
        Err(Stop::Spent(error)) => Err(error),
    }
}

struct Reader<'a, 'b> {
    rest: &'a str,
    json: Json,
    open: Vec<Open>,
    /// The values that have been read inside those that are open.
    pending: Vec<Entry>,
    /// Whether a `name:` has shown that this is data, and not a block of code or words in brackets.
    has_member: bool,
    allowance: &'b Allowance,
}

struct Open {
    name: u32,
    start: u32,
    first_child: usize,
    closer: char,
}

impl Reader<'_, '_> {
    fn run(&mut self) -> Result<(), Stop> {
        while !self.open.is_empty() || self.pending.is_empty() {
            let (unread, written) = (self.rest.len(), self.json.text.len());
            self.rest = skip_blanks(self.rest);
            let mut entries = 0;
            match self.open.pop_if(|open| self.rest.starts_with(open.closer)) {
                Some(open) => self.close(open),
                None => {
                    self.member()?;
                    entries = size_of::<Entry>();
                }
            }
            self.allowance.count((unread - self.rest.len()) / 16);
            self.allowance.charge(entries + self.json.text.len() - written)?;
            if u32::try_from(self.json.text.len()).is_err() {
                return Err(Error::TooLarge { limit: u32::MAX as usize, unit: "bytes" }.into());
            }
        }
        self.json.values.append(&mut self.pending);
        Ok(())
    }

    fn close(&mut self, open: Open) {
        self.rest = &self.rest[1..];
        self.json.text.push(open.closer);
        let first = self.json.values.len() as u32;
        self.json.values.extend(self.pending.drain(open.first_child..));
        let children = first..self.json.values.len() as u32;
        self.pending.push(Entry { name: open.name, span: open.start..self.written(), children });
    }

    /// Reads a scalar or opens a container, with the comma and the name ahead of it.
    fn member(&mut self) -> Result<(), Stop> {
        let parent = self.open.last().map(|open| (open.closer, self.pending.len() > open.first_child));
        if let Some((closer, true)) = parent {
            self.expect(',')?;
            if self.rest.starts_with(closer) {
                return Ok(());
            }
            self.json.text.push(',');
        }
        let name = self.written();
        if let Some(('}', _)) = parent {
            self.name()?;
        }
        let start = self.written();
        if let Some((bracket @ ("{" | "["), rest)) = self.rest.split_at_checked(1) {
            self.rest = rest;
            self.json.text.push_str(bracket);
            let closer = if bracket == "{" { '}' } else { ']' };
            self.open.push(Open { name, start, first_child: self.pending.len(), closer });
            return Ok(());
        }
        let expression = self.rest;
        let is_literal = self.scalar()? && (parent.is_none() || skip_blanks(self.rest).starts_with([',', ']', '}']));
        if !is_literal {
            if !self.has_member {
                return Err(Stop::Malformed);
            }
            // Only running the script would tell what a call or a variable gives.
            self.rest = skip_expression(expression);
            self.json.text.truncate(start as usize);
            self.json.text.push_str("null");
        }
        self.pending.push(Entry { name, span: start..self.written(), children: 0..0 });
        Ok(())
    }

    fn name(&mut self) -> Result<(), Stop> {
        if self.rest.starts_with(QUOTES) {
            self.string()?;
        } else {
            let word;
            (word, self.rest) = split_while(self.rest, is_word);
            quote(Some(word).filter(|word| !word.is_empty()).ok_or(Stop::Malformed)?, &mut self.json.text);
        }
        self.expect(':')?;
        self.json.text.push(':');
        self.has_member = true;
        Ok(())
    }

    /// Whether there was one.
    fn scalar(&mut self) -> Result<bool, Stop> {
        if self.rest.starts_with(QUOTES) {
            return self.string().map(|()| true);
        }
        let (word, rest) = split_while(self.rest, |next| next.is_ascii_alphanumeric() || "+-.!".contains(next));
        let text = &mut self.json.text;
        match word {
            "true" | "!0" => text.push_str("true"),
            "false" | "!1" => text.push_str("false"),
            "null" | "undefined" | "NaN" | "Infinity" | "-Infinity" => text.push_str("null"),
            _ if is_number(word) => text.push_str(word),
            _ => {
                // Minifiers write `.5`, and careless servers a code such as `007`.
                let padded = word.replacen('.', "0.", 1);
                if word.trim_start_matches('-').starts_with('.') && is_number(&padded) {
                    text.push_str(&padded);
                } else if !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit()) {
                    quote(word, text);
                } else {
                    return Ok(false);
                }
            }
        }
        self.rest = rest;
        Ok(true)
    }

    fn string(&mut self) -> Result<(), Stop> {
        let (value, rest) = string(std::mem::take(&mut self.rest)).ok_or(Stop::Malformed)?;
        self.rest = rest;
        quote(&value, &mut self.json.text);
        Ok(())
    }

    fn expect(&mut self, mark: char) -> Result<(), Stop> {
        self.rest = skip_blanks(self.rest);
        self.rest = skip_blanks(self.rest.strip_prefix(mark).ok_or(Stop::Malformed)?);
        Ok(())
    }

    fn written(&self) -> u32 {
        self.json.text.len() as u32
    }
}

pub fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|next| !belongs(next)).unwrap_or(text.len()))
}
