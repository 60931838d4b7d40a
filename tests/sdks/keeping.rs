//! What outlasts a call: saved state, Redis, a source's rows and logs, and what a failed call leaves of them.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use super::{crawl, once, project, take_error, told};
use crate::servers::{Database, Sqlite};
use crate::support::{Project, Redis, Site, leaf, page};

pub fn state_loses_no_update_and_lasts_across_runs(component: &str) {
    let site = Site::tree(60);
    let project = project(component, "state", &site, "fetch.per_host = 16");
    once(&project).exits(0);
    once(&project).exits(0);
    let mut told = told(&project);
    told.sort_by_key(|told| told["count"].as_u64());
    let each = |n| json!({ "count": n, "names": n, "before": [true, { "a": [1] }], "after": [false, null] });
    assert_eq!(told, Vec::from_iter((1..=120).map(each)));
}

pub fn redis_commands_reach_a_named_connection(component: &str) {
    let redis = Redis::start();
    let mut told = crawl(component, "redis", &Site::tree(1), &format!("redis.business = '{}'", redis.url));
    take_error(&mut told[0], "wrong type", "WRONGTYPE");
    take_error(&mut told[0], "unknown", "business");
    let replies = json!({
        "strings": ["丝 绸", null, false, 5], "bytes": true, "keys": [true, false, true, true],
        "hash": [true, 2, "1.5", true, { "b": "2" }], "set": [true, true, ["7"], true],
        "list": [1, 2, ["a", "b"], "a", "b"], "command": [null, "2"],
    });
    assert_eq!(told, [replies]);
    assert_eq!(redis.call::<Vec<u8>>(&["GET", "bytes"]), [0xff, 0]);
    assert!(["text", "count"].iter().all(|key| (10..=60).contains(&redis.call::<i64>(&["TTL", key]))));
}

pub fn source_rows_become_items_and_requests(component: &str) {
    let (site, database, project) = (Site::tree(1), Sqlite::start(), Project::new());
    database.rows(&format!(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, note TEXT, price DECIMAL(9, 2));
         INSERT INTO t VALUES (1, ' 丝  绸', 19.95), (2, 'bad', 1), (3, '{}', 0.25), (9007199254740993, NULL, 1.75);",
        site.url
    ));
    let config = format!(
        "component = '{component}.wasm'\nsettings.does = 'rows'\nsource = {{ sql = '{}', table = 't', key = 'id' }}\n\
         scope.hosts = ['127.0.0.1']\nfetch.allow_private = ['127.0.0.1']\n\
         output = [{{ file = 'copy.jsonl', items = ['Copy'] }}, {{ file = 'out/s.jsonl', items = ['Got'] }}]",
        database.url()
    );
    once(project.component(component).write("plugins/s.toml", config)).says("row 2 is bad");
    let copies = [
        json!({ "id": 1, "note": "丝 绸", "price": "19.95" }),
        json!({ "id": 3, "note": site.url, "price": "0.25" }),
        json!({ "id": 9_007_199_254_740_993_u64, "note": null, "price": "1.75" }),
    ];
    assert_eq!(project.items("copy.jsonl"), copies);
    assert_eq!(told(&project)[0]["title"], "0");
    project.run(&["check"]).exits(0).prints("# item Copy\n#   id: integer, required, key\n");
}

pub fn logs_have_channels_and_a_run_has_an_id_and_a_clock(component: &str) {
    let project = project(component, "logs", &Site::tree(1), "");
    let clock = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
    for run in [1, 2] {
        let before = clock();
        once(&project).exits(0);
        let facts = told(&project).pop().unwrap();
        let times = [before, facts["start"].as_u64().unwrap(), facts["now"].as_u64().unwrap(), clock()];
        assert!(facts["run"] == run && times.is_sorted(), "{facts} at {times:?}");
        assert_eq!(facts["random"].as_array().unwrap().len(), 16);
    }
    assert_ne!(told(&project)[0]["random"], told(&project)[1]["random"]);
    for (channel, words) in [("info", "all is well"), ("errors", "all is not well"), ("prices", "丝绸 costs 5")] {
        let log = project.read(&format!("logs/s/{channel}.log"));
        assert_eq!(log.matches(words).count(), 2, "{channel}: {log}");
    }
}

pub fn an_error_fails_only_its_page_and_drops_its_effects(component: &str) {
    let site = Site::new(|hit| match hit.target.as_str() {
        "/" => page("home", ["/bad", "/good"]),
        "/bad" => page("bad", ["/never"]),
        "/good" => page("good", ["/last"]),
        _ => leaf("last"),
    });
    let project = project(component, "errors", &site, "fetch.concurrency = 1");
    once(&project).exits(1).says("3 done, 1 failed");
    assert_eq!(json!(told(&project)), json!([["home", 1], ["good", 2], ["last", 3]]));
    assert!(!site.asked().contains(&"/never".to_owned()));
    assert!(project.read("logs/s/errors.log").contains("这页 is no good"));
    assert!(project.read("logs/s/info.log").contains("handling bad"));
    let tried = project.run(&["try", "s", &format!("{}bad", site.url)]).exits(1).says("这页 is no good");
    assert_eq!(tried.stdout, "");
}
