//! Reads `[settings]` into the spider's type, with errors that name the key.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Result, bail};

pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct NoKeys {}

    // serde reads a unit struct from null, never from an empty table.
    if size_of::<T>() == 0
        && let Ok(unit) = serde_json::from_str("null")
    {
        return strictly::<NoKeys>(json).map(|_| unit);
    }
    strictly(json)
}

fn strictly<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut problems = Vec::new();
    // serde_ignored marks each `Option` on the way with a `?`.
    let mut unknown = |key: serde_ignored::Path| {
        problems.push(format!("the spider has no setting `{}`", key.to_string().replace(".?", "")));
    };
    let mut reader = serde_json::Deserializer::from_str(json);
    match serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&mut reader, &mut unknown)) {
        Ok(settings) if problems.is_empty() => return Ok(settings),
        Ok(_) => {}
        Err(error) => problems.push(explain(&error)),
    }
    bail!("in [settings]: {}", problems.join("; "))
}

pub fn explain(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    // The position is one in JSON that the user never sees.
    let position = format!(" at line {} column {}", error.inner().line(), error.inner().column());
    let message = error.inner().to_string();
    let message = message.strip_suffix(&position).unwrap_or(&message);
    if error.path().iter().len() == 0 { message.into() } else { format!("`{}`: {message}", error.path()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Deserialize, PartialEq)]
    struct Shop {
        currency: String,
        login: Option<Login>,
    }

    #[derive(Debug, Deserialize, PartialEq)]
    struct Login {
        tries: u8,
    }

    #[derive(Debug, Deserialize, PartialEq)]
    struct Plain;

    fn problem(json: &str) -> String {
        parse::<Shop>(json).unwrap_err().to_string()
    }

    #[test]
    fn settings_fill_the_type() {
        let shop: Shop = parse(r#"{"currency":"元","login":{"tries":2}}"#).unwrap();
        assert_eq!(shop, Shop { currency: "元".into(), login: Some(Login { tries: 2 }) });
    }

    #[test]
    fn a_wrong_value_is_named_by_its_key() {
        assert_eq!(
            problem(r#"{"currency":"EUR","login":{"tries":"x"}}"#),
            r#"in [settings]: `login.tries`: invalid type: string "x", expected u8"#
        );
    }

    #[test]
    fn a_misspelt_key_is_named_beside_the_one_that_is_missing() {
        assert_eq!(
            problem(r#"{"curency":"EUR"}"#),
            "in [settings]: the spider has no setting `curency`; missing field `currency`"
        );
        assert!(problem(r#"{"currency":"EUR","login":{"tries":1,"x":1}}"#).ends_with("no setting `login.x`"));
    }

    #[test]
    fn a_unit_struct_takes_only_an_empty_table() {
        assert_eq!(parse::<Plain>("{}").unwrap(), Plain);
        assert!(parse::<Plain>(r#"{"a":1}"#).unwrap_err().to_string().ends_with("no setting `a`"));
    }
}
