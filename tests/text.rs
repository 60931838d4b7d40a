//! Pages in any charset, under any content type, behind sloppy headers.

use encoding_rs::{BIG5, EUC_KR, Encoding, GB18030, GBK, SHIFT_JIS, WINDOWS_1251};

use crate::support::{Reply, Site, crawl, page};

const CHINESE: &str = "今天的天气很好，我们一起去公园散步，然后到商店买一些水果和蔬菜";
const TRADITIONAL: &str = "這是一個用來測試的繁體中文網頁，裡面有商品的名稱和價格";
const JAPANESE: &str = "これは文字コードを調べるための日本語のページです";

/// Serves each response byte for byte, and checks that each gives its title at the first attempt.
#[track_caller]
pub fn assert_titles(cases: Vec<(Vec<u8>, &str)>) {
    let (responses, titles): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let site = Site::new(move |hit| match hit.target[1..].parse::<usize>() {
        Ok(number) => verbatim(responses[number].clone()),
        Err(_) => page("index", (0..responses.len()).map(|number| format!("/{number}"))),
    });
    let done = crawl(&site.url, &["--set", "fetch.retries=0"]);
    let items = done.items();
    for (number, title) in titles.into_iter().enumerate() {
        let item = items.iter().find(|item| item["url"] == format!("{}{number}", site.url));
        assert_eq!(item.and_then(|item| item["title"].as_str()), Some(title), "/{number}\n{}", done.stderr);
    }
}

pub fn verbatim(response: Vec<u8>) -> Reply {
    Reply::script(move |stream| stream.write_all(&response))
}

/// `headers` are whole lines. The connection's end ends the body, unless they say otherwise.
pub fn response(headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\nConnection: close\r\n{headers}\r\n").as_bytes(), body.as_ref()].concat()
}

fn encoded(
    content_type: &str,
    head: &str,
    title: &'static str,
    encoding: &'static Encoding,
) -> (Vec<u8>, &'static str) {
    let markup = format!("{head}<title>{title}</title>");
    (response(&format!("Content-Type: {content_type}\r\n"), encoding.encode(&markup).0), title)
}

#[test]
fn a_declared_charset_is_used_wherever_it_is_declared() {
    let late = format!("<head><script>{}</script><meta charset=big5>", "var a;".repeat(3000));
    assert_titles(vec![
        encoded("text/html; charset=GB2312", "<meta charset=utf-8>", "镕基", GBK),
        encoded("text/html;charset=\"gb18030\"", "", "𠀀€", GB18030),
        encoded(
            "text/html; charset=none",
            "<meta http-equiv=content-type content='text/html; charset=x-sjis'>",
            "表",
            SHIFT_JIS,
        ),
        encoded("text/html", &late, "功", BIG5),
        encoded("application/xhtml+xml", "<?xml version='1.0' encoding='euc-kr'?><html>", "한", EUC_KR),
        (response("Content-Type: text/html; charset=iso-8859-1\r\n", b"<title>\x80\x93</title>"), "€“"),
        (response("Content-Type: text/html; charset=utf-8\r\n", b"<title>a\xffb</title>"), "a\u{fffd}b"),
    ]);
}

#[test]
fn a_byte_order_mark_beats_the_header_and_utf16_is_read() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let (marked, wrong) = ("\u{feff}<title>中é</title>", "Content-Type: text/html; charset=gbk\r\n");
    let responses = [
        response(wrong, marked),
        response(wrong, utf16(marked, u16::to_le_bytes)),
        response("", utf16(marked, u16::to_be_bytes)),
        response("Content-Type: text/html; charset=utf-16\r\n", utf16(&marked[3..], u16::to_le_bytes)),
    ];
    assert_titles(responses.map(|response| (response, "中é")).into());
}

#[test]
fn an_undeclared_charset_is_detected() {
    let russian = "Это страница на русском языке для проверки кодировки";
    let cases = [
        (CHINESE, GBK),
        (CHINESE, encoding_rs::UTF_8),
        (TRADITIONAL, BIG5),
        (JAPANESE, SHIFT_JIS),
        (russian, WINDOWS_1251),
    ];
    assert_titles(cases.map(|(title, encoding)| encoded("text/html", "", title, encoding)).into());
}

#[test]
fn a_page_is_read_whatever_its_content_type() {
    let types =
        ["", "html", "text/plain", "application/octet-stream", "application/json", "image/png", "text/html, text/html"];
    let mut cases: Vec<_> = types.map(|content_type| encoded(content_type, "\n<!DOCTYPE html>", "ok", GBK)).into();
    cases.push((response("", "<title>ok</title>"), "ok"));
    assert_titles(cases);
}

#[test]
fn sloppy_status_lines_and_headers_are_read() {
    let (many, huge) = ("Set-Cookie: a=b\r\n".repeat(300), format!("Link: {}\r\n", "x".repeat(90_000)));
    let heads: [&[u8]; 6] = [
        b"HTTP/1.1 200 OK\nConnection: close\n\n",
        b"HTTP/1.1 200\r\n\r\n",
        b"\r\nHTTP/1.0 200 OK\r\n\r\n",
        b"HTTP/1.1 200 \xb3\xc9\xb9\xa6\r\nServer: caf\xe9\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 200 OK\r\n\r\n",
    ];
    let headers = [
        "Folded: a\r\n\tb\r\n",
        "no colon\r\nSpaced : a\r\nBad Name: a\r\n: a\r\nControl: \x01\r\n",
        "Content-Length: 17\r\nContent-Length: 17\r\n",
        "Content-Length: 17, 17\r\n",
        "Transfer-Encoding: identity\r\n",
        &many,
        &huge,
    ];
    let heads = heads.into_iter().map(Vec::from).chain(headers.map(|headers| response(headers, "")));
    assert_titles(heads.map(|head| ([&head[..], b"<title>ok</title>"].concat(), "ok")).collect());
}

#[test]
fn a_length_that_cannot_be_trusted_fails_the_page_by_name() {
    for length in ["many", "-1", "5\r\nContent-Length: 17"] {
        let site =
            Site::new(move |_| verbatim(response(&format!("Content-Length: {length}\r\n"), "<title>ok</title>")));
        assert!(crawl(&site.url, &["--set", "fetch.retries=0"]).exits(1).says("content-length").items().is_empty());
    }
}
