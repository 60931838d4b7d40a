use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn api(body: &str) -> Document {
    document("application/json", body)
}

#[test]
fn numbers_stay_as_written_and_null_is_no_match() {
    let page =
        api(r#"{"a": [19.90, 12345678901234567891, 1E+2, null, true, "\u4e2d\n\ud83d\ude00", {"b": 1.0, "c": null}]}"#);
    let expected = ["19.90", "12345678901234567891", "1E+2", "true", "中\n😀", r#"{"b":1.0,"c":null}"#];
    for query in ["json:$.a[*]", "json:a.*", "json:.a[:]", "json:['a'] >> json:[*] >> json:$"] {
        assert_eq!(values(&page, query), expected, "{query}");
    }
    assert!(values(&page, "json:$.a[?@ == 12345678901234567890]").is_empty());
}

#[test]
fn a_response_is_json_whatever_wraps_it_or_it_is_served_as() {
    for body in [
        "\u{feff}{\"a\": 1}",
        "cb({\"a\": 1})",
        "/**/ typeof cb === 'function' && cb({\"a\": 1});",
        "try{a.b({a:1});}catch(e){}",
        ")]}',\n{\"a\": 1}",
        "var data = {\"a\": 1};\r\n",
    ] {
        for content_type in ["text/html", "text/javascript", "application/json", ""] {
            let page = document(content_type, body);
            assert_eq!((page.kind(), values(&page, "json:a")), (Kind::Json, vec!["1".into()]), "{body}");
            assert!(values(&page, "*").is_empty());
        }
    }
}

#[test]
fn a_page_that_is_not_json_has_no_matches() {
    for body in ["<script>x = {\"a\": 1}</script>", "see [1]", "[1] is a note", r#"{"b": [{"a": 1}, {"a""#, ""] {
        for content_type in ["text/html", "text/plain", "application/json"] {
            assert!(values(&document(content_type, body), "json:$..*").is_empty(), "{body}");
        }
    }
}

#[test]
fn the_first_value_in_a_script_is_read_leniently() {
    for (script, expected) in [
        ("window.__STATE__ = {\"a\": \"x\ny\", \"b\": undefined};f({})", r#"{"a":"x\ny","b":null}"#),
        ("//<![CDATA[\n{\"a\": 1,}\n//]]>", r#"{"a":1}"#),
        ("/*<![CDATA[*/[1]/*]]>*/", "[1]"),
        ("<![CDATA[[1]]]>", "[1]"),
        ("<!-- {\"a\": 1} -->", r#"{"a":1}"#),
        (
            "q = q || []; /* [2] */ s = '[3]'; window['S'] = {a: 'it\\'s', b: !0, c: .5}",
            r#"{"a":"it's","b":true,"c":0.5}"#,
        ),
        ("(function () { var s = {a: new Date(1, 2), b: 'x' + y, c: 007} })()", r#"{"a":null,"b":null,"c":"007"}"#),
        (r#"s = JSON.parse("{\"a\":\"\\u4e2d\"}")"#, r#"{"a":"中"}"#),
        ("s = []", "[]"),
    ] {
        assert_eq!(values(&html(&format!("<script>{script}</script>")), "script >> json:$"), [expected], "{script}");
    }
    assert!(values(&html(r#"<script>{"a": 1, ?, "b": {"a": 2}}</script>"#), "script >> json:a").is_empty());
}

#[test]
fn json_and_html_nest_in_each_other() {
    let inner = json!({"@type": "T", "html": "<a href=/x data-n='{\"n\": 1.50}'>A  b</a>", "rows": "<tr><td>1<td>2", "text": "[5]"});
    let page = html(&format!("<div data-state=\"{}\">", inner.to_string().replace('"', "&quot;")));
    let state = first(&page, "div::attr(data-state) >> json:$");
    for (query, expected) in [
        ("json:$.@type", &["T"][..]),
        ("json:html >> a", &["A b"]),
        ("json:html >> //a/@data-n >> json:n", &["1.50"]),
        ("json:rows >> tr > td", &["1", "2"]),
        ("json:text >> json:$[0]", &["5"]),
        ("a", &[]),
    ] {
        assert_eq!(values_under(&page, &state, query), expected, "{query}");
    }
    let link = select(&page, &state, "json:html >> a").remove(0);
    assert_eq!(page.attribute(&link, "href"), Some("/x"));
    assert_eq!(page.link(&link, &ample()).unwrap().as_deref(), Some("/x"));
    assert_eq!(page.link(&state, &ample()), Ok(None));
    assert_eq!(select(&page, &state, "json:html >> a"), [link], "the string is parsed once");
}

#[test]
fn hostile_paths_and_depths_are_held_to_the_allowance() {
    let page = api(&format!("{}1{}", "[".repeat(50_000), "]".repeat(50_000)));
    assert_eq!(values(&page, "json:$..[?@ == 1]"), ["1"]);
    assert_eq!(select(&page, &Match::PAGE, "json:$[?@ == @]").len(), 1);
    let run = |query: &str, time, bytes| {
        let allowance = Allowance::new(Instant::now() + Duration::from_millis(time), bytes);
        page.select(&Match::PAGE, &Query::parse(query).unwrap(), usize::MAX, &allowance)
    };
    assert_eq!(run("json:$..*..*..*", 600_000, 100_000), Err(Error::OutOfMemory));
    let filters = |depth| format!("json:${}.a{}", "..[?$".repeat(depth), "]".repeat(depth));
    for query in ["json:$..*..*..*.a".into(), format!("json:${}.a", "[0,0]".repeat(99)), filters(32)] {
        assert_eq!(run(&query, 20, 100_000), Err(Error::OutOfTime), "{query}");
    }
    assert!(Query::parse(&filters(33)).unwrap_err().to_string().contains("32"));
}

fn any_json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-1..3).prop_map(Value::from),
        Just(json!(1.5)),
        "[ab\"\\\\\t中]{0,2}".prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 60, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec(("[abc]", inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

fn any_path() -> impl Strategy<Value = String> {
    let operand = r"(@|@\.[ab]|@\[0\]|\$\.a|1|1\.5|'a'|null|true|length\(@\)|count\(@\.\*\)|value\(@\.\.a\))";
    // serde_json_path takes one array to be greater than another, which the RFC does not.
    let test = format!(r"({operand} (==|!=|<) {operand}|@ (<=|>=|>) (1|'a')|!?@\.[ab*]|(match|search)\(@, 'a\.?'\))");
    let selector = format!(r"(\*|'[ab]'|-?[12]|0|(-?[1-3])?:(-?[1-3])?(:-?[12])?|\?{test}( (&&|\|\|) {test})?)");
    let path = format!(r"\$(\.\.?[ab*]|(\.\.)?\[{selector}(,{selector})?\]){{0,2}}");
    proptest::string::string_regex(&path).unwrap()
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 2000, ..seeded() })]

    #[test]
    fn paths_find_what_serde_json_path_finds(value in any_json(), path in any_path()) {
        let found = serde_json_path::JsonPath::parse(&path).unwrap().query(&value).all();
        let printed = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let expected: Vec<_> = found.into_iter().filter(|value| !value.is_null()).map(printed).collect();
        prop_assert_eq!(values(&api(&format!("{value:#}")), &format!("json:{path}")), expected);
    }

    #[test]
    fn whatever_is_read_from_a_script_is_valid_json(script in r#"([\[\]{}"',:\\/* 中a1.]|\{a:|\\u|JSON\.parse\(){0,24}"#) {
        if let Some(found) = crate::document::json::in_text(&format!("x={script}"), &ample()).unwrap() {
            let written = found.value(found.root());
            prop_assert!(serde_json::from_str::<Value>(&written).is_ok(), "{written}");
        }
    }

    #[test]
    fn no_query_makes_the_parsers_panic(query in r#"(re:|json:)([\[\]{}()"',:\\?@$.*^ 中pu1=-]| >> ){0,12}"#) {
        if let Err(error) = Query::parse(&query) {
            prop_assert!(error.to_string().ends_with('^'));
        }
    }
}
