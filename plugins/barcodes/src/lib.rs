//! Cleans the rows of a product barcode table.

use silkpen_sdk::prelude::*;

#[derive(Deserialize)]
struct Barcodes;

/// Both the table's row and the item, since cleaning keeps the columns.
#[derive(Deserialize, Item)]
struct Product {
    #[item(key)]
    code: String,
    name: String,
    brand: Option<String>,
    category: Option<String>,
    spec: Option<String>,
    unit: Option<String>,
    price: Option<Decimal>,
    grams: Option<i64>,
    maker: Option<String>,
    origin: Option<String>,
    image: Option<String>,
    on_sale: u8,
    listed: Option<Date>,
    updated_at: Option<DateTime>,
}

#[spider]
impl Barcodes {
    fn row(&self, row: Product) -> Result<()> {
        if !has_right_check_digit(&row.code) {
            info!("left out {}: it is no valid barcode", row.code);
            return Ok(());
        }
        emit(Product {
            name: clean::squeeze(&row.name),
            brand: tidy(row.brand),
            category: tidy(row.category),
            spec: tidy(row.spec),
            unit: tidy(row.unit),
            price: row.price.filter(|price| !price.is_zero()),
            grams: row.grams.filter(|grams| *grams > 0),
            maker: tidy(row.maker),
            origin: tidy(row.origin),
            image: row.image.filter(|url| url.starts_with("http")),
            ..row
        })
    }
}

/// What people type for "none" becomes null.
fn tidy(text: Option<String>) -> Option<String> {
    Some(clean::squeeze(&text?)).filter(|text| !matches!(text.as_str(), "" | "-" | "N/A" | "无"))
}

/// GS1's rule: weighted 1, 3, 1, … from the right, the digits add up to a multiple of ten.
fn has_right_check_digit(code: &str) -> bool {
    let weighted =
        code.chars().rev().zip([1, 3].iter().cycle()).map(|(digit, weight)| Some(digit.to_digit(10)? * weight));
    matches!(code.len(), 8 | 12..=14) && weighted.sum::<Option<u32>>().is_some_and(|sum| sum % 10 == 0)
}
