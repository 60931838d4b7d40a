//! Several spiders in one folder.

use super::*;

fn load_one(folder: &TempDir, name: &str, sets: &[&str]) -> Result<SpiderConfig, Usage> {
    Project::open(folder.path())?.load(&[name.into()], &overrides(sets)).remove(0).1
}

#[test]
fn higher_layers_win_while_tables_merge_and_arrays_replace() {
    let shared = "[defaults]\nfetch = { retries = 1, per_host = 5, concurrency = 6 }\nscope.deny = ['a', 'b']";
    let own = "fetch = { per_host = 7, concurrency = 8 }\nscope.deny = ['c']";
    let config = load_one(&folder(&[("silkpen.toml", shared), ("plugins/a.toml", own)]), "a", &["fetch.concurrency=9"]);
    let SpiderConfig { fetch, scope, .. } = config.unwrap();
    assert_eq!((fetch.max_redirects, fetch.retries, fetch.per_host, fetch.concurrency), (20, 1, 7, 9));
    assert_eq!(scope.deny.iter().map(|pattern| pattern.as_str()).collect::<Vec<_>>(), ["c"]);
}

#[test]
fn problems_in_the_shared_file_name_that_file() {
    let error =
        |shared| load_one(&folder(&[("silkpen.toml", shared), ("plugins/a.toml", "")]), "a", &[]).unwrap_err().0;
    assert_has(&error("[defaults.fetch]\nretris = 1"), "silkpen.toml:2: unknown key `fetch.retris`");
    assert_has(&error("[fetch]\nretries = 1"), "silkpen.toml:1: unknown key `fetch`; did you mean `defaults.fetch`?");
    assert_has(&error("[store]\npaht = 'a'"), "`store.path`?");
    assert_has(&error("defaults = 1"), "must be a table");
}

#[test]
fn the_store_is_in_the_projects_folder() {
    for (shared, state) in [("", "state"), ("store.path = 'var/db'", "var/db")] {
        let folder = folder(&[("silkpen.toml", shared)]);
        assert_eq!(Project::open(folder.path()).unwrap().state, folder.path().join(state));
    }
}

#[test]
fn spiders_are_the_configs_and_the_components_that_lack_one() {
    let empty =
        ["plugins/shared.wasm", "plugins/stray.wasm", "plugins/.#a.toml", "plugins/图书.toml"].map(|name| (name, ""));
    let folder = folder(&[&empty[..], &[("plugins/b.toml", "component = './shared.wasm'")]].concat());
    let project = Project::open(folder.path()).unwrap();
    assert_eq!(project.spiders(&[]).unwrap(), ["b", "stray", "图书"]);
    assert_eq!(project.spiders(&["b".into(), "b".into()]).unwrap(), ["b"]);
    assert_has(&project.spiders(&["c".into()]).unwrap_err().0, "\"c\"; the known ones are b, stray, 图书");
    assert_has(&load_one(&folder, "stray", &[]).unwrap_err().0, "plugins/stray.toml is missing");
}

#[test]
fn a_project_without_spiders_says_how_to_make_one() {
    let folder = TempDir::new().unwrap();
    assert_has(&Project::open(folder.path()).unwrap().spiders(&[]).unwrap_err().0, "silkpen new");
}

#[test]
fn a_broken_config_or_a_bad_name_stops_no_other_spider() {
    let folder = folder(&[("plugins/a b.toml", ""), ("plugins/broken.toml", "[["), ("plugins/fine.toml", "")]);
    let project = Project::open(folder.path()).unwrap();
    let loaded = project.load(&project.spiders(&[]).unwrap(), &[]);
    let outcomes: Vec<_> = loaded.iter().map(|(name, config)| (&**name, config.is_ok())).collect();
    assert_eq!(outcomes, [("a b", false), ("broken", false), ("fine", true)]);
}

#[test]
fn names_that_could_leave_their_folder_are_refused() {
    for name in ["", "..", "a/b", "a\\b", "-a", "a\n", &"a".repeat(101)] {
        assert!(check_name(name).is_err(), "{name:?}");
    }
}

#[test]
#[cfg(unix)]
fn two_spiders_cannot_write_one_file_however_it_is_spelt() {
    let folder = folder(&[("plugins/a.toml", "")]);
    let root = folder.path();
    std::os::unix::fs::symlink("out", root.join("link")).unwrap();
    for spelling in ["./out/a.jsonl", "x/../out//a.jsonl", "link/a.jsonl", root.join("out/a.jsonl").to_str().unwrap()] {
        fs::write(root.join("plugins/b.toml"), format!("[[output]]\nfile = '{spelling}'")).unwrap();
        for name in ["a", "b"] {
            let error = load_one(&folder, name, &[]).unwrap_err().0;
            ["spider a's", "spider b's", "plugins/b.toml:2"].iter().for_each(|part| assert_has(&error, part));
        }
    }
    load_one(&folder, "b", &["output.file=out/b.jsonl"]).unwrap();
}

#[test]
fn two_outputs_cannot_write_one_file() {
    let error = standalone("a", toml::toml! { output = [{ file = "a.csv" }, { file = "./a.csv" }] }, &[]).unwrap_err();
    assert_has(&error.0, r#""./a.csv" and spider a's output "a.csv""#);
}

#[test]
fn a_file_reads_the_same_however_windows_saved_it() {
    let text = "\u{feff}[settings]\r\na = '''书\r\n名'''\r\n";
    let folder = folder(&[]);
    let load = |bytes: &[u8]| {
        fs::write(folder.path().join("plugins/a.toml"), bytes).unwrap();
        load_one(&folder, "a", &[])
    };
    for bytes in [text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()] {
        assert_eq!(load(&bytes).unwrap().settings, r#"{"a":"书\n名"}"#);
    }
    assert_has(&load(&encoding_rs::GBK.encode(&text[3..]).0).unwrap_err().0, "save it as UTF-8");
}
