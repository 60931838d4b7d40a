//! The spiders in `plugins/`, with their own configs, against the demo site.

use crate::support::{Project, eventually, free_port};

fn run_example(name: &str, arguments: &[&str]) -> Project {
    let (project, port) = (Project::new(), free_port().to_string());
    let server = project.start(&["demo", "--serve", &port]);
    eventually("the demo site is up", || server.stderr().contains("Serving"));
    let config = std::fs::read_to_string(format!("{}/../plugins/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
    project.component(name).write(&format!("plugins/{name}.toml"), config.replace("8000", &port));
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
