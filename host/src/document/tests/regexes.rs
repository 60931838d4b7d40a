use super::*;

const PAGE: &str = r#"<p class=price>&yen; 12.50 &amp; 3</p><p class=price>7</p><a href="?a=1&amp;copy=2" title="x >> y">Next >> 4</a>"#;

#[test]
fn a_regex_gives_what_parsel_gives() {
    let page = html("<i>a1 b2 c</i>");
    for (query, expected) in [
        (r"re:[a-c]\d", &["a1", "b2"][..]),
        (r"re:([a-c])(\d)?", &["a", "1", "b", "2", "c", ""]),
        (r"re:([a-c])(?P<extract>\d)", &["1"]),
        (r"i::text >> re:\d*", &["", "1", "", "", "2", "", "", ""]),
        (r"i >> re:^<(\w)>", &["i"]),
    ] {
        assert_eq!(values(&page, query), expected, "{query}");
    }
}

#[test]
fn a_regex_may_be_written_as_in_python() {
    let page = html("<i>x = {a[1]};</i>");
    for (query, expected) in
        [("re:= ({.*?});", "{a[1]}"), (r"re:\<i\>(.{,3})", "x ="), (r"re:[[]([^]])", "1"), (r"re:.\Z", ">")]
    {
        assert_eq!(values(&page, query), [expected], "{query}");
    }
}

#[test]
fn entities_are_replaced_only_in_markup() {
    let page = html("<p>&yen;&#20013;&#x80;&lt;&gt;&amp;&nope;&copy 1&no x");
    assert_eq!(values(&page, "re:<p>(.*)"), ["¥中€&lt;>&amp;© 1&no x"]);
    assert_eq!(values(&html(PAGE), "a::attr(href) >> re:.+"), ["?a=1&copy=2"]);
    assert_eq!(values(&document("application/json", r#"["&yen;"]"#), "re:&.*;"), ["&yen;"]);
}

#[test]
fn steps_are_split_outside_quotes_and_regexes() {
    let page = html(PAGE);
    for (query, expected) in [
        (r".price >> re:[\d.]+", &["12.50", "3", "7"][..]),
        (r#"a[title="x >> y"] >> ./@title"#, &["x >> y"]),
        (r#"//a[@title != "\"]>>::text"#, &["Next >> 4"]),
        (r"a::text >> re:Next >> (\d)", &["4"]),
        (r"re:<p.*?</p> >> css:p::text >> re:\d+$", &["3", "7"]),
    ] {
        assert_eq!(values(&page, query), expected, "{query}");
    }
    let query = Query::parse(r"p >> re:\d").unwrap();
    assert_eq!(page.select(&Match::PAGE, &query, 2, &ample()).unwrap().len(), 2);
}

#[test]
fn an_error_in_any_step_points_at_its_place() {
    for (before, after) in [
        ("p >> re:{中", "(a"),
        ("re:a", "(?=b)"),
        ("p >> json:$.a[", "b]"),
        ("json:$[?@.a ", "= 1]"),
        ("json:$[?", "@.* == 1]"),
        ("json:a >> p >> ", ""),
    ] {
        let message = Query::parse(&format!("{before}{after}")).unwrap_err().to_string();
        let indent = unicode_width::UnicodeWidthStr::width(before);
        assert!(message.ends_with(&format!("\n  {:indent$}^", "")), "{message}");
    }
}

#[test]
fn a_regex_is_held_to_the_allowance() {
    let page = html(&"A".repeat(300_000));
    let run = |query: &str, time, bytes| {
        let allowance = Allowance::new(Instant::now() + Duration::from_millis(time), bytes);
        page.select(&Match::PAGE, &Query::parse(query).unwrap(), usize::MAX, &allowance).unwrap_err()
    };
    assert_eq!(run("re:.*[^A-Z]|[A-Z]", 20, usize::MAX), Error::OutOfTime);
    assert_eq!(run("re:()()", 600_000, 10_000), Error::OutOfMemory);
    assert!(matches!(run("re:(?:A?){2000}", 600_000, usize::MAX), Error::Regex(_)));
    assert!(Query::parse(&format!("re:{}", "(a)".repeat(65))).is_err());
}
