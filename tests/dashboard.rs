//! The dashboard in headless Chromium. What the browser does and expects is in `dashboard/browser.py`.

use std::process::Command;

use crate::support::{Nginx, Project, Proxy, Reply, Running, Site, leaf, page};

const TOKEN: &str = "a-token-for-the-tests";
const MARKUP: &str = "<img src=x onerror=alert(1)>真丝\u{202e}";

fn listen(project: &Project, token: Option<&str>) -> (Running, String) {
    let mut command = project.command(&["run", "--listen", "127.0.0.1:0"]);
    command.env_remove("SILKPEN_TOKEN").envs(token.map(|token| ("SILKPEN_TOKEN", token)));
    let host = Running::new(command);
    let url = host.dashboard();
    (host, url)
}

fn browse(scenario: &str, arguments: &[&str]) {
    let script = r#"exec "$("$0/../../scripts/python-venv" "$0/requirements.txt")/python" "$0/browser.py" "$@""#;
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/dashboard");
    let output = Command::new("sh").args(["-c", script, folder, scenario]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Most of its pages fail the first time they are asked for.
fn shop() -> Site {
    Site::new(|hit| match hit.target.as_str() {
        "/" => page("9007199254740993", (0..30).map(|n| format!("/{n}")).chain(["/gone", "/odd"].map(String::from))),
        "/odd" => Reply::html(format!(
            "<meta charset=utf-8><title>{MARKUP}</title><h1>javascript:alert(1)//{}</h1>",
            "w".repeat(500)
        )),
        "/gone" if hit.nth == 0 => Reply::new(410, ""),
        "/pushed" => leaf("pushed"),
        _ if hit.nth == 0 => Reply::missing(),
        _ => leaf("mended"),
    })
}

#[test]
fn the_dashboard_puts_sick_spiders_first_and_shows_and_steers_one() {
    let (archive, shop, proxy, project) = (Site::tree(3), shop(), Proxy::http("p"), Project::new());
    let fields = "settings.fields = { title = \"title\", note = \"h1\" }";
    project.spider("archive", "rules", &archive.url, "schedule.every = \"3h\"");
    project.spider("shop", "rules", &shop.url, &format!("proxy.urls = [{:?}]\n{fields}", proxy.address));
    project.write("bad", "a file where a folder should be");
    project.spider("wreck", "rules", &archive.url, "[[output]]\nfile = \"bad/<b>.jsonl\"");
    let (_host, url) = listen(&project, None);

    browse("tour", &[&url, &shop.host, &proxy.address]);
    let titles = project.titles("shop");
    assert!([MARKUP, "mended", "pushed"].iter().all(|title| titles.iter().any(|found| found == title)), "{titles:?}");
}

#[test]
fn the_dashboard_asks_for_the_token_and_works_under_a_proxys_prefix() {
    let (site, project) = (Site::tree(1), Project::new());
    project.spider("archive", "rules", &site.url, "");
    let (_host, url) = listen(&project, Some(TOKEN));
    let nginx = Nginx::start("", &format!("location /crawler/ {{ proxy_pass {url}; }}"));
    browse("token", &[&format!("http://127.0.0.1:{}/crawler/", nginx.port), TOKEN]);
}

#[test]
fn another_site_in_the_browser_can_neither_read_nor_steer_the_dashboard() {
    let (site, other, project) = (Site::tree(1), Site::new(|_| leaf("another site")), Project::new());
    project.spider("archive", "rules", &site.url, "");
    let (_host, url) = listen(&project, None);
    browse("stranger", &[&url, &other.url]);
}
