//! A country's facts, and three ways to find each.

use silkpen_sdk::FromMatch;
use silkpen_sdk::prelude::*;

#[derive(Item)]
pub struct Country {
    name: String,
    #[item(key)]
    iso: String,
    /// Text, so that `036` keeps its zero.
    iso_numeric: String,
    capital: String,
    continent: String,
    #[item(meta(unit = "km²"))]
    area: u32,
    population: u64,
    domain: String,
    currency_code: String,
    currency_name: String,
    phone: String,
    drives_on: String,
    languages: String,
    neighbours: String,
}

impl Country {
    pub fn read(page: &Page, by: By) -> Result<Self> {
        Ok(Self {
            name: by.fact(page, "name")?,
            iso: by.fact(page, "iso")?,
            iso_numeric: by.fact(page, "iso_numeric")?,
            capital: by.fact(page, "capital")?,
            continent: by.fact(page, "continent")?,
            area: by.fact(page, "area")?,
            population: by.fact(page, "population")?,
            domain: by.fact(page, "domain")?,
            currency_code: by.fact(page, "currency_code")?,
            currency_name: by.fact(page, "currency_name")?,
            phone: by.fact(page, "phone")?,
            drives_on: by.fact(page, "drives_on")?,
            languages: by.fact(page, "languages")?,
            neighbours: by.fact(page, "neighbours")?,
        })
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum By {
    Regex,
    Css,
    XPath,
}

impl By {
    fn fact<T: FromMatch>(self, page: &Page, id: &str) -> Result<T> {
        match self {
            Self::Regex => page.re_first(&format!(r#"<tr id="fact-{id}">.*?<td class="value">([^<]*)</td>"#)),
            Self::Css => page.first(&format!("tr#fact-{id} > td.value")),
            Self::XPath => page.first(&format!(r#"//tr[@id="fact-{id}"]/td[@class="value"]"#)),
        }
    }
}
