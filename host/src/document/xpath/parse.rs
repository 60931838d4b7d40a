//! Parses XPath by recursive descent, and finds every fault that doesn't depend on the page.

use super::XPath;
use super::expression::{Axis, Comparison, Expr, Operator, Path, Predicate, Start, Step, Test, Type};
use super::functions::Function;
use super::lexer::{Token, tokens};
use super::pattern;
use crate::document::query::Fault;

/// The parser and the evaluator recurse for each bracket.
const MAX_NESTING: usize = 32;

/// From the loosest to the tightest.
const PRECEDENCE: [&[(&str, Operator)]; 6] = {
    use {Comparison::*, Operator::*};
    [
        &[("or", Or)],
        &[("and", And)],
        &[("=", Compare(Equal)), ("!=", Compare(Unequal))],
        &[("<", Compare(Less)), ("<=", Compare(AtMost)), (">", Compare(Greater)), (">=", Compare(AtLeast))],
        &[("+", Add), ("-", Subtract)],
        &[("*", Multiply), ("div", Divide), ("mod", Modulo)],
    ]
};

impl XPath {
    /// Parses `source` from byte `start` on.
    pub(in crate::document) fn parse(source: &str, start: usize) -> Result<XPath, Fault> {
        let mut parser = Parser { tokens: tokens(source, start)?, next: 0, nesting: 0, tbodies: 0, variables: vec![] };
        let expression = parser.chain(0)?;
        match parser.peek(0) {
            Token::End => Ok(XPath { expression, variables: parser.variables }),
            _ => Err(parser.fault("expected an operator or the end of the XPath")),
        }
    }
}

struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    next: usize,
    nesting: usize,
    /// How many steps so far have named `tbody`.
    tbodies: usize,
    variables: Vec<String>,
}

impl<'a> Parser<'a> {
    fn chain(&mut self, level: usize) -> Result<Expr, Fault> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.signed() };
        let (first, mut rest) = (self.chain(level + 1)?, Vec::new());
        while let Token::Symbol(word) | Token::Name(word) = self.peek(0)
            && let Some((_, operator)) = operators.iter().find(|(spelling, _)| *spelling == word)
        {
            self.next += 1;
            rest.push((*operator, self.chain(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Chain(Box::new(first), rest) })
    }

    fn signed(&mut self) -> Result<Expr, Fault> {
        let mut sign = None;
        while self.eat("-") {
            sign = Some(-sign.unwrap_or(1.0));
        }
        let operand = self.union()?;
        Ok(match sign {
            Some(sign) => Expr::Chain(Box::new(operand), vec![(Operator::Multiply, Expr::Number(sign))]),
            None => operand,
        })
    }

    fn union(&mut self) -> Result<Expr, Fault> {
        let (at, first) = (self.place(), self.path()?);
        if self.peek(0) != Token::Symbol("|") {
            return Ok(first);
        }
        let mut parts = vec![nodes(first, at, "|")?];
        while self.eat("|") {
            let at = self.place();
            parts.push(nodes(self.path()?, at, "|")?);
        }
        Ok(Expr::Union(parts))
    }

    fn path(&mut self) -> Result<Expr, Fault> {
        let (at, tbodies, mut steps) = (self.place(), self.tbodies, Vec::new());
        let start = if let Some(primary) = self.primary()? {
            let Token::Symbol(symbol @ ("[" | "/" | "//")) = self.peek(0) else { return Ok(primary) };
            Start::Filtered(nodes(primary, at, symbol)?, self.predicates()?)
        } else if self.peek(0) == Token::Symbol("/") && !starts_step(self.peek(1)) {
            self.next += 1;
            return Ok(Expr::Path(Box::new(Path { start: Start::Document, steps, names_tbody: false })));
        } else if matches!(self.peek(0), Token::Symbol("/" | "//")) {
            Start::Document
        } else {
            steps.push(self.step()?);
            Start::Context
        };
        while let Token::Symbol(slash @ ("/" | "//")) = self.peek(0) {
            self.next += 1;
            let step = self.step()?;
            steps.extend(if slash == "/" { vec![step] } else { step.at_any_depth() });
        }
        steps.retain(|step| step.axis != Axis::Itself || step.test != Test::Node || !step.predicates.is_empty());
        Ok(match (&start, &steps[..]) {
            (Start::Context, [Step { axis: Axis::Attribute, test: Test::Name(name), predicates }])
                if predicates.is_empty() && !name.starts_with("xmlns") =>
            {
                Expr::Attribute(name.clone())
            }
            _ => Expr::Path(Box::new(Path { start, steps, names_tbody: self.tbodies > tbodies })),
        })
    }

    fn primary(&mut self) -> Result<Option<Expr>, Fault> {
        let primary = match self.peek(0) {
            Token::Literal(text) => Expr::Literal(text.into()),
            Token::Number(number) => Expr::Number(number),
            Token::Variable(name) => {
                self.variables.push(name.into());
                Expr::Variable(self.variables.len() - 1)
            }
            Token::Symbol("(") => return self.bracketed(")", |parser| parser.chain(0)).map(Some),
            Token::Name(name) if self.peek(1) == Token::Symbol("(") && node_type(name).is_none() => {
                return self.call(name).map(Some);
            }
            _ => return Ok(None),
        };
        self.next += 1;
        Ok(Some(primary))
    }

    fn call(&mut self, name: &str) -> Result<Expr, Fault> {
        let at = self.place();
        let function = Function::named(name).map_err(|problem| Fault::new(at, problem))?;
        self.next += 1;
        let arguments = self.bracketed(")", |parser| {
            let mut arguments = Vec::new();
            while if arguments.is_empty() { parser.peek(0) != Token::Symbol(")") } else { parser.eat(",") } {
                let (at, argument) = (parser.place(), parser.chain(0)?);
                if let (true, 1, Expr::Literal(source)) = (name.starts_with("re:"), arguments.len(), &argument) {
                    pattern::check(source).map_err(|error| Fault::new(at, error.to_string()))?;
                }
                arguments.push(if function.takes_nodes {
                    nodes(argument, at, &format!("{name}()"))?
                } else {
                    argument
                });
            }
            Ok(arguments)
        })?;
        function.check_count(arguments.len()).map_err(|problem| Fault::new(at, problem))?;
        Ok(Expr::Call(function, arguments))
    }

    fn step(&mut self) -> Result<Step, Fault> {
        let (axis, test) = if self.eat(".") {
            (Axis::Itself, Test::Node)
        } else if self.eat("..") {
            (Axis::Parent, Test::Node)
        } else {
            (self.axis()?, self.test()?)
        };
        self.tbodies += usize::from(axis != Axis::Attribute && matches!(&test, Test::Name(name) if name == "tbody"));
        Ok(Step { axis, test, predicates: self.predicates()? })
    }

    fn axis(&mut self) -> Result<Axis, Fault> {
        let (Token::Name(name), Token::Symbol("::")) = (self.peek(0), self.peek(1)) else {
            return Ok(if self.eat("@") { Axis::Attribute } else { Axis::Child });
        };
        let problem = "unknown axis; in XPath, text is /text() and an attribute is /@name";
        let axis = Axis::named(name).ok_or_else(|| self.fault(problem))?;
        self.next += 2;
        Ok(axis)
    }

    fn test(&mut self) -> Result<Test, Fault> {
        let test = match self.peek(0) {
            Token::Name(name) if self.peek(1) == Token::Symbol("(") => {
                let problem = "a function can't be a step in XPath 1.0; put the path inside it, as in string(//h1)";
                let test = node_type(name).ok_or_else(|| self.fault(problem))?;
                self.next += 1;
                return self.bracketed(")", |parser| match (test, parser.peek(0)) {
                    (Test::Instruction(_), Token::Literal(target)) => {
                        parser.next += 1;
                        Ok(Test::Instruction(Some(target.into())))
                    }
                    (test, _) => Ok(test),
                });
            }
            Token::Name(name) | Token::Symbol(name @ "*") => {
                name.strip_suffix('*').map_or_else(|| Test::Name(name.into()), |prefix| Test::Prefix(prefix.into()))
            }
            _ => return Err(self.fault("expected a name, *, @attribute or text()")),
        };
        self.next += 1;
        Ok(test)
    }

    fn predicates(&mut self) -> Result<Vec<Predicate>, Fault> {
        let mut predicates = Vec::new();
        while self.peek(0) == Token::Symbol("[") {
            predicates.push(Predicate::new(self.bracketed("]", |parser| parser.chain(0))?));
        }
        Ok(predicates)
    }

    /// Reads from the opening bracket, which is next, to `close`.
    fn bracketed<T>(&mut self, close: &str, inside: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        let open = self.place();
        if self.nesting == MAX_NESTING {
            return Err(self.fault(format!("brackets are nested more than {MAX_NESTING} deep")));
        }
        self.next += 1;
        self.nesting += 1;
        let inside = inside(self)?;
        self.nesting -= 1;
        match self.peek(0) {
            Token::End => Err(Fault::new(open, "this bracket is never closed")),
            _ if self.eat(close) => Ok(inside),
            _ => Err(self.fault(format!("expected {close}"))),
        }
    }

    fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(self.next + ahead).map_or(Token::End, |(_, token)| *token)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let is_next = matches!(self.peek(0), Token::Symbol(next) if next == symbol);
        self.next += usize::from(is_next);
        is_next
    }

    fn place(&self) -> usize {
        self.tokens[self.next].0
    }

    fn fault(&self, problem: impl Into<String>) -> Fault {
        Fault::new(self.place(), problem)
    }
}

fn starts_step(token: Token) -> bool {
    matches!(token, Token::Name(_) | Token::Symbol("*" | "@" | "." | ".."))
}

fn node_type(name: &str) -> Option<Test> {
    match name {
        "node" => Some(Test::Node),
        "text" => Some(Test::Text),
        "comment" => Some(Test::Comment),
        "processing-instruction" => Some(Test::Instruction(None)),
        _ => None,
    }
}

fn nodes(expression: Expr, at: usize, user: &str) -> Result<Expr, Fault> {
    match expression.kind() {
        Type::Nodes => Ok(expression),
        _ => Err(Fault::new(at, format!("{user} needs nodes, and this is a string, number or boolean"))),
    }
}
