//! Emits items of several types, with every kind of field.

use silkpen_sdk::Record;
use silkpen_sdk::prelude::*;

#[derive(Deserialize)]
struct Typed {
    /// What else each page emits.
    also: Option<Also>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Also {
    Seller,
    Keyless,
}

#[derive(Item)]
struct Listed {
    #[item(key)]
    sku: String,
    seen: Timestamp,
}

#[derive(Item)]
struct Seller {
    #[item(key)]
    name: Trimmed,
    page: Url,
}

#[derive(Item)]
#[item(name = "product")]
struct Product {
    #[item(flatten)]
    listed: Listed,
    #[item(meta(label = "Price", places = 2))]
    price: Decimal,
    day: Date,
    time: Time,
    local: DateTime,
    sizes: Vec<Option<u32>>,
    seller: Option<Seller>,
}

#[spider]
impl Typed {
    fn parse(&self, page: &Page) -> Result<()> {
        let seller = || Ok::<_, Error>(Seller { name: page.first("a")?, page: page.first("a::attr(href)")? });
        emit(Product {
            listed: Listed {
                sku: page.require("h1")?.re_first(r">(\d+)<")?,
                seen: page.first("time::attr(datetime)")?,
            },
            price: page.var("label", "Bob's \"price\"").first("//dt[.=$label]/following-sibling::dd")?,
            day: page.first("time")?,
            time: page.first("time")?,
            local: page.first("time")?,
            sizes: page.all("li")?,
            seller: Some(seller()?),
        })?;
        match self.also {
            Some(Also::Seller) => emit(seller()?),
            Some(Also::Keyless) => Record::new("product").emit(),
            None => Ok(()),
        }
    }
}
