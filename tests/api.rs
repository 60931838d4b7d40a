//! `run --listen`: the JSON API, the metrics, and who may ask.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, Proxy, Redis, Reply, Running, Site, eventually, leaf, page};

struct Api {
    host: Running,
    url: String,
}

impl Api {
    fn start(project: &Project, arguments: &[&str], environment: &[(&str, &str)]) -> Self {
        let mut command = project.command(&[&["run", "--listen", "127.0.0.1:0"], arguments].concat());
        command.envs(environment.iter().copied());
        let host = Running::new(command);
        Self { url: host.dashboard(), host }
    }

    fn curl(&self, path: &str, arguments: &[&str]) -> (u16, String) {
        let mut curl = Command::new("curl");
        curl.args(["-s", "--noproxy", "*", "-w", "%{http_code}"]).args(arguments).arg(format!("{}{path}", self.url));
        let mut text = String::from_utf8(curl.output().unwrap().stdout).unwrap();
        (text.split_off(text.len() - 3).parse().unwrap(), text)
    }

    fn post(&self, path: &str, body: &str) -> Value {
        serde_json::from_str(&self.curl(&format!("api/spiders/{path}"), &["--data-binary", body]).1).unwrap()
    }

    fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.curl(&format!("api/spiders{path}"), &[]).1).unwrap()
    }

    /// The spider's detail, once it fits.
    #[track_caller]
    fn until(&self, name: &str, fits: impl Fn(&Value) -> bool) -> Value {
        let mut detail = Value::Null;
        eventually("the API shows it", || {
            detail = self.get(&format!("/{name}"));
            fits(&detail)
        });
        detail
    }
}

fn ails(detail: &Value, words: &str) -> bool {
    detail["troubles"].to_string().contains(words)
}

#[test]
fn the_api_shows_what_the_commands_show_and_steers_as_they_do() {
    let site = Site::new(|hit| match hit.target.as_str() {
        "/" => page("home", ["/a", "/flaky"]),
        "/flaky" if hit.nth == 0 => Reply::missing(),
        target => leaf(&target[1..]),
    });
    let project = Project::new();
    let api = Api::start(project.spider("书", "rules", &site.url, ""), &[], &[]);
    let name = "%E4%B9%A6";
    let shown = api.until(name, |shown| shown["state"] == "idle" && shown["totals"]["pages"] == 2);
    assert_eq!(shown["status"], project.run(&["status", "--json"]).items()[0]);
    assert_eq!(shown["runs"], json!(project.run(&["runs", "--json"]).items()));
    let failures = json!({ "failures": project.run(&["failures", "--json"]).items(), "next": null });
    assert_eq!((api.get(&format!("/{name}/failures")), &shown["troubles"]), (failures, &json!([])));
    assert_eq!(shown["fill"], json!([{ "item": "Page", "items": 2, "fields": [["url", 100.0], ["title", 100.0]] }]));
    let host = &shown["hosts"][0];
    assert_eq!((&host["name"], &host["requests"], &host["errors"]), (&json!(site.host), &json!(4), &json!(1)));
    assert_eq!(shown["items"][0]["item"]["title"], "a");
    assert!(shown["log"].to_string().contains("404 Not Found"));

    let post = |action: &str, body: &str| api.post(&format!("{name}/{action}"), body);
    assert_eq!([post("retry?reason=dns", ""), post("retry", "")], [0, 1].map(|count| json!({ "retried": count })));
    eventually("the failure is mended", || project.titles("书") == ["a", "flaky", "home"]);
    assert_eq!([post("pause", ""), post("pause", "")], [true, false].map(|changed| json!({ "changed": changed })));
    let pushed = post("push", &format!("\u{feff}{}pushed\r\n\r\nnonsense\r\n", site.url));
    assert_eq!((&pushed["pushed"], &pushed["refusals"][0]["line"]), (&json!(1), &json!(3)));
    assert!(api.get("")["spiders"][0]["state"] == "paused" && !site.asked().contains(&"/pushed".to_owned()));
    post("resume", "");
    api.until(name, |shown| shown["state"] == "idle" && shown["totals"]["items"] == 4);
    assert_eq!(post("start", ""), json!({ "started": "now" }));
    let shown = api.until(name, |shown| shown["totals"]["items"] == 7 && shown["history"][0]["at"].is_string());
    assert!(shown["history"].as_array().unwrap().iter().any(|point| point["pages"].as_f64() > Some(0.0)));

    let large = format!("@{}", project.write("large", vec![b'x'; 17 << 20]).path("large").display());
    assert_eq!(api.curl(&format!("api/spiders/{name}/push"), &["--data-binary", &large]).0, 413);
    assert_eq!(api.curl(&format!("api/spiders/{name}/retry?reasons=dns"), &["-X", "POST"]).0, 400);
    assert_eq!(
        [api.curl("api/spiders/other", &[]).0, api.curl(&format!("api/spiders/{name}/pause"), &[]).0],
        [404, 405]
    );
    api.host.signal("TERM").finish().exits(0);
}

#[test]
fn each_kind_of_sickness_is_named_and_a_mended_spider_is_well_again() {
    let site = Site::new(|hit| match hit.target.as_str() {
        "/dead" => page("dead", (0..6).map(|number| format!("/{number}"))),
        "/redesigned" if hit.nth > 0 => Reply::html("<p>"),
        "/" | "/redesigned" => leaf("fine"),
        _ => Reply::missing(),
    });
    let project = Project::new();
    project.spider("well", "rules", &site.url, "").spider("dead", "rules", &format!("{}dead", site.url), "");
    project.spider("typo", "rules", &site.url, "fetch.dealy = '1s'");
    project.spider("redesigned", "rules", &format!("{}redesigned", site.url), "");
    project.spider(
        "blocked",
        "rules",
        &site.url,
        r#"output = [{ name = 'a"b', sql = 'sqlite://silkpen.toml/x', table = 't' }]"#,
    );
    project.write("plugins/junk.wasm", "junk");
    project.write("plugins/junk.toml", format!("start_urls = ['{}']", site.url));
    let api = Api::start(&project, &[], &[]);

    let junk = api.until("junk", |shown| shown["state"] == "broken" && shown["status"]["error"].is_string());
    assert_eq!((&junk["status"]["nodes"], &junk["status"]["error"]), (&json!(0), &junk["troubles"][0]));
    project.run(&["status", "junk"]).exits(0).prints("its host can't run it").prints("not a WebAssembly file");
    project.run(&["start", "junk"]).exits(0).says("no host is running it");
    project.run(&["status", "well"]).exits(0).prints("1 host running");
    api.until("dead", |shown| ails(shown, "86% of its requests fail, mostly http-404"));
    api.until("blocked", |shown| ails(shown, "1 item waiting"));
    api.until("typo", |shown| shown["state"] == "broken" && ails(shown, "fetch.delay"));
    api.until("well", |shown| shown["state"] == "idle" && shown["troubles"] == json!([]));
    api.until("redesigned", |shown| shown["state"] == "idle");
    api.post("redesigned/start", "");
    api.until("redesigned", |shown| ails(shown, "Page.title fell to 0%"));

    let (status, metrics) = api.curl("metrics", &[]);
    for line in [
        r#"silkpen_pages_total{spider="well"} 1"#,
        r#"silkpen_troubles{spider="well"} 0.0"#,
        r#"silkpen_troubles{spider="typo"} 1.0"#,
        r#"silkpen_state{spider="typo",state="broken"} 1.0"#,
        r#"silkpen_run_failures{spider="dead",reason="http-404"} 6.0"#,
        r#"silkpen_output_backlog_items{spider="blocked",output="a\"b"} 1.0"#,
    ] {
        assert!(status == 200 && metrics.lines().any(|found| found == line), "{line} is not in:\n{metrics}");
    }
    let documented = include_str!("../docs/dashboard.md");
    let mut names = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    assert_eq!(names.find(|name| !documented.contains(&format!("`{name}"))), None);

    project.spider("typo", "rules", &site.url, "");
    std::fs::remove_file(project.path("plugins/dead.toml")).unwrap();
    api.until("typo", |shown| shown["state"] == "idle" && shown["troubles"] == json!([]));
    api.until("dead", |shown| shown["error"].is_string());
}

#[test]
fn one_node_shows_the_work_of_another_and_says_when_redis_is_gone() {
    let (redis, site, proxy) = (Redis::start(), Site::tree(20), Proxy::http("p"));
    let projects = [Project::new(), Project::new()];
    for project in &projects {
        project.write("silkpen.toml", format!("store.redis = '{}'\ndefaults.fetch.delay = '0s'", redis.url));
        project.spider("here", "rules", &site.url, "scope.max_pages = 1");
        project.spider("there", "rules", &site.url, &format!("proxy.urls = ['http://{}']", proxy.address));
    }
    let api = Api::start(&projects[0], &["here"], &[]);
    api.until("there", |shown| shown["state"] == "stopped");
    let _other = projects[1].start(&["run", "there"]);
    let shown = api.until("there", |shown| shown["log"].to_string().contains("run 1 finished"));
    assert_eq!((&shown["totals"]["items"], &shown["status"]["nodes"]), (&json!(20), &json!(1)));
    assert_eq!((&shown["fill"][0]["items"], shown["items"].as_array().unwrap().len()), (&json!(20), 10));
    assert!(shown["proxies"][0]["requests"].as_u64() >= Some(20) && shown["nodes"][0] != api.get("")["node"]);

    drop(redis);
    api.until("here", |shown| shown["state"] == "unreachable" && ails(shown, "store"));
    assert_eq!([api.curl("api/spiders/here/pause", &["-d", ""]).0, api.curl("healthz", &[]).0], [503, 200]);
}

#[test]
fn no_secret_is_shown() {
    let site = Site::new(|hit| match hit.target.as_str() {
        target if target.starts_with("/?") => page("the key is hunter2-key", ["/gone?key=hunter2-key"]),
        _ => Reply::missing(),
    });
    let project = Project::new();
    let output = "output = [{ sql = 'postgres://me:hunter2-database@127.0.0.1:${PORT}/db', table = 't' }]";
    project.spider("s", "rules", &format!("{}?key=${{KEY}}", site.url), output);
    project.spider("broken", "rules", &site.url, "fetch.delay = '${KEY}'");
    let port = crate::support::free_port().to_string();
    let api = Api::start(&project, &[], &[("KEY", "hunter2-key"), ("PORT", &port)]);
    let shown = api.until("s", |shown| ails(shown, "waiting") && shown["totals"]["failed"] == 1);
    assert_eq!(shown["items"][0]["item"]["title"], "the key is ***");
    let refusal = api.post("s/push", "ftp://hunter2-key/").to_string();
    let answers = ["api/spiders", "api/spiders/s", "api/spiders/s/failures", "api/spiders/broken", "metrics"];
    for answer in answers.map(|path| api.curl(path, &[]).1).into_iter().chain([refusal]) {
        assert!(answer.len() > 50 && !answer.contains("hunter2"), "{answer}");
    }
}

#[test]
fn without_a_token_it_answers_no_other_site_and_no_other_name() {
    let (site, project) = (Site::tree(1), Project::new());
    let api = Api::start(project.spider("s", "rules", &site.url, ""), &[], &[]);
    api.until("s", |shown| shown["state"] == "idle");
    let sibling = format!("Origin: {}", site.url.trim_end_matches('/'));
    for header in [&sibling, "Origin: null", "Host: rebound.example", "Sec-Fetch-Site: same-site"] {
        let asked = [("api/spiders", "GET"), ("metrics", "GET"), ("api/spiders/s/pause", "POST")];
        assert_eq!(asked.map(|(path, method)| api.curl(path, &["-X", method, "-H", header]).0), [403; 3], "{header}");
    }
    assert_eq!(api.get("/s")["state"], "idle");
    let (status, answer) =
        api.curl("api/spiders", &["-i", "-H", &format!("Origin: {}", api.url.trim_end_matches('/'))]);
    assert!(status == 200 && answer.contains("frame-ancestors 'none'") && !answer.contains("access-control"));
}

#[test]
fn a_token_guards_all_data_and_is_needed_off_loopback() {
    let (site, project, token) = (Site::tree(1), Project::new(), "0123456789abcdef");
    project.spider("s", "rules", &site.url, "");
    project.run(&["run", "--listen", "0.0.0.0:0"]).exits(2).says("SILKPEN_TOKEN");
    project.run(&["run", "--listen", "127.0.0.1"]).exits(2).says("--listen takes");
    project.run(&["run", "--listen", &site.host]).exits(1).says("in use");
    assert_eq!(site.hit_count(), 0);

    let api = Api::start(&project, &[], &[("SILKPEN_TOKEN", token)]);
    let with = |path: &str, token: &str| {
        api.curl(path, &["-H", &format!("Authorization: Bearer {token}"), "-H", "Host: a.example"]).0
    };
    for path in ["api/spiders", "metrics"] {
        assert_eq!([api.curl(path, &[]).0, with(path, &token[1..]), with(path, token)], [401, 401, 200]);
    }
    assert_eq!([api.curl("api/spiders/s/pause", &["-d", ""]).0, api.curl("healthz", &[]).0], [401, 200]);
}

#[test]
fn nothing_listens_unless_asked() {
    let (site, project) = (Site::tree(1), Project::new());
    project.spider("s", "rules", &site.url, "");
    for (arguments, expected) in [(&["run"][..], 0), (&["run", "--listen", "0"], 1)] {
        let host = project.start(arguments);
        eventually("it is up", || host.stderr().contains("waits for work"));
        let listeners = String::from_utf8(Command::new("ss").arg("-Hltunp").output().unwrap().stdout).unwrap();
        let own: Vec<_> = listeners.lines().filter(|line| line.contains(&format!("pid={},", host.id()))).collect();
        assert!(own.len() == expected && own.iter().all(|line| line.contains("127.0.0.1:")), "{own:?}");
    }
}
