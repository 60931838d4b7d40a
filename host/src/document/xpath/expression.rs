//! A parsed XPath. Runs of operators and of steps are lists, so only brackets make it deep.

use html5ever::LocalName;

use super::functions::Function;

#[derive(Clone, Debug)]
pub enum Expr {
    Literal(Box<str>),
    Number(f64),
    Variable(usize),
    /// `@name` alone. Most predicates are about one, so it is looked up without building a set.
    Attribute(LocalName),
    Path(Box<Path>),
    Union(Vec<Expr>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Call(&'static Function, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Compare(Comparison),
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Nodes,
    Text,
    Number,
    Boolean,
    /// A variable: anything but nodes.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Path {
    pub start: Start,
    pub steps: Vec<Step>,
    pub names_tbody: bool,
}

#[derive(Clone, Debug)]
pub enum Start {
    Document,
    Context,
    Filtered(Expr, Vec<Predicate>),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Vec<Predicate>,
}

#[derive(Clone, Debug)]
pub struct Predicate {
    pub condition: Expr,
    /// Whether the outcome can depend on where a node stands among the candidates.
    pub is_positional: bool,
    pub needs_size: bool,
    /// No later position passes.
    pub last_position: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Namespace,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    Name(LocalName),
    /// `*`, with an empty prefix, or `dc:*`, with `dc:`.
    Prefix(Box<str>),
    Node,
    Text,
    Comment,
    Instruction(Option<Box<str>>),
}

impl Expr {
    pub fn kind(&self) -> Type {
        match self {
            Expr::Literal(_) => Type::Text,
            Expr::Number(_) => Type::Number,
            Expr::Variable(_) => Type::Unknown,
            Expr::Attribute(_) | Expr::Path(_) | Expr::Union(_) => Type::Nodes,
            Expr::Chain(_, rest) => match rest[0].0 {
                Operator::Or | Operator::And | Operator::Compare(_) => Type::Boolean,
                _ => Type::Number,
            },
            Expr::Call(function, _) => function.returns,
        }
    }

    /// Whether the function is called in this expression's own context, which a predicate inside it is not.
    fn calls(&self, name: &str) -> bool {
        match self {
            Expr::Literal(_) | Expr::Number(_) | Expr::Variable(_) | Expr::Attribute(_) => false,
            Expr::Path(path) => matches!(&path.start, Start::Filtered(inner, _) if inner.calls(name)),
            Expr::Union(parts) => parts.iter().any(|part| part.calls(name)),
            Expr::Chain(first, rest) => first.calls(name) || rest.iter().any(|(_, operand)| operand.calls(name)),
            Expr::Call(function, arguments) => function.name == name || arguments.iter().any(|each| each.calls(name)),
        }
    }
}

impl Predicate {
    pub fn new(condition: Expr) -> Self {
        use Comparison::{AtMost, Equal, Less};
        let last_position = match &condition {
            Expr::Number(position) => *position as usize,
            Expr::Chain(first, rest) => match (&**first, &rest[..]) {
                (Expr::Call(function, _), [(Operator::Compare(Equal | Less | AtMost), Expr::Number(position))])
                    if function.name == "position" =>
                {
                    *position as usize
                }
                _ => usize::MAX,
            },
            _ => usize::MAX,
        };
        let needs_size = condition.calls("last");
        let is_positional =
            needs_size || condition.calls("position") || matches!(condition.kind(), Type::Number | Type::Unknown);
        Self { condition, is_positional, needs_size, last_position }
    }
}

impl Step {
    pub fn plain(axis: Axis, test: Test) -> Self {
        Self { axis, test, predicates: Vec::new() }
    }

    pub fn is_positional(&self) -> bool {
        self.predicates.iter().any(|predicate| predicate.is_positional)
    }

    /// Steps that find what `//` and this step find, without listing every node on the way.
    pub fn at_any_depth(self) -> Vec<Step> {
        match self.axis {
            Axis::Child if !self.is_positional() => vec![Step { axis: Axis::Descendant, ..self }],
            Axis::Child => {
                vec![Step::plain(Axis::Descendant, self.test.clone()), Step::plain(Axis::Parent, Test::Node), self]
            }
            Axis::Attribute => vec![Step::plain(Axis::DescendantOrSelf, Test::Prefix("".into())), self],
            _ => vec![Step::plain(Axis::DescendantOrSelf, Test::Node), self],
        }
    }
}

impl Axis {
    pub fn named(name: &str) -> Option<Axis> {
        Some(match name {
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "attribute" => Axis::Attribute,
            "child" => Axis::Child,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "following" => Axis::Following,
            "following-sibling" => Axis::FollowingSibling,
            "namespace" => Axis::Namespace,
            "parent" => Axis::Parent,
            "preceding" => Axis::Preceding,
            "preceding-sibling" => Axis::PrecedingSibling,
            "self" => Axis::Itself,
            _ => return None,
        })
    }

    /// Whether it runs in document order and never leads to an earlier node.
    pub(super) fn is_forward(self) -> bool {
        use Axis::*;
        !matches!(self, Ancestor | AncestorOrSelf | Namespace | Parent | Preceding | PrecedingSibling)
    }
}
