//! robots.txt as sites really write and serve it.

use std::time::Duration;

use crate::support::{Reply, Site, crawl, leaf, page, redirect};

/// Checks that of a page's links, just the `allowed` are fetched.
#[track_caller]
fn assert_obeyed(rules: impl AsRef<[u8]>, allowed: &[&str], forbidden: &[&str]) {
    let rules = rules.as_ref().to_vec();
    let links: Vec<_> = allowed.iter().chain(forbidden).map(|link| link.to_string()).collect();
    let site = Site::raw("127.0.0.1", move |hit| match hit.target.as_str() {
        "/robots.txt" => Reply::new(200, &rules),
        _ => page("t", &links),
    });
    crawl(&site.url, &[]).exits(0);
    assert_eq!(site.asked()[1..], *allowed);
}

#[test]
fn the_longest_rule_wins_and_allow_wins_a_tie() {
    let rules =
        "User-agent: *\nDisallow: /a\nAllow: /a/b\nDisallow: /t\nAllow: /t\nDisallow: /*.cgi$\nDisallow: /*sid=";
    assert_obeyed(rules, &["/A", "/a/b/c", "/t", "/x.cgi?q"], &["/a/c", "/x.cgi", "/?sid=1"]);
    assert_obeyed("User-agent: *\nDisallow:\nDisallow: /\nAllow: /$\nAllow: /a", &["/a"], &["/b"]);
}

#[test]
fn all_our_groups_apply_and_no_other() {
    let rules = "User-agent: *\nDisallow: /a\n\nUser-agent: other\nUser-agent: SilkPen/1.0\nDisallow: /b\n\n\
                 User-agent: silk\nDisallow: /c\nUser-agent: silkpen\nDisallow: /d";
    assert_obeyed(rules, &["/a", "/c"], &["/b", "/d"]);
    assert_obeyed("User-agent: silkpen\nDisallow:\nUser-agent: *\nDisallow: /", &["/a"], &[]);
}

#[test]
fn the_file_is_read_however_it_was_saved() {
    let rules = "\u{feff}USER-AGENT : * # all\r\r\n junk\r\tdisallow:/b # no\r\n";
    assert_obeyed(rules, &["/a"], &["/b"]);
    assert_obeyed(rules.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &["/a"], &["/b"]);
    assert_obeyed("<html><title>Not found</title>", &["/a"], &[]);
    let padding = "# a comment\n".repeat(40_000);
    assert_obeyed(format!("User-agent: *\n{padding}Disallow: /b\n{padding}"), &["/a"], &["/b"]);
}

#[test]
fn a_rule_matches_however_the_path_is_escaped() {
    let rules = [
        "User-agent: *\nDisallow: /中\nDisallow: /%7eu\nDisallow: /a%2fb\nDisallow: /p$q\nDisallow: /".as_bytes(),
        b"\xd6\xd0",
    ];
    assert_obeyed(rules.concat(), &["/a/b"], &["/%e4%b8%ad", "/~u", "/a%2Fb", "/p$q", "/%D6%D0"]);
}

#[test]
fn it_is_fetched_once_through_redirects_and_holds_for_where_a_page_redirects() {
    let site = Site::raw("127.0.0.1", |hit| match hit.target.as_str() {
        "/robots.txt" => redirect(301, "/rules"),
        "/rules" => Reply::new(200, "User-agent: *\nDisallow: /private"),
        "/door" => redirect(302, "/private"),
        _ => page("t", ["/1", "/door"]),
    });
    crawl(&site.url, &[]).exits(0).says("1 skipped: robots");
    assert_eq!(site.asked(), ["/", "/1", "/door", "/rules"]);
}

#[test]
fn a_missing_file_allows_all_and_a_failing_one_forbids_all_until_it_is_back() {
    for (status, is_allowed) in [(401, true), (403, true), (404, true), (429, false), (500, false)] {
        let site = Site::raw("127.0.0.1", move |hit| match hit.target.as_str() {
            "/robots.txt" if hit.nth == 0 => Reply::new(status, "User-agent: *\nDisallow: /"),
            _ => leaf("t"),
        });
        assert_eq!(crawl(&site.url, &[]).exits(0).titles(), ["t"]);
        assert_eq!(site.hit_count(), if is_allowed { 2 } else { 3 }, "{status}");
    }
    let site = Site::raw("127.0.0.1", |_| Reply::new(503, ""));
    crawl(&site.url, &["--set", "fetch.retries=0"]).exits(1).says("robots.txt can't be read");
    assert!(site.hits().is_empty());
    crawl(&site.url, &["--set", "fetch.retries=0", "--set", "fetch.robots=false"]).says("http-503");
}

#[test]
fn crawl_delay_holds_from_the_first_page_on() {
    let site = Site::raw("127.0.0.1", |hit| match hit.target.as_str() {
        "/robots.txt" => Reply::new(200, "User-agent: *\nCrawl-delay: 0.5"),
        _ => page("t", ["/1", "/2"]),
    });
    let began = std::time::Instant::now();
    crawl(&site.url, &[]).exits(0);
    assert!(site.hits()[2].at - began >= Duration::from_millis(1500));
}
