//! Emits the `meta` that its pages were pushed with. The manual shows this code.

use silkpen_sdk::prelude::*;

#[derive(Deserialize)]
struct Jobs;

#[derive(Item)]
struct Found {
    title: String,
    job: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct Meta {
    job: u32,
}

#[spider]
impl Jobs {
    fn parse(&self, page: &Page, meta: Option<Meta>) -> Result<()> {
        emit(Found { title: page.first("title")?, job: meta.map(|meta| meta.job) })
    }
}
