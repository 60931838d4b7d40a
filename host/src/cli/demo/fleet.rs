//! A project for the demo's dashboard, in which some spiders are healthy and some are sick.

use std::fs;

use anyhow::Result;
use tempfile::TempDir;

const SHARED: &str = r#"
[defaults]
component = "rules"
fetch = { delay = "40ms", retries = 0 }
"#;

const FABRIC: &str = r#"settings.fields = { name = "h1", chinese = "[lang=zh]", price = ".price" }"#;

/// Each spider's name, the path that it starts at, and the rest of its config.
const SPIDERS: [(&str, &str, &str); 6] = [
    ("fabrics", "", "schedule.every = '3s'"),
    ("countries", "countries/", "schedule.every = '20s'\nsettings.fields.title = 'h1'"),
    ("nightly-prices", "", "schedule.cron = '30 2 * * *'"),
    ("on-demand", "", "scope.max_depth = 1"),
    // It takes the fabrics' names for links, and the site has no such pages.
    ("redesigned-shop", "", "schedule.every = '8s'\nsettings.follow = ['a.next', '.fabric h2 a::text']"),
    // Its database is damaged.
    ("warehouse-sync", "", "schedule.every = '15s'\noutput = [{ sql = 'sqlite://warehouse.db', table = 'items' }]"),
];

pub fn project(url: &str) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("silkpen-demo").tempdir()?;
    fs::create_dir(folder.path().join("plugins"))?;
    fs::write(folder.path().join("silkpen.toml"), SHARED)?;
    fs::write(folder.path().join("warehouse.db"), "damaged")?;
    for (name, path, rest) in SPIDERS {
        let fields = if rest.contains("settings.fields") { "" } else { FABRIC };
        let config = format!("start_urls = ['{url}{path}']\n{fields}\n{rest}\n");
        fs::write(folder.path().join(format!("plugins/{name}.toml")), config)?;
    }
    Ok(folder)
}
