//! The newcomer's way: the demo, then `new`, `build` and `run`, on a real site.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

use crate::support::{Nginx, Project, crawl, demo_site, fenced};

const MANUAL: &str = "/usr/share/doc/postgresql-doc-15/html";

/// Each page's file name and title, read with another parser.
fn manual() -> BTreeMap<String, String> {
    let files = std::fs::read_dir(MANUAL).expect("postgresql-doc-15 is installed; scripts/test does that").flatten();
    let pages = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "html"));
    let title = |text: &str| {
        let head = scraper::Html::parse_document(&text[..text.find("</title>").unwrap()]);
        let title: String = head.select(&"title".try_into().unwrap()).next().unwrap().text().collect();
        title.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
    };
    pages
        .map(|file| (file.file_name().into_string().unwrap(), title(&std::fs::read_to_string(file.path()).unwrap())))
        .collect()
}

#[track_caller]
fn assert_whole_manual(items: &[Value]) {
    let entry = |item: &Value| {
        (item["url"].as_str().unwrap().rsplit('/').next().unwrap().into(), item["title"].as_str().unwrap().into())
    };
    let expected = manual();
    assert!(expected.len() > 1000);
    assert_eq!(items.len(), expected.len());
    assert_eq!(items.iter().map(entry).collect::<BTreeMap<String, String>>(), expected);
}

#[test]
fn crawl_gets_every_page_of_the_postgresql_manual() {
    let nginx = Nginx::start("", &format!("root {MANUAL};"));
    assert_whole_manual(&crawl(&format!("http://127.0.0.1:{}/index.html", nginx.port), &[]).exits(0).items());
}

#[test]
fn a_new_spider_gets_every_page_of_the_postgresql_manual() {
    let (nginx, project) = (Nginx::start("", &format!("root {MANUAL};")), Project::new());
    project.run(&["new", "manual", "--url", &format!("http://127.0.0.1:{}/index.html", nginx.port)]).exits(0);
    assert!(project.command(&["build"]).status().unwrap().success());
    project.run(&["run", "--once", "--set", "fetch.delay=0s"]).exits(0);
    assert_whole_manual(&project.items("out/manual.jsonl"));
}

#[test]
fn the_demo_shows_its_items_and_leaves_nothing_behind() {
    let project = Project::new();
    let items = project.run(&["demo"]).exits(0).says("silkpen crawl http://127.0.0.1:").items();
    assert_eq!((items.len(), &items[0]["name"], &items[0]["chinese"]), (12, &"Brocade".into(), &"织锦".into()));
    assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), 0);
}

/// Follows the tutorial: its `sh` blocks are run, and a block whose first line names a file is written there.
#[test]
fn the_tutorial_works_as_written() {
    let (project, (_server, url)) = (Project::new(), demo_site());
    let tutorial = include_str!("../docs/tutorial.md").replace("http://127.0.0.1:8000/", &url);
    for (language, block) in fenced(&tutorial) {
        match language {
            "sh" if block.contains("--serve") => {}
            "sh" => {
                let program = project.command(&[]);
                let script = format!("silkpen() {{ {:?} \"$@\"; }}\n{block}", program.get_program());
                let mut shell = std::process::Command::new("sh");
                shell
                    .current_dir(project.path(""))
                    .envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
                assert!(shell.args(["-ec", &script]).status().unwrap().success(), "{block}");
            }
            "rust" | "toml" => drop(project.write(block.lines().next().unwrap().rsplit(' ').next().unwrap(), block)),
            _ => {}
        }
    }
    let table = project.read("out/silks.csv");
    assert_eq!(table.lines().count(), 13);
    assert!(table.contains("Gambiered gauze,香云纱,120.0,EUR"), "{table}");
}

#[test]
fn bash_completes_a_command_and_a_flag() {
    let project = Project::new();
    let script = project.command(&["completions", "bash"]).output().unwrap().stdout;
    project.write("silkpen.bash", script);
    // Bash gives the function the program, the word at the cursor and the word before it.
    let press_tab = r#"source "$0"; [[ $(complete -p silkpen) =~ -F\ ([^ ]+) ]]
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "${BASH_REMATCH[1]}" silkpen "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
    let offers = |line: &str| {
        let mut bash = Command::new("bash");
        bash.args(["-c", press_tab]).arg(project.path("silkpen.bash")).args(line.split(' '));
        String::from_utf8(bash.output().unwrap().stdout).unwrap()
    };
    assert_eq!(offers("silkpen fai"), "failures\n");
    assert_eq!(offers("silkpen run --on"), "--once\n");
}

#[test]
fn completions_into_a_closed_pipe_are_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(Project::new().command(&["completions", "zsh"]).stdout(writer).status().unwrap().success());
}

#[test]
fn the_version_is_the_packages() {
    Project::new().run(&["--version"]).exits(0).prints(concat!("silkpen ", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_flag_of_scrapys_is_answered_with_what_to_type() {
    for (flag, tip) in [("-o", "output.file="), ("-O", "appended"), ("-a", "settings.KEY="), ("-s", "--set KEY=")] {
        Project::new().run(&["run", "shop", flag, "x"]).exits(2).says(tip);
    }
}
