//! Sitemaps, from a start URL or from robots.txt.

use std::io::Write;

use crate::support::{Project, Reply, Site, crawl, leaf};

fn site() -> Site {
    Site::raw("127.0.0.1", |hit| {
        let base = format!("http://{}", hit.header("host").unwrap());
        let url = |path, lastmod| format!("<url><loc>{base}{path}</loc><lastmod>{lastmod}</lastmod></url>");
        match hit.target.as_str() {
            "/robots.txt" => {
                Reply::new(200, format!("User-agent: *\nDisallow: /item/private\nSitemap: {base}/index.xml\n"))
            }
            "/index.xml" => Reply::new(
                200,
                format!("<sitemapindex><sitemap><loc>{base}/items.xml.gz</loc></sitemap></sitemapindex>"),
            ),
            "/items.xml.gz" => {
                let urls = [
                    url("/item/old", "2020-01-01"),
                    url("/item/new", "2026-05-01"),
                    url("/item/private", ""),
                    url("/about", ""),
                ];
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                write!(gzip, "<?xml version='1.0'?><urlset>{}</urlset>", urls.concat()).unwrap();
                Reply::new(200, gzip.finish().unwrap()).header("Content-Type: application/gzip")
            }
            target => leaf(target),
        }
    })
}

#[test]
fn an_index_is_followed_to_its_pages_which_the_patterns_choose() {
    let done = crawl(&format!("{}index.xml", site().url), &["--set", "scope.allow=['/item/']"]);
    assert_eq!(done.exits(0).says("1 skipped: robots").titles(), ["/item/new", "/item/old"]);
}

#[test]
fn robots_txt_names_the_sitemaps_and_they_are_no_pages_for_the_limit() {
    let site = site();
    assert_eq!(
        crawl(&site.url, &["--set", "scope.sitemaps=true"]).exits(0).titles(),
        ["/", "/about", "/item/new", "/item/old"]
    );
    assert_eq!(crawl(&format!("{}robots.txt", site.url), &["--set", "scope.max_pages=2"]).exits(0).items().len(), 2);
}

#[test]
fn lastmod_reaches_the_page_or_the_spiders_own_sitemap_callback() {
    let (site, project) = (site(), Project::new());
    let url = format!("{}items.xml.gz", site.url);
    project
        .spider("all", "probe", &url, "settings.label = ''")
        .spider("recent", "requests", &url, "")
        .run(&["run", "--once"])
        .exits(0);
    assert!(
        project
            .items("out/all.jsonl")
            .iter()
            .any(|item| item["title"] == "/item/old" && item["lastmod"] == "2020-01-01")
    );
    assert_eq!(project.titles("recent"), ["200 /item/new"]);
}
