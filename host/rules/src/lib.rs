//! The built-in spider, whose settings say what to follow and what to extract.
//!
//! After a change here, in the SDK or in the WIT, run `scripts/build-rules`.

mod settings;

use silkpen_sdk::prelude::*;
use silkpen_sdk::{Column, Description, RawRow, Record, Schema};

use crate::settings::{Extract, Fields, Strings};

const ITEM: &str = "Page";
const ROW: &str = "Row";
const URL: &str = "url";

#[derive(Deserialize)]
struct Rules {
    #[serde(default = "every_link")]
    follow: Strings,
    each: Option<String>,
    #[serde(default)]
    key: Strings,
    #[serde(default)]
    fields: Fields,
}

fn every_link() -> Strings {
    Strings(vec!["a[href]".into()])
}

#[spider]
impl Rules {
    fn describe(&self, description: &mut Description) -> Result<()> {
        if let Some(columns) = description.source_columns() {
            ensure!(
                self.fields.0.is_empty() && self.each.is_none() && self.key.0.is_empty(),
                "in [settings]: `fields`, `each` and `key` are for pages, and a source's rows pass through as they are"
            );
            description.item(columns.into_iter().fold(Schema::new(ROW), Schema::column));
            return Ok(());
        }
        for key in &self.key.0 {
            match self.fields.get(key) {
                Some(Extract::All(_)) => {
                    bail!("in [settings]: `key`: the field `{key}` is a list, which can't be a key")
                }
                None if key != URL => bail!("in [settings]: `key`: `{key}` is neither `url` nor one of `fields`"),
                _ => {}
            }
        }
        description.item(self.columns().fold(Schema::new(ITEM), |schema, (name, extract)| {
            let is_key = self.key.0.iter().any(|key| key == name);
            let column = match extract {
                Some(Extract::All(_)) => Column::of::<Vec<String>>(name),
                Some(Extract::First(_)) if !is_key => Column::of::<Option<String>>(name),
                _ => Column::of::<String>(name),
            };
            schema.column(column.key(is_key))
        }));
        self.follow.0.iter().chain(&self.each).chain(self.fields.queries()).for_each(|query| description.query(query));
        Ok(())
    }

    fn row(&self, row: RawRow) -> Result<()> {
        row.emit(ROW)
    }

    fn parse(&self, page: &Page) -> Result<()> {
        let is_html = match page.kind().as_str() {
            "html" => true,
            "xml" | "json" => false,
            _ => return Ok(()),
        };
        let url = page.url();
        match &self.each {
            Some(each) => page.select(each)?.iter().try_for_each(|root| self.emit(root, &url))?,
            None if is_html || self.has_a_field(page)? => self.emit(page, &url)?,
            None => {}
        }
        self.follow.0.iter().try_for_each(|query| page.follow_all(query, Self::parse))
    }

    /// The item's columns in order. `url` is first, and has no query unless a field of that name gives it one.
    fn columns(&self) -> impl Iterator<Item = (&str, Option<&Extract>)> {
        let others = self.fields.0.iter().filter(|(name, _)| name != URL);
        std::iter::once((URL, self.fields.get(URL))).chain(others.map(|(name, field)| (name.as_str(), Some(field))))
    }

    fn has_a_field(&self, page: &Page) -> Result<bool> {
        for query in self.fields.queries() {
            if page.find(query)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn emit(&self, root: &Node, url: &str) -> Result<()> {
        let record = self.columns().try_fold(Record::new(ITEM), |record, (name, extract)| match extract {
            Some(Extract::First(query)) => record.set(name, root.first::<Option<String>>(query)?),
            Some(Extract::All(query)) => record.set(name, root.all::<String>(query)?),
            None => record.set(name, url),
        });
        record?.emit()
    }
}
