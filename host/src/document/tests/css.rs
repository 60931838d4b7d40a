use super::*;

#[test]
fn an_elements_value_is_its_collapsed_text_without_scripts_and_styles() {
    let page = html("<div>\n a <script> x  y </script> <b>b</b><style>p{}</style>c&nbsp;\t</div><p> one two </p>");
    assert_eq!(values(&page, "div, p"), ["a bc\u{a0}", "one two"]);
    assert_eq!(values(&page, "script, style"), ["x y", "p{}"]);
}

#[test]
fn text_is_the_direct_children_unless_a_space_comes_first() {
    let page = html("<p> a <b>b<i>c</i></b> d</p>e");
    assert_eq!(values(&page, "p::text"), [" a ", " d"]);
    assert_eq!(values(&page, "p ::text"), [" a ", "b", "c", " d"]);
    assert_eq!(values(&page, "p *::text"), [" a ", "b", "c", " d"]);
    assert_eq!(values(&page, "p > ::text"), ["b"]);
    assert_eq!(values(&page, "::text"), [" a ", "b", "c", " d", "e"]);
}

#[test]
fn a_comma_list_comes_in_document_order_with_each_match_once() {
    let page = html("<a id=1 href=h>x<b id=2>y</b>z</a>");
    assert_eq!(
        values(&page, "b::text, a::attr(href), a::text, a ::attr(ID), a, [href]"),
        ["xyz", "1", "h", "x", "2", "y", "z"]
    );
}

#[test]
fn a_query_under_an_element_starts_at_it_and_sees_no_ancestors() {
    let page = html("<div><h2>h</h2><p id=a>1<b>2</b></p><p>3</p><p>4</p></div>");
    let under = |query| values_under(&page, &first(&page, "#a"), query);
    assert_eq!(under("p"), ["12"]);
    assert_eq!(under("::attr(id)"), ["a"]);
    assert_eq!(under(":scope > b"), ["2"]);
    assert_eq!(under("p:nth-child(2) b"), ["2"]);
    assert_eq!(under("p + p"), ["3"]);
    assert_eq!(under("p ~ p::text, i"), ["3", "4"]);
    assert!(under("div b, h2 + p").is_empty());
}

#[test]
fn rows_are_found_with_or_without_the_implied_tbody() {
    let page = html("<table><caption>c</caption><tr><td>1<tr><td>2</table><table><tbody><tr><td>3</table>");
    assert_eq!(values(&page, "table > tr"), ["1", "2"]);
    assert_eq!(values(&page, "table > tbody > tr"), ["1", "2", "3"]);
    assert_eq!(values(&page, "caption + tr, table:has(> tr) tr:last-child"), ["1", "2"]);
    assert_eq!(values(&page, "table > tr:nth-child(2)"), ["1"]);
    assert_eq!(values(&page, "tbody > tr:nth-child(2)"), ["2"]);
    assert_eq!(values_under(&page, &first(&page, "tbody"), ":scope > tr"), ["1", "2"]);
}

#[test]
fn contains_and_has_look_inside_and_beside_an_element() {
    let page = html("<dl><dt>价<b>格</b></dt><dd>9</dd><dt>Size</dt><dd><i>L</i></dd></dl>");
    assert_eq!(values(&page, "dt:contains(价格) + dd"), ["9"]);
    assert!(values(&page, "dt:contains('size')").is_empty());
    assert_eq!(values(&page, "dt:has(+ dd:has(> i))"), ["Size"]);
    assert_eq!(values(&page, "dd:not(:has(~ dt)), :is(b, u)"), ["格", "L"]);
}

#[test]
fn form_states_and_links_have_pseudo_classes() {
    let page = html(
        "<a id=1></a><a id=2 href></a><input id=3 type=radio checked><input id=4 disabled><select><option id=5 selected>",
    );
    assert_eq!(values(&page, ":link::attr(id)"), ["2"]);
    assert_eq!(values(&page, ":checked::attr(id)"), ["3", "5"]);
    assert_eq!(values(&page, ":disabled::attr(id)"), ["4"]);
    let page = html(
        "<input id=1><fieldset disabled id=2><legend><input id=4></legend><button id=3></button></fieldset><p disabled>",
    );
    assert_eq!(values(&page, ":enabled::attr(id), :hover"), ["1", "4"]);
    assert_eq!(values(&page, ":disabled::attr(id)"), ["2", "3"]);
}

#[test]
fn an_attribute_can_be_unequal_and_a_language_is_inherited() {
    let page = html("<div lang=en-GB><p a=b>1<p a=c>2<p a lang=eng>3<p>4");
    assert_eq!(values(&page, "p[a!=b]"), ["2", "3", "4"]);
    assert_eq!(values(&page, "[id!=x] > p[a != ''][a!='c']::text"), ["1"]);
    assert_eq!(values(&page, "p:not([a!=b])"), ["1"]);
    assert_eq!(values(&page, "p:lang(EN)"), ["1", "2", "4"]);
}

#[test]
fn the_content_of_template_and_noscript_is_found() {
    let page = html(
        "<head><noscript><img src=a></noscript><title>t</title></head><template><p>b</p></template><p><noscript><img src=c></noscript>",
    );
    assert_eq!(values(&page, "noscript > img::attr(src), head > title, template p"), ["a", "t", "b", "c"]);
    assert_eq!(values(&html("<head><noscript><img></head><body><p>x"), "body > p"), ["x"]);
}

#[test]
fn names_match_in_any_case_and_classes_only_in_their_own() {
    let page = html("<P CLASS=Big>x</P><svg viewBox='0 1'><clipPath xlink:href=u /></svg>");
    assert_eq!(values(&page, "P.Big, svg::attr(viewBox), clipPath::attr(xlink:href)"), ["x", "0 1", "u"]);
    assert_eq!(values(&page, "[class*=IG i]"), ["x"]);
    assert!(values(&page, ".big").is_empty());
    assert_eq!(page.attribute(&first(&page, "p"), "Class"), Some("Big"));
}

#[test]
fn markup_is_escaped_and_has_no_implied_tbody() {
    let source =
        r#"<div title="&quot;&amp;">a &lt; b<br><!--c--><script>1<2</script><table><tr><td></td></tr></table></div>"#;
    assert_eq!(markup(&html(source), "div"), source);
    assert_eq!(markup(&html(source), "div::text"), "a < b");
}

#[test]
fn a_limit_keeps_the_first_matches() {
    let page = html("<p id=a lang=b>1<p>2");
    let query = Query::parse("p, ::attr(id), ::attr(lang)").unwrap();
    let all = select(&page, &Match::PAGE, query.as_str());
    for limit in 0..=4 {
        assert_eq!(page.select(&Match::PAGE, &query, limit, &ample()).unwrap(), all[..limit]);
    }
}

#[test]
fn css_finds_nothing_in_json() {
    assert!(values(&document("text/html", r#"{"a": "<p class=\"b\">c</p>"}"#), "p").is_empty());
}

#[test]
fn a_bad_query_is_shown_with_a_caret_at_the_fault() {
    for (query, caret, problem) in [
        ("div > ", "     ^", "expected a tag name"),
        ("a[href", " ^", "never closed"),
        ("a, , b", "  ^", "missing"),
        ("p a:text", "    ^", "two colons"),
        ("a::href", " ^", "only pseudo-elements"),
        ("a::text b", "        ^", "nothing can follow"),
        ("a::attr()", "   ^", "one name"),
        ("p a[id=1] b", "   ^", "[name=\"value\"]"),
        ("li:nth-child(x) a", "   ^", "arguments"),
        (".价格 $", "      ^", "expected a tag name"),
    ] {
        let message = Query::parse(query).unwrap_err().to_string();
        assert!(message.contains(problem) && message.ends_with(&format!("\n  {query}\n  {caret}")), "{message}");
    }
}

#[test]
fn a_query_can_be_shared_between_threads() {
    let query = Query::parse("p").unwrap();
    let count = || html("<p><p>").select(&Match::PAGE, &query, 9, &ample()).unwrap().len();
    assert_eq!(std::thread::scope(|scope| scope.spawn(count).join().unwrap()), 2);
}

#[test]
fn the_examples_in_the_manual_hold() {
    let manual = include_str!("../../../../docs/queries.md");
    let page = html(crate::manual::blocks(manual, "html")[0]);
    let rows = manual.lines().skip_while(|line| !line.starts_with("| Query")).skip(2);
    let rows: Vec<Vec<_>> = rows.take_while(|row| !row.is_empty()).map(|row| row.split('`').collect()).collect();
    assert!(!rows.is_empty());
    for cells in rows {
        assert_eq!(values(&page, cells[1]), serde_json::from_str::<Vec<String>>(cells[3]).unwrap(), "{}", cells[1]);
    }
}
