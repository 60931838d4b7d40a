//! Why a document could not answer.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("parsing and querying the page ran out of time; simplify the query or raise limits.time")]
    OutOfTime,
    #[error("the results of queries on the page ran out of memory; ask for less or raise limits.memory")]
    OutOfMemory,
    #[error("the page is too large to query: it has more than {limit} {unit}; read its text instead")]
    TooLarge { limit: usize, unit: &'static str },
    #[error("the query uses ${0}; give that variable a string, a number or a boolean")]
    Variable(String),
    #[error("bad regex: {0}")]
    Regex(String),
    #[error("the link is malformed: {0}")]
    BadLink(#[from] url::ParseError),
    #[error("the match is neither a form nor part of one; select the <form> or one of its controls")]
    NoForm,
    #[error("the button is not a submit button of this form; select one of its own, or none for the first")]
    NoButton,
    #[error("the form sends no request, because its {0}; build the request that the page's script sends")]
    FormSendsNothing(String),
}
