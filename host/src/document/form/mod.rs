//! The HTML standard's form submission: the request that a browser sends for a form.

mod encode;
mod fields;
mod owner;

use std::collections::{HashMap, HashSet};

use encoding_rs::{Encoding, UTF_8};
use reqwest::Method;
use url::Url;

use super::tree::{NodeId, Tree};
use super::{Allowance, Document, Error, Kind, Match, Place};
use fields::Field;
use owner::Owners;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission {
    /// GET or POST.
    pub method: Method,
    pub url: Url,
    pub content_type: Option<String>,
    pub body: Vec<u8>,
}

impl Document {
    /// Submits `form`, or the form that it belongs to, with `button` or else the form's first submit button.
    /// `values` take the place of the controls of their names, and `None` leaves a name out.
    pub fn submit(
        &self,
        form: &Match,
        values: &[(String, Option<String>)],
        button: Option<&Match>,
        allowance: &Allowance,
    ) -> Result<Submission, Error> {
        if let Place::Within(inner, form) = &form.0 {
            let button = button.map(|button| match &button.0 {
                Place::Within(same, button) if same == inner => Ok(&**button),
                _ => Err(Error::NoButton),
            });
            return inner.submit(form, values, button.transpose()?, allowance);
        }
        let node = element(form).filter(|_| self.kind() == Kind::Html).ok_or(Error::NoForm)?;
        let tree = self.tree(allowance)?;
        let owners = Owners::find(tree, self.text(), allowance)?;
        let form = owners.form_of(tree, node).ok_or(Error::NoForm)?;
        let controls = owners.controls(form);
        let mut buttons = controls.iter().copied().filter(|control| fields::submits(tree, control.id));
        let button = match button {
            // The button that is asked for is pressed even if it is disabled, since scripts enable such buttons.
            Some(button) => Some(buttons.find(|control| Some(control.id) == element(button)).ok_or(Error::NoButton)?),
            None => buttons.find(|control| !control.is_disabled),
        };
        let button = button.map(|button| button.id);
        let setting = |name: &str| {
            button
                .and_then(|button| attribute(tree, button, &format!("form{name}")))
                .or(attribute(tree, form, name))
                .unwrap_or_default()
        };

        let mut url = match setting("action").trim_ascii() {
            "" => self.url.clone(),
            action => self.resolve(action, allowance)?,
        };
        let method = setting("method").to_ascii_lowercase();
        if method == "dialog" || !matches!(url.scheme(), "http" | "https") {
            let how = if method == "dialog" {
                "method is dialog".into()
            } else {
                format!("action is a {}: URL", url.scheme())
            };
            return Err(Error::FormSendsNothing(how));
        }
        let encoding = self.form_encoding(attribute(tree, form, "accept-charset"));
        let fields = replace(fields::collect(tree, &controls, button, encoding, allowance)?, values);
        allowance
            .charge(fields.iter().map(|field| field.name.len() + field.value.as_deref().map_or(0, str::len)).sum())?;
        if method != "post" {
            url.set_query(Some(&encode::urlencoded(&fields, encoding)));
            return Ok(Submission { method: Method::GET, url, content_type: None, body: Vec::new() });
        }
        let (content_type, body) = match setting("enctype").to_ascii_lowercase().as_str() {
            "multipart/form-data" => encode::multipart(&fields, encoding),
            "text/plain" => ("text/plain".into(), encode::plain(&fields, encoding)),
            _ => ("application/x-www-form-urlencoded".into(), encode::urlencoded(&fields, encoding).into()),
        };
        Ok(Submission { method: Method::POST, url, content_type: Some(content_type), body })
    }

    fn form_encoding(&self, accepted: Option<&str>) -> &'static Encoding {
        let Some(accepted) = accepted.filter(|accepted| !accepted.trim_ascii().is_empty()) else {
            return self.encoding().output_encoding();
        };
        // Browsers take commas too, which HTML 4 allowed.
        let mut labels = accepted.split(|c: char| c.is_ascii_whitespace() || c == ',');
        labels.find_map(|label| Encoding::for_label(label.as_bytes())).unwrap_or(UTF_8).output_encoding()
    }
}

fn element(found: &Match) -> Option<NodeId> {
    if let Place::Node(node) | Place::Attribute(node, _) = found.0 { Some(node) } else { None }
}

fn attribute<'a>(tree: &'a Tree, id: NodeId, name: &str) -> Option<&'a str> {
    tree.attributes(id).iter().find(|attribute| &*attribute.name == name).map(|attribute| tree.value(attribute))
}

/// Puts all the values of a name where the form first has that name, or else at the end.
fn replace<'a>(own: Vec<Field<'a>>, values: &'a [(String, Option<String>)]) -> Vec<Field<'a>> {
    let given = |(name, value): &'a (String, Option<String>)| Field::text(name.as_str(), value.as_deref());
    let mut by_name = HashMap::<&str, Vec<Field>>::new();
    for pair in values {
        by_name.entry(&pair.0).or_default().push(given(pair));
    }
    let (mut fields, mut placed) = (Vec::new(), HashSet::new());
    for field in own {
        match by_name.get_mut(&*field.name) {
            Some(replacements) => {
                fields.append(replacements);
                placed.insert(field.name);
            }
            None => fields.push(field),
        }
    }
    fields.extend(values.iter().filter(|(name, _)| !placed.contains(name.as_str())).map(given));
    fields.retain(|field| field.value.is_some());
    fields
}
