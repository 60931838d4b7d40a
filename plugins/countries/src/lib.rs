//! Walks an index of countries, and reads each one's table of facts.

mod country;

use silkpen_sdk::prelude::*;

use crate::country::{By, Country};

#[derive(Deserialize)]
struct Countries {
    by: By,
}

#[spider]
impl Countries {
    fn parse(&self, page: &Page) -> Result<()> {
        page.follow_all("#results a", Self::country)?;
        page.follow_all("a[rel=next]", Self::parse)
    }

    fn country(&self, page: &Page) -> Result<()> {
        emit(Country::read(page, self.by)?)
    }
}
