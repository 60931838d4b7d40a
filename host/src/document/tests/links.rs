use super::*;

fn resolve(page: &Document, link: &str) -> String {
    page.resolve(link, &ample()).unwrap().into()
}

fn links(page: &Document, query: &str) -> Vec<String> {
    let found = select(page, &Match::PAGE, query);
    found.iter().filter_map(|found| page.link(found, &ample()).unwrap().map(Cow::into_owned)).collect()
}

#[test]
fn a_match_stands_for_its_href_its_src_or_its_value() {
    let page = html("<a href=1 src=x>a</a><a>b</a><img src=2 alt=3><p>4</p>");
    assert_eq!(links(&page, "a, img, img::attr(alt), p::text"), ["1", "2", "3", "4"]);
    assert_eq!(links(&document("", "<urlset><url><loc> /5 </loc></url></urlset>"), "loc"), ["/5"]);
}

#[test]
fn links_resolve_against_the_first_usable_base() {
    assert_eq!(resolve(&html("<p>"), " ../b\n.html "), "http://shop.example/b.html");
    let page = html("<template><base href=/t/></template><base target=x><base href=/one/><base href=/two/>");
    assert_eq!(resolve(&page, "b"), "http://shop.example/one/b");
    assert_eq!(resolve(&html("<base href='javascript:0'>"), "b"), "http://shop.example/a/b");
    assert!(matches!(html("<p>").resolve("http://[", &ample()), Err(Error::BadLink(_))));
}

#[test]
fn only_a_links_query_is_in_the_pages_charset() {
    let page = document("text/html; charset=gbk", "<p>");
    assert_eq!(resolve(&page, "/中?q=中😀"), "http://shop.example/%E4%B8%AD?q=%D6%D0%26%23128512%3B");
}
