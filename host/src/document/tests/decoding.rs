use encoding_rs::{BIG5, GBK, SHIFT_JIS, UTF_8, WINDOWS_1252};

use super::*;

const CHINESE: &str = "这是一个用来测试字符编码检测的简体中文页面，里面有商品的名称和价格。";

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn the_bom_beats_the_header_which_beats_the_page() {
    assert_eq!(document("text/html; charset=gbk", "\u{feff}<p>é").text(), "<p>é");
    assert_eq!(document("text/html; charset=gbk", utf16("\u{feff}<p>é")).text(), "<p>é");
    assert_eq!(document("TEXT/HTML;Charset = \"GB2312\"", "<meta charset=big5>").encoding(), GBK);
    assert_eq!(document("text/html; charset=nonsense", "<meta charset=big5>").encoding(), BIG5);
}

#[test]
fn a_declaration_counts_only_where_a_browser_would_see_it() {
    let late = format!("<head><style>{}</style><meta charset=gbk>", " ".repeat(5000));
    for (page, expected) in [
        ("<META HTTP-EQUIV='Content-Type' CONTENT='text/html; CHARSET=Shift_JIS'>", SHIFT_JIS),
        ("<meta content='text/html; charset=gbk'>", UTF_8),
        ("<!-- <meta charset=big5> --><a title='<meta charset=big5>'><meta charset=gbk>", GBK),
        ("<script>'<meta charset=big5>'</script><meta charset=gbk>", GBK),
        ("<script>document.write('<meta charset=big5>')</script>", BIG5),
        ("<meta charset=utf-16>", UTF_8),
        ("<meta charset=x-user-defined>", WINDOWS_1252),
        ("<?xml version='1.0' encoding='GBK'?><rss/>", GBK),
        (&late, GBK),
    ] {
        assert_eq!(document("text/html", page).encoding(), expected, "{page}");
    }
}

#[test]
fn an_undeclared_charset_is_detected() {
    let page = format!("<p>{}{CHINESE}", " ".repeat(100_000));
    assert_eq!(values(&document("text/html", GBK.encode(&page).0), "p"), [CHINESE]);
    let cut = [CHINESE.as_bytes(), &"字".as_bytes()[..2], b"..."].concat();
    assert_eq!(document("text/html", cut).text(), format!("{CHINESE}\u{fffd}..."));
}

#[test]
fn utf8_is_not_copied() {
    let page = html(CHINESE);
    assert_eq!(page.text().as_ptr(), page.body().as_ptr());
}

#[test]
fn the_content_decides_the_kind_before_the_content_type() {
    for (content_type, body, expected) in [
        ("application/xml", &b"<?xml version='1.0'?><!-- a > b --><html xmlns='x'>"[..], Kind::Html),
        ("text/html", b"<?xml version='1.0'?>\n<urlset>", Kind::Sitemap),
        ("text/html", b"<!DOCTYPE a [<!ENTITY b 'c'>]><a1>", Kind::Xml),
        ("", b"<rss><item><![CDATA[<html>]]>", Kind::Xml),
        ("text/plain", b"\xEF\xBB\xBF <LI>a", Kind::Html),
        ("", b"<c:set/><html>", Kind::Html),
        ("", b"Warning: x\n<!DOCTYPE html>", Kind::Html),
        ("", &utf16("\u{feff}<html>"), Kind::Html),
        ("text/html", b"just words\0", Kind::Html),
        ("text/html", b" {\"a\": 1}\n", Kind::Json),
        ("application/ld+json; charset=utf-8", b"12", Kind::Json),
        ("text/html", b"<small>a</small>", Kind::Html),
        ("text/html", b"<video src=a>", Kind::Html),
        ("text/html", b"<app-root></app-root>", Kind::Html),
        ("text/xml", b"<app-root></app-root>", Kind::Xml),
        ("text/xml", b"<data><Row/></data>", Kind::Xml),
        ("text/html", b"<?xml version='1.0'?><data><Row/></data>", Kind::Xml),
        ("text/html", b"jQuery1_2({\"a\": 1});", Kind::Json),
        ("text/plain", b"[section]", Kind::Text),
        ("application/octet-stream", b"a,b\r\n", Kind::Text),
        ("", b"", Kind::Text),
        ("text/html", b"%PDF-1.7", Kind::Binary),
        ("", b"\0\x01\x02", Kind::Binary),
    ] {
        assert_eq!(document(content_type, body).kind(), expected, "{}", body.escape_ascii());
    }
}
