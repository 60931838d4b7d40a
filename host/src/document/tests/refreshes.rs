use proptest::prelude::*;

use super::*;

fn target(page: &Document, header: Option<&[u8]>) -> Option<String> {
    page.refresh(header).map(|url| url.as_str().replace("http://shop.example", ""))
}

#[test]
fn a_refresh_is_a_redirect_when_it_soon_leads_elsewhere() {
    for (content, expected) in [
        ("0;url=/n", Some("/n")),
        (" 1.5 , URL = 'n?a=1' junk", Some("/a/n?a=1")),
        ("10 urn", Some("/a/urn")),
        (".5; '/n", Some("/n")),
        ("11;url=/n", None),
        ("99999999999999;url=/n", None),
        ("0", None),
        ("0;url=page.html#top", None),
        ("url=/n", None),
        ("0x;url=/n", None),
        ("0;url=javascript:go()", None),
    ] {
        let meta = html(&format!("<META CONTENT=\"{content}\" HTTP-EQUIV=REFRESH>"));
        assert_eq!(target(&meta, None).as_deref(), expected, "{content}");
        assert_eq!(target(&html(""), Some(content.as_bytes())).as_deref(), expected, "{content}");
    }
}

#[test]
fn only_the_first_refresh_that_a_browser_acts_on_counts() {
    let meta = |to: &str| format!("<meta http-equiv=refresh content='0;url={to}'>");
    for around in [
        "<!--_-->",
        "<script>'_'</script>",
        "<noscript><img>_</noscript>",
        "<textarea>_</textarea>",
        "<template>_</template>",
    ] {
        let page = html(&[around.replace('_', &meta("/no")), meta("/yes"), meta("/later")].concat());
        assert_eq!(target(&page, None).unwrap(), "/yes", "{around}");
        assert_eq!(target(&page, Some(b"0;url=/caf\xe9")).unwrap(), "/caf%E9");
    }
    assert_eq!(target(&document("application/json", format!("{{\"a\": \"{}\"}}", meta("/no"))), None), None);
}

#[test]
fn the_link_is_read_with_the_pages_base_and_charset() {
    let page = "<meta charset=gbk><base href=/b/><meta http-equiv=refresh content='0;url=n?q=中&amp;r'>";
    assert_eq!(target(&document("text/html", encoding_rs::GBK.encode(page).0), None).unwrap(), "/b/n?q=%D6%D0&r");
    let utf16: Vec<_> = format!("\u{feff}{page}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(target(&document("text/html", utf16), None).unwrap(), "/b/n?q=%E4%B8%AD&r");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_header_and_the_element_agree(content in "[0-9. ]{0,3}[;, ]{0,2}(url|u)? ?=?'?[a-c/:?#' ]{0,6}") {
        let meta = html(&format!("<meta http-equiv=refresh content=\"{content}\">"));
        prop_assert_eq!(target(&meta, None), target(&html(""), Some(content.as_bytes())));
    }
}
