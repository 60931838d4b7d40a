//! The spiders in `plugins/`, with their own configs, against the demo site.

use crate::support::{Project, demo_site};

fn run_example(name: &str, arguments: &[&str]) -> Project {
    let (project, (_server, url)) = (Project::new(), demo_site());
    let config = std::fs::read_to_string(format!("{}/../plugins/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
    project.component(name).write(&format!("plugins/{name}.toml"), config.replace("http://127.0.0.1:8000/", &url));
    project.run(&[&["run", "--once", "--set", "fetch.delay=0s"], arguments].concat()).exits(0).says(" 0 failed");
    project
}

#[test]
fn the_login_example_gets_the_members_pages() {
    let items = run_example("members", &[]).items("out/members.jsonl");
    assert!(items.len() == 12 && items.contains(&serde_json::json!({ "name": "Velvet", "metres": 205 })));
}

#[test]
fn the_signed_api_example_gets_all_pages() {
    let items = run_example("prices", &[]).items("out/prices.jsonl");
    assert!(items.len() == 12 && items.contains(&serde_json::json!({ "name": "Velvet", "price": "64.00" })));
}

#[test]
fn the_countries_example_writes_the_same_rows_by_css_xpath_and_regex() {
    let [css, xpath, regex] = ["css", "xpath", "regex"].map(|by| {
        let csv = run_example("countries", &["--set", &format!("settings.by={by}")]).read("out/countries.csv");
        let mut rows: Vec<_> = csv.lines().skip(1).map(str::to_owned).collect();
        rows.sort();
        rows
    });
    assert_eq!(css.len(), 16);
    assert_eq!(css[0], "Australia,AU,036,Canberra,Oceania,7692024,27000000,.au,AUD,Australian dollar,61,left,en,");
    assert_eq!([&css, &css], [&xpath, &regex]);
}

#[test]
fn the_python_example_joins_the_catalogue_with_the_members_pages() {
    let items = run_example("fabrics", &[]).items("out/fabrics.jsonl");
    let velvet = serde_json::json!({ "name": "Velvet", "chinese": "丝绒", "price": "64.00", "metres": 205 });
    assert!(items.len() == 12 && items.contains(&velvet), "{items:?}");
}

#[test]
fn the_javascript_example_ranks_the_catalogue() {
    let items = run_example("catalogue", &[]).items("out/catalogue.jsonl");
    assert!(items.len() == 12 && items.iter().any(|item| item["name"] == "Velvet" && item["rank"] == 12), "{items:?}");
}
