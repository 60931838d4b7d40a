//! Times the extraction of `plugins/countries`, from inside its callbacks.

#[path = "../../../../../plugins/countries/src/country.rs"]
mod country;

use silkpen_sdk::prelude::*;

use crate::country::{By, Country};

#[derive(Deserialize)]
struct Extract {
    by: By,
    pages: u32,
    /// How often each callback reads its page. Of several readings, none is charged for the parsing.
    readings: u32,
}

#[derive(Item)]
struct Timing {
    seconds: f64,
    country: Country,
}

#[spider]
impl Extract {
    fn start(&self, urls: &[String]) -> Result<()> {
        (0..self.pages).try_for_each(|number| follow(format!("{}?{number}", urls[0]), Self::parse))
    }

    fn parse(&self, page: &Page) -> Result<()> {
        if self.readings > 1 {
            Country::read(page, self.by)?;
        }
        let began = now();
        let mut country = Country::read(page, self.by)?;
        for _ in 1..self.readings {
            country = Country::read(page, self.by)?;
        }
        emit(Timing { seconds: now().duration_since(began)?.as_secs_f64(), country })
    }
}
