//! Does with each row what its `note` says.

use silkpen_sdk::prelude::*;

#[derive(Deserialize)]
struct Rows;

#[derive(Deserialize)]
struct Row {
    id: i64,
    note: String,
}

#[derive(Item)]
struct Seen {
    title: String,
}

#[spider]
impl Rows {
    fn row(&self, row: Row) -> Result<()> {
        let title = if row.note == "count" { state::increment("count", 1)? } else { row.id };
        emit(Seen { title: title.to_string() })?;
        match row.note.as_str() {
            "error" => bail!("row {} is bad", row.id),
            "panic" => panic!("row {} is worse", row.id),
            "slow" => {
                let began = now();
                while now().duration_since(began)?.as_millis() < 700 {}
                Ok(())
            }
            url if url.starts_with("http") => follow(url, Self::page),
            _ => Ok(()),
        }
    }

    fn page(&self, page: &Page) -> Result<()> {
        emit(Seen { title: page.first("title")? })
    }
}
