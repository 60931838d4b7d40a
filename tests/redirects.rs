//! Redirects, by status and by refresh.

use crate::support::{Reply, Site, crawl, leaf, page, redirect};

#[test]
fn two_ways_to_one_page_give_one_item() {
    let site = Site::new(|hit| match hit.target.as_str() {
        "/" => page("home", ["/old", "/older", "/new", "/a", "/b"]),
        "/old" | "/older" => redirect(301, "/new#top"),
        "/a" | "/b" => redirect(302, "/unlinked"),
        target => leaf(target),
    });
    assert_eq!(crawl(&site.url, &[]).exits(0).titles(), ["/new", "/unlinked", "home"]);
}

#[test]
fn a_cookie_that_a_redirect_sets_goes_with_its_next_hop() {
    let site = Site::new(|hit| match hit.header("cookie") {
        Some("pass=1") => leaf("in"),
        _ => redirect(302, "/").header("Set-Cookie: pass=1"),
    });
    assert_eq!(crawl(&site.url, &[]).exits(0).titles(), ["in"]);
    crawl(&site.url, &["--set", "fetch.cookies=false"]).exits(1).says("redirects more than 20 times");
}

#[test]
fn a_location_goes_back_as_the_bytes_that_it_came_in() {
    let site = Site::new(|hit| match hit.target.as_str() {
        "/" => Reply::new(302, "").header(b"Location: /\xd6\xd0 x?q=\xd6\xd0"),
        target => leaf(target),
    });
    assert_eq!(crawl(&site.url, &[]).titles(), ["/%D6%D0%20x?q=%D6%D0"]);
}

#[test]
fn every_hop_is_judged() {
    let site = Site::raw("127.0.0.1", |hit| match hit.target.as_str() {
        "/robots.txt" => Reply::new(200, "User-agent: *\nDisallow: /private"),
        "/" => page("home", ["/1", "/2", "/3"]),
        "/1" => redirect(302, "/private"),
        "/2" => redirect(302, "/logout"),
        _ => redirect(302, "file:///etc/hostname"),
    });
    crawl(&site.url, &["--set", "scope.deny=['logout']"])
        .says("skipped: robots")
        .says("skipped: denied")
        .says("no web address");
    assert_eq!(site.asked(), ["/", "/1", "/2", "/3"]);
}

#[test]
fn a_start_url_that_leads_to_another_host_says_how_to_allow_it() {
    let site = Site::new(|_| redirect(301, "https://shop.example/"));
    crawl(&site.url, &[])
        .exits(1)
        .says("redirects to https://shop.example/")
        .says("add \"shop.example\" to `scope.hosts`");
}

#[test]
fn a_refresh_is_a_redirect_unless_the_page_is_meant_to_be_read() {
    let refresh = |title: &str, content: &str| {
        Reply::html(format!("<title>{title}</title><meta http-equiv=refresh content='{content}'>"))
    };
    let site = Site::new(move |hit| match hit.target.as_str() {
        "/" => page("home", ["/moved", "/header", "/ticker", "/timeout"]),
        "/moved" => refresh("wait", "0; url=/a"),
        "/header" => leaf("wait").header("Refresh: 1;url=/b"),
        "/ticker" => refresh("ticker", "5"),
        "/timeout" => refresh("timeout", "900; url=/logout"),
        target => leaf(target),
    });
    assert_eq!(crawl(&site.url, &[]).exits(0).titles(), ["/a", "/b", "home", "ticker", "timeout"]);
}
