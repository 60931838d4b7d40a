//! The `crawl` benchmark's job, as a user of the SDK would write it.

use silkpen_sdk::prelude::*;

#[derive(Deserialize)]
struct Manual {
    follow: String,
}

#[derive(Item)]
struct Outline {
    url: String,
    title: Option<String>,
    headings: Vec<String>,
}

#[spider]
impl Manual {
    fn parse(&self, page: &Page) -> Result<()> {
        emit(Outline { url: page.url(), title: page.first("title")?, headings: page.all("h1, h2")? })?;
        page.follow_all(&self.follow, Self::parse)
    }
}
