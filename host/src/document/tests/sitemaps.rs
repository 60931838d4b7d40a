use proptest::prelude::*;

use super::*;
use crate::document::sitemap::SitemapEntry;

/// Each entry as its path, with `@lastmod` if it has one and `!` if it is a sitemap.
fn entries(path: &str, content_type: &str, body: &str) -> Vec<String> {
    let url = Url::parse(&format!("http://s.example{path}")).unwrap();
    let page = Document::new(url, Some(content_type.as_bytes()), Bytes::copy_from_slice(body.as_bytes()));
    let show = |SitemapEntry { url, lastmod, is_sitemap }| {
        let lastmod = lastmod.map(|date| format!("@{date}")).unwrap_or_default();
        format!("{}{lastmod}{}", &url[url::Position::BeforePath..], if is_sitemap { "!" } else { "" })
    };
    page.sitemap(&ample()).unwrap().into_iter().map(show).collect()
}

#[test]
fn an_untidy_sitemap_is_read_under_any_content_type() {
    let body = "\u{feff}\n\n<?xml version='1.0'?><?xml-stylesheet href='a'?><urlset>
        <url><image:image><image:loc>/no</image:loc></image:image><lastmod> 2026-01-02 </lastmod><loc>\n /a?b&amp;c&#61;1\n</loc></url>
        <url><image xmlns='i'><loc>/no</loc></image><image:loc>/no</image:loc><loc><![CDATA[http://s.example/b?c&amp;]]></loc></url>
        <!-- <url><loc>/no</loc></url> --><url><loc>c?d=1&e=2;f&g</loc></url><url><loc>/cut";
    for content_type in ["text/xml", "text/html", "application/octet-stream", ""] {
        assert_eq!(entries("/x/map", content_type, body), ["/a?b&c=1@2026-01-02", "/b?c&amp;", "/x/c?d=1&e=2;f&g"]);
    }
}

#[test]
fn an_index_lists_sitemaps_and_can_still_be_queried() {
    let body = "<s:sitemapindex xmlns:s='x'><s:sitemap><s:loc>/1.gz</s:loc></s:sitemap></s:sitemapindex>";
    assert_eq!(entries("/", "", body), ["/1.gz!"]);
    let page = document("", "<urlset><url><loc><![CDATA[/a]]></loc></url></urlset>");
    assert_eq!((page.kind().name(), values(&page, "loc")), ("sitemap", vec!["/a".to_owned()]));
}

#[test]
fn robots_txt_and_lists_of_urls_are_sitemaps_by_their_names() {
    let robots = "User-agent: *\rSITEMAP : http://s.example/1 # main\r\n#Sitemap: /no\nsitemap:/2";
    assert_eq!(entries("/robots.txt", "text/html", robots), ["/1!", "/2!"]);
    let list = "\u{feff}\nhttp://s.example/1\r\n\r\nwords\n https://s.example/2 ";
    assert_eq!(entries("/Sitemap-1.txt", "text/plain", list), ["/1", "/2"]);
    for (path, body) in [("/a/robots.txt", robots), ("/links.txt", list), ("/robots.txt", "<html>\nSitemap: /1")] {
        assert_eq!(entries(path, "text/plain", body), [""; 0]);
    }
}

#[test]
fn a_full_sitemap_is_read_within_its_allowance() {
    let urls: String = (0..50_000).map(|number| format!("<url><loc>/{number}</loc></url>")).collect();
    let page = document("", format!("<urlset>{urls}</urlset>"));
    assert_eq!(page.sitemap(&ample()).unwrap().len(), 50_000);
    assert_eq!(page.sitemap(&Allowance::new(Instant::now() + Duration::from_secs(600), 9999)), Err(Error::OutOfMemory));
    assert_eq!(page.sitemap(&Allowance::new(Instant::now(), usize::MAX)), Err(Error::OutOfTime));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_bad_entry_spoils_no_other(junk in r#"(</?(url|loc|b)>|<!\[CDATA\[|<!|<\?|&#0;|http://\[|[<>&'"/a中 ]){0,8}"#) {
        let body = format!("<urlset><url><loc>/1</loc></url><url><loc>{junk}</loc></url><url><loc><![CDATA[/2]]></loc></url></urlset>");
        let found = entries("/", "", &body);
        prop_assert_eq!([&found[0], &found[found.len() - 1]], ["/1", "/2"]);
    }
}
