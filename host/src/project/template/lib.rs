use silkpen_sdk::prelude::*;

/// The fields of this struct are the `[settings]` of the spider's config.
#[derive(Deserialize)]
struct Site {}

#[derive(Item)]
struct Visit {
    #[item(key)]
    url: String,
    title: Option<String>,
}

#[spider]
impl Site {
    /// Handles each start URL, and each link that it follows.
    fn parse(&self, page: &Page) -> Result<()> {
        if page.kind() != "html" {
            return Ok(());
        }
        emit(Visit { url: page.url(), title: page.first("title")? })?;
        page.follow_all("a[href]", Self::parse)
    }
}
