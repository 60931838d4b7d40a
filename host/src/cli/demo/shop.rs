//! The demo site's catalogue.

use super::server::{Reply, Request};

/// Each fabric's name, Chinese name and price.
pub const FABRICS: [(&str, &str, &str); 12] = [
    ("Brocade", "织锦", "86.00"),
    ("Charmeuse", "素绉缎", "42.50"),
    ("Chiffon", "雪纺", "24.00"),
    ("Crepe de Chine", "双绉", "33.80"),
    ("Dupioni", "双宫绸", "38.00"),
    ("Gambiered gauze", "香云纱", "120.00"),
    ("Georgette", "乔其纱", "27.90"),
    ("Habotai", "电力纺", "18.50"),
    ("Organza", "欧根纱", "22.00"),
    ("Taffeta", "塔夫绸", "45.00"),
    ("Twill", "斜纹绸", "36.20"),
    ("Velvet", "丝绒", "64.00"),
];
const PER_PAGE: usize = 4;

pub fn route(request: &Request) -> Option<Reply> {
    let path = request.target.as_str();
    if let Some(number) = path.strip_prefix("/fabric/") {
        let (name, chinese, price) = FABRICS.get(number.parse::<usize>().ok()?)?;
        return Some(Reply::page(
            name,
            &format!("<p lang=zh>{chinese}</p>\n<p class=price>{price}</p>\n<a href=/>All fabrics</a>"),
        ));
    }
    let number: usize = if path == "/" { 1 } else { path.strip_prefix("/page/")?.parse().ok()? };
    let listed = FABRICS.chunks(PER_PAGE).nth(number.checked_sub(1)?)?;
    let mut content = String::new();
    for ((name, chinese, price), id) in listed.iter().zip((number - 1) * PER_PAGE..) {
        content += &format!(
            "<article class=fabric><h2><a href=/fabric/{id}>{name}</a></h2><p lang=zh>{chinese}</p><p class=price>{price}</p></article>\n"
        );
    }
    if number * PER_PAGE < FABRICS.len() {
        content += &format!("<a class=next href=/page/{}>Next</a>", number + 1);
    }
    Some(Reply::page(&format!("Silks, page {number}"), &content))
}
