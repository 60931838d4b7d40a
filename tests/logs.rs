//! What a spider leaves in `logs/NAME/`, and what it shows while it runs.

use crate::support::{Project, Reply, Running, Site, eventually, page};

fn site() -> Site {
    Site::new(|hit| if hit.target == "/" { page("home", ["/gone"]) } else { Reply::missing() })
}

#[test]
fn each_channel_has_its_file_and_items_are_off_by_default() {
    let (site, project) = (site(), Project::new());
    project.spider("s", "probe", &site.url, "settings.label = 'x'").run(&["run", "--once"]).exits(0);
    let expected = [
        ("requests", format!("method=GET url={}gone", site.url)),
        ("responses", "status=200 ms=".to_owned()),
        ("responses", "proxy=none".to_owned()),
        ("errors", format!("404 Not Found url={0}gone reason=http-404 attempts=1 from={0}", site.url)),
        ("info", "handling home".to_owned()),
        ("info", "2 requests: 1 done, 1 failed".to_owned()),
        ("titles", "home for x".to_owned()),
    ];
    for (channel, words) in expected {
        let log = project.read(&format!("logs/s/{channel}.log"));
        assert!(log.contains(&words), "{channel}: {log}");
    }
    assert!(!project.path("logs/s/items.log").exists());
}

#[test]
fn json_logs_have_a_field_for_each_fact() {
    let (site, project) = (site(), Project::new());
    project
        .spider("s", "rules", &site.url, "log = { format = 'json', items = true, requests = false }")
        .run(&["run", "--once"])
        .exits(0);
    let response = &project.items("logs/s/responses.log")[1];
    assert!(
        response["status"] == 200
            && response["ms"].is_u64()
            && response["url"] == site.url
            && response["time"].is_string()
    );
    assert!(project.items("logs/s/items.log")[0]["item"].as_str().unwrap().contains("home"));
    assert!(!project.path("logs/s/requests.log").exists());
}

#[test]
fn logs_rotate_by_size_between_lines() {
    let (site, project) = (Site::tree(300), Project::new());
    project
        .spider("s", "rules", &site.url, "log = { format = 'json', max_size = '4KiB', keep = 2 }")
        .run(&["run", "--once"])
        .exits(0);
    for file in ["logs/s/responses.log.1", "logs/s/responses.log.2"] {
        assert!((4096..5000).contains(&project.read(file).len()) && !project.items(file).is_empty());
    }
    assert!(!project.path("logs/s/responses.log.3").exists());
}

#[test]
fn a_pipe_gets_a_plain_line_now_and_then_and_a_terminal_a_live_one() {
    let (site, project) = (Site::tree(10_000), Project::new());
    let piped = project.start(&["crawl", &site.url]);
    let mut script = std::process::Command::new("script");
    let command = format!("{:?} crawl {} -o out.jsonl", project.command(&[]).get_program(), site.url);
    script
        .current_dir(project.path(""))
        .env("TERM", "xterm")
        .args(["-qfc", &command, "screen"])
        .stdin(std::process::Stdio::piped());
    let _terminal = Running::new(script);

    eventually("the pipe has a line", || piped.stderr().contains("pages/s\n"));
    assert!(!piped.stderr().contains(['\x1b', '\r']));
    eventually("the terminal's line is redrawn", || project.read("screen").matches("pages/s").count() > 5);
    assert!(project.read("screen").contains("\x1b[2K"));
}

#[test]
fn the_summary_shows_fill_rates_and_warns_when_one_falls_sharply() {
    let site = Site::new(|hit| {
        let (priced, class) = [(4, "note"), (4, "note"), (1, "note"), (1, "remark")][hit.nth];
        Reply::html(
            (0..4)
                .map(|n| {
                    format!(
                        "<li>{}",
                        if n < priced { format!("<b>1</b><i class={class}>x</i>") } else { "<b></b>".into() }
                    )
                })
                .collect::<String>(),
        )
    });
    let project = Project::new();
    project.spider(
        "s",
        "rules",
        &site.url,
        "settings = { each = 'li', fields = { price = 'b', notes = ['.note'], never = 'u' } }",
    );
    let run = || project.run(&["run", "--once"]).exits(0);
    run().says("fields filled in 4 Page items: url 100%, price 100%, notes 100%, never 0%");
    assert!(!run().stderr.contains("warning"));
    run().says("warning: Page.price fell to 25% filled from 100% in run 2");
    assert!(!run().says("warning: Page.notes fell to 0% filled from 25% in run 3").stderr.contains("Page.price"));
}
