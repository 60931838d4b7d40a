//! `silkpen select`, and regexes, JSON and chains in a crawl.

use std::fs::File;

use serde_json::json;

use crate::support::{Project, Reply, Running, Site, crawl, redirect};

const SHOP: &str = r#"<div class=book><h1>The  <em>Silk</em> Road</h1><p class=price>¥ 12.50</p></div>
    <script type="application/ld+json">{"offers": {"price": 19.90}}</script>"#;

fn shop() -> Project {
    let project = Project::new();
    project.write("shop.html", SHOP);
    project
}

#[test]
fn select_prints_values_as_lines_as_json_or_as_markup() {
    let project = shop();
    for (arguments, expected) in [
        (&["h1, em"][..], "The Silk Road\nSilk\n"),
        (&["//h1/text()", "--json"], "[\"The  \",\" Road\"]\n"),
        (&["em", "--html"], "<em>Silk</em>\n"),
        (&[r".price >> re:[\d.]+"], "12.50\n"),
        (&["script >> json:offers.price"], "19.90\n"),
    ] {
        assert_eq!(project.run(&[&["select", "shop.html"], arguments].concat()).exits(0).stdout, expected);
    }
}

#[test]
fn select_reads_stdin() {
    let project = shop();
    let mut command = project.command(&["select", "-", "em"]);
    command.stdin(File::open(project.path("shop.html")).unwrap());
    assert_eq!(Running::new(command).finish().exits(0).stdout, "Silk\n");
}

#[test]
fn select_says_where_a_query_stops_matching() {
    let project = shop();
    let done = project.run(&["select", "shop.html", ".book > p.cost b", "--json"]).exits(0);
    assert_eq!(done.says("no match: `.book > p` matches 1 time, but not with `.cost b` after it").stdout, "[]\n");
    project.run(&["select", "shop.html", "json:offers"]).exits(0).says("the page is not JSON");
}

#[test]
fn select_refuses_a_bad_query_or_a_missing_file() {
    let project = shop();
    project.run(&["select", "shop.html", "p >> re:(a"]).exits(2).says("    p >> re:(a\n            ^");
    project.run(&["select", "gone.html", "p"]).exits(2).says("gone.html");
}

#[test]
fn select_fetches_as_a_crawl_does() {
    let site = Site::raw("127.0.0.1", |hit| match hit.target.as_str() {
        "/robots.txt" => Reply::new(200, "User-agent: *\nDisallow: /private"),
        "/" => redirect(302, "/gbk"),
        _ => Reply::new(200, b"<h1>\xD6\xD0\xCE\xC4").header("Content-Type: text/html; charset=gbk"),
    });
    let (project, private) = (Project::new(), format!("{}private", site.url));
    assert_eq!(project.run(&["select", &site.url, "h1"]).exits(0).stdout, "中文\n");
    project.run(&["select", &private, "h1"]).exits(1).says("robots");
    project.run(&["select", &private, "h1", "--set", "fetch.robots=false"]).exits(0).prints("中文");
}

#[test]
fn select_follows_a_redirect_to_another_host_if_its_address_is_allowed() {
    let other = Site::new(|_| Reply::html("<h1>Moved</h1>"));
    let target = other.url.clone();
    let (site, project) = (Site::new(move |_| redirect(301, &target)), Project::new());
    project.run(&["select", &site.url, "h1"]).exits(1).says("allow_private");
    assert_eq!(other.hit_count(), 0);
    project.run(&["select", &site.url, "h1", "--set", "fetch.allow_private=['127.0.0.1']"]).exits(0).prints("Moved");
}

#[test]
fn a_crawl_pages_through_a_json_api() {
    let site = Site::new(|hit| {
        Reply::html(match hit.target.as_str() {
            "/" => r#"{"items": [{"id": 12345678901234567891, "html": "<b>1.50 元</b>"}], "next": "/?page=2"}"#,
            _ => r#"cb({"items": [{"id": 2, "html": null}], "next": null});"#,
        })
    });
    let fields = ["--field", "id=json:$.id", "--field", r"price=json:html >> b >> re:[\d.]+"];
    let done = crawl(&site.url, &[&["--each", "json:$.items[*]", "--follow", "json:next"][..], &fields].concat());
    let rows: Vec<_> = done.exits(0).items().iter().map(|item| json!([item["id"], item["price"]])).collect();
    assert_eq!(rows, [json!(["12345678901234567891", "1.50"]), json!(["2", null])]);
}
