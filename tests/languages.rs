//! `new` and `build` for Python and JavaScript, and those languages' pages of the docs.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, Site, blocks, demo_site, numbers};

/// Runs `new`, writes `files` into the spider's folder, and gives the items of one run. Builds are cached by `name`.
fn crawl_with(name: &str, language: &str, url: &str, files: &[(&str, &str)]) -> (Project, Vec<Value>) {
    let project = Project::new();
    project.run(&["new", name, "--lang", language, "--url", url]).exits(0);
    for (file, text) in files {
        project.write(&format!("plugins/{name}/{file}"), text);
    }
    assert!(project.command(&["build"]).status().unwrap().success());
    project.run(&["run", "--once", "--set", "fetch.delay=0s"]).exits(0);
    let mut items = project.items(&format!("out/{name}.jsonl"));
    items.sort_by_key(|item| item["url"].to_string());
    (project, items)
}

#[test]
fn a_new_spider_crawls_and_a_broken_edit_names_its_line_and_keeps_the_last_build() {
    let site = Site::tree(40);
    for (name, language, source) in [("new_py", "python", "spider.py"), ("new_js", "js", "spider.ts")] {
        let (project, _) = crawl_with(name, language, &site.url, &[]);
        assert_eq!(project.titles(name), numbers(40));

        let component = || std::fs::read(project.path(&format!("plugins/{name}.wasm"))).unwrap();
        let built = component();
        assert!(!project.run(&["build"]).exits(0).stderr.contains("compiling"));
        project.write(&format!("plugins/{name}/{source}"), "\n\n)\n");
        project.run(&["build"]).exits(1).says(&format!("{source}:3"));
        assert!(component() == built);
        project.run(&["run", "--once", "--set", "scope.max_pages=1"]).exits(0).says("source has changed");
        project.run(&["try", name, &site.url]).exits(0).says("source has changed");
    }
}

#[test]
fn the_first_spider_of_each_guide_reads_the_demo_site() {
    let (_server, url) = demo_site();
    for (name, language, source, block) in [
        ("guide_py", "python", "spider.py", blocks(include_str!("../docs/python-sdk.md"), "python")[0]),
        ("guide_js", "js", "spider.ts", blocks(include_str!("../docs/js-sdk.md"), "ts")[0]),
    ] {
        let (_, items) = crawl_with(name, language, &url, &[(source, block)]);
        assert!(items.len() == 12 && items.iter().any(|item| item["name"] == "Velvet" && item["price"] == "64.00"));
    }
}

#[test]
fn the_port_in_the_docs_gives_the_items_that_scrapy_gives() {
    let (_server, url) = demo_site();
    let [original, port, ..] = blocks(include_str!("../docs/from-scrapy.md"), "python")[..] else { panic!() };
    let (project, ours) = crawl_with("silks", "python", &url, &[("spider.py", port)]);

    project.write("original.py", original.replace("http://127.0.0.1:8000/", &url));
    let repository = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let script = r#"exec "$("$0/scripts/python-venv" "$0/bench/peers/scrapy/requirements.txt")/scrapy" "$@""#;
    let mut scrapy = Command::new("sh");
    scrapy.args(["-c", script, repository, "runspider", "original.py", "-o", "theirs.jsonl", "-L", "ERROR"]);
    assert!(scrapy.args(["-s", "TELNETCONSOLE_ENABLED=0"]).current_dir(project.path("")).status().unwrap().success());
    let mut theirs = project.items("theirs.jsonl");
    theirs.sort_by_key(|item| item["url"].to_string());
    assert_eq!((ours.len(), &ours), (12, &theirs));
}

#[test]
fn a_spider_takes_in_packages_from_its_registry() {
    let site = Site::tree(1);
    let python = "from dataclasses import dataclass\nfrom silkpen import Spider\n\n@dataclass\nclass Got:\n    day: str\n\n\
                  class S(Spider):\n    def parse(self, response):\n        from dateutil import parser\n        \
                  yield Got(str(parser.parse('2 Jan 2024').date()))\n";
    let js = "import dayjs from 'dayjs';\nimport { item, Spider, t } from 'silkpen';\n\
              const Got = item('Got', { day: t.text });\n\
              export default class extends Spider {\n  parse() { Got.emit({ day: dayjs('2024/1/2').format('YYYY-MM-DD') }); }\n}\n";
    for (name, language, files) in [
        (
            "needs_py",
            "python",
            [("spider.py", python), ("requirements.txt", "\u{feff}python-dateutil==2.9.0.post0\r\n")],
        ),
        ("needs_js", "js", [("spider.ts", js), ("package.json", r#"{ "dependencies": { "dayjs": "1.11.13" } }"#)]),
    ] {
        assert_eq!(crawl_with(name, language, &site.url, &files).1, [json!({ "day": "2024-01-02" })]);
    }
}
