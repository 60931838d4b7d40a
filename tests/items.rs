//! Declared items: their types, their way to the outputs, and what the host refuses.

use serde_json::json;

use crate::support::{Project, Reply, Site};

const PAGE: &str = r#"<meta charset=utf-8><h1>00712</h1><a href="../li">&nbsp;Li&#x3000; Na&#x200b;</a>
    <dt>Cost<dd>1<dt>Bob's "price"<dd>1.299,90 €</dd><ul><li>1.2万<li>&nbsp;</ul>
    <time datetime="2024-01-02T15:04:00+08:00">2024年1月2日 下午3:04</time>"#;

fn shop(config: &str) -> (Site, Project) {
    let (site, project) = (Site::new(|_| Reply::html(PAGE)), Project::new());
    project.spider("shop", "typed", &site.url, config);
    (site, project)
}

#[test]
fn each_type_of_field_reaches_json_and_csv_exactly() {
    let (site, project) = shop("output = [{ file = 'a.jsonl' }, { file = 'a.csv' }]");
    project.run(&["run", "--once"]).exits(0);
    let product = json!({
        "sku": "00712", "seen": "2024-01-02T07:04:00Z", "price": "1299.90", "day": "2024-01-02", "time": "15:04:00",
        "local": "2024-01-02T15:04:00", "sizes": [12000, null],
        "seller": { "name": "Li Na", "page": format!("{}li", site.url) },
    });
    assert_eq!(project.read("a.jsonl"), format!("{product}\n"));
    let row = r#"00712,2024-01-02T07:04:00Z,1299.90,2024-01-02,15:04:00,2024-01-02T15:04:00,"[12000,null]""#;
    let seller = format!(r#""{{""name"":""Li Na"",""page"":""{}li""}}""#, site.url);
    assert_eq!(
        project.read("a.csv"),
        format!("\u{feff}sku,seen,price,day,time,local,sizes,seller\r\n{row},{seller}\r\n")
    );
}

#[test]
fn each_item_type_goes_to_its_own_outputs() {
    let outputs = "{ file = 'all.jsonl' }, { file = 'plain.csv' }, { file = 'sellers.csv', items = ['Seller'] }, \
                   { file = 'products.jsonl', items = ['product'] }";
    let (site, project) = shop(&format!("settings.also = 'seller'\noutput = [{outputs}]"));
    project.run(&["run", "--once"]).exits(0);
    assert_eq!(project.items("all.jsonl").len(), 2);
    assert_eq!(project.items("products.jsonl"), project.items("all.jsonl")[..1]);
    assert_eq!(project.read("plain.csv").lines().count(), 2);
    assert_eq!(project.read("sellers.csv"), format!("\u{feff}name,page\r\nLi Na,{}li\r\n", site.url));
}

#[test]
fn a_refused_item_fails_its_page_which_can_be_retried_after_a_fix() {
    for (also, problem) in [
        ("keyless", "item `product` lacks `sku`, which is required because it is the key"),
        ("seller", "a `Seller` item, which no output takes"),
    ] {
        let (_site, project) = shop("output = [{ file = 'a.csv' }]");
        project.run(&["run", "--once", "--set", &format!("settings.also={also}")]).exits(1).says(problem);
        assert!(!project.read("a.csv").contains("00712"));
        project.run(&["retry"]).exits(0);
        project.run(&["run", "--once"]).exits(0);
        assert_eq!(project.read("a.csv").matches("00712").count(), 1);
    }
}

#[test]
fn check_shows_the_whole_schema() {
    let (_site, project) = shop("");
    (project.run(&["check"]).exits(0))
        .prints("# item Listed (a part of another)\n")
        .prints("# item product\n#   sku: text, required, key\n#   seen: timestamp, required\n")
        .prints("#   price: decimal, required, label = \"Price\", places = 2\n")
        .prints("#   sizes: list of optional integer, required\n")
        .prints("#   seller: record, optional\n#     name: text, required\n");
}
