//! Settings, pages and the items made of them.

use serde_json::json;

use super::{crawl, once, project, take_error};
use crate::support::{Project, Reply, Site, leaf, redirect};

fn showing(html: &'static str) -> Site {
    Site::new(move |_| Reply::html(format!("<!doctype html><meta charset=utf-8>{html}")))
}

pub fn bad_settings_and_queries_are_named_at_load(component: &str) {
    let (site, project) = (showing(""), Project::new());
    // A key counts as named in any kind of quotes, or as `settings.key`.
    for (settings, pattern) in [
        ("", r#"[`'".]does\b"#),
        ("does = 'report', colour = 'red'", r#"[`'".]colour\b"#),
        ("does = 'report', count = 'three'", r#"[`'".]count\b"#),
        ("does = 'report', count = 1.5", r#"[`'".]count\b"#),
        ("does = 'report', label = 5", r#"[`'".]label\b"#),
        ("does = 'report', count = 0", "count must be positive"),
        ("does = 'report', columns.title = 'h1:nope'", "nope"),
    ] {
        project.spider("s", component, &site.url, &format!("settings = {{ {settings} }}"));
        let said = project.run(&["check"]).exits(2).stderr;
        assert!(regex::Regex::new(pattern).unwrap().is_match(&said), "{settings}: {said}");
    }
}

pub fn a_page_tells_its_facts(component: &str) {
    let site = Site::new(|hit| match hit.target.as_str() {
        "/" => leaf("home"),
        "/moved" => redirect(302, "/a/b/data"),
        _ => Reply::new(201, b"{\"name\": \"\xD6\xD0\"}")
            .header("Content-Type: application/json; charset=gbk")
            .header("X-Shop: silk"),
    });
    let url = |path| format!("{}{path}", site.url);
    let facts = json!({
        "url": url("a/b/data"), "requested": url("moved"), "status": 201, "depth": 1, "kind": "json",
        "header": "silk", "absent": null, "listed": true,
        "bytes": 14, "text": r#"{"name": "中"}"#, "json": { "name": "中" }, "link": url("a/up"),
    });
    assert_eq!(crawl(component, "facts", &site, ""), [facts]);
}

pub fn each_kind_of_query_finds_its_matches(component: &str) {
    let site = showing(
        r#"<em>Other</em><h1>The  <em>Silk</em> 路</h1><ul><li id=a><b>1</b><b>2</b><li><b>3</b></ul>
        <dl><dt>Cost<dd>no<dd>no</dl><dl><dt>Bob's "价"<dd>first<dd>second</dl>
        <script>window.state = {"stock": [{"price": 19.90}, {"price": 5}]};</script>"#,
    );
    let mut told = crawl(component, "queries", &site, "");
    take_error(&mut told[0], "bad", "nope");
    let found = json!({
        "text": "The Silk 路", "markup": "<h1>The  <em>Silk</em> 路</h1>", "pieces": ["The  ", " 路"],
        "attributes": ["a"], "variables": "second", "regex": ["1", "2", "3"], "regex under": "Silk",
        "json": ["19.90", "5"], "under": [["a", "1", ["1", "2"]], [null, "3", ["3"]]], "none": null,
    });
    assert_eq!(told, [found]);
}

pub fn cleaners_read_scraped_text(component: &str) {
    let site = showing(
        "<p id=spaces>&#x200b;&nbsp;丝&#x3000; 绸 <p id=wan>￥１.２万<p id=loss>(12.50)<p id=point>1.234\
         <p id=day>02/01/2024<p id=range>10-20",
    );
    let cleaned = json!({
        "trim": "丝\u{3000} 绸", "squeeze": "丝 绸", "integer": 12000, "float": -12.5, "separator": 1234,
        "format": "2024-01-02", "range refused": true, "fraction refused": true, "ambiguous refused": true,
    });
    assert_eq!(crawl(component, "cleaners", &site, ""), [cleaned]);
}

pub fn each_type_of_field_reaches_the_output_exactly(component: &str) {
    let site = showing(
        r#"<h1>真丝 "围巾" 🧣</h1><p id=sku>00712<p id=price>12.345.678.901.234.567,90 €<p id=serial>9007199254740993
        <p id=weight>2 kg</p><a href="../li">&nbsp;Li&#x3000; Na&#x200b;</a><ul><li>1.2万<li>&nbsp;</ul>
        <time datetime="2024-01-02T15:04:00+08:00">2024年1月2日 下午3:04</time>"#,
    );
    let outputs = "output = [{ file = 'all.jsonl' }, { file = 'sellers.csv', items = ['Seller'] }]";
    let project = project(component, "items", &site, outputs);
    once(&project).exits(0);
    let seller = json!({ "name": "Li Na", "page": format!("{}li", site.url) });
    let product = json!({
        "sku": "00712", "seen": "2024-01-02T07:04:00Z", "名称": "真丝 \"围巾\" 🧣", "price": "12345678901234567.90",
        "serial": 9_007_199_254_740_993_u64, "weight": 2.0, "stocked": true,
        "day": "2024-01-02", "time": "15:04:00", "local": "2024-01-02T15:04:00",
        "note": null, "sizes": [12000, null], "sellers": [seller], "maker": seller,
    });
    assert_eq!(project.read("all.jsonl"), format!("{product}\n{seller}\n"));
    assert_eq!(project.read("sellers.csv"), format!("\u{feff}name,page\r\nLi Na,{}li\r\n", site.url));
    (project.run(&["check"]).exits(0))
        .prints("# item Seller (a part of another)\n#   name: text, required, key\n")
        .prints("# item product\n#   sku: text, required, key\n#   seen: timestamp, required\n")
        .prints("#   price: decimal, required, label = \"Price\", places = 2\n")
        .prints("#   note: text, optional\n#   sizes: list of optional integer, required\n")
        .prints("#   maker: record, optional\n#     name: text, required\n");
}

pub fn settings_decide_columns_and_an_undeclared_one_is_refused(component: &str) {
    let site = showing("<h1>丝绸</h1><p>5");
    let project = project(component, "columns", &site, "settings.columns = { price = 'p', '名称' = 'h1' }");
    once(&project).exits(0);
    project.run(&["run", "--once", "--set", "settings.label=surplus"]).exits(1).says("surplus");
    assert_eq!(project.items("out/s.jsonl"), [json!({ "price": "5", "名称": "丝绸" })]);
}
