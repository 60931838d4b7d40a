use serde_json::json;

use super::*;

const LIST: &str =
    "<ul id=u><li id=a class='x y'>1<b>2</b></li><!--c--><li id=b>3</li><li id=c class=y>4</li></ul><p id=p>5";

#[track_caller]
fn check(page: &Document, cases: &[(&str, &str)]) {
    for (query, expected) in cases {
        assert_eq!(values(page, query).join(","), *expected, "{query}");
    }
}

#[test]
fn every_axis_gives_its_nodes_in_document_order() {
    check(
        &html(LIST),
        &[
            ("//b/ancestor::*/@id", "u,a"),
            ("//li/ancestor-or-self::*/@id", "u,a,b,c"),
            ("//ul/node()", "12,c,3,4"),
            ("//ul/descendant::text()", "1,2,3,4"),
            ("//ul/descendant-or-self::*/attribute::id", "u,a,b,c"),
            ("//b/following::*", "3,4,5"),
            ("//li/following-sibling::li", "3,4"),
            ("//li[3]/preceding::*/@id", "a,b"),
            ("//li/preceding-sibling::node()", "12,c,3"),
            ("//@class/../@id", "a,c"),
            ("//*/self::p | //comment() | //p", "c,5"),
            ("//li[1]/@*", "a,x y"),
        ],
    );
}

#[test]
fn positions_count_along_the_axis_and_after_earlier_predicates() {
    check(
        &html(LIST),
        &[
            ("//li[3]/preceding-sibling::li[1]", "3"),
            ("(//li[3]/preceding-sibling::li)[1]", "12"),
            ("//b/ancestor::*[2]/@id", "u"),
            ("//li[@class][2]", "4"),
            ("//li[2][@class]", ""),
            ("//li[position() < 3][last()]", "3"),
            ("//text()[1]", "1,2,3,4,5"),
            ("(//text())[last() - 1]", "4"),
            ("//li[0] | //li[1.5]", ""),
        ],
    );
}

#[test]
fn functions_and_operators_follow_the_specification() {
    check(
        &html(LIST),
        &[
            ("substring('12345', 1.5, 2.6)", "234"),
            ("substring('12345', 0 div 0, 3)", ""),
            ("substring('一二三', -42, 1 div 0)", "一二三"),
            ("substring('12345', -1 div 0, 1 div 0)", ""),
            ("concat(substring-before('a/b/c', '/'), substring-after('a/b/c', '/'))", "ab/c"),
            ("translate('--aaa--', 'abca-', 'ABCD')", "AAA"),
            ("normalize-space(' a \n b\u{a0}')", "a b\u{a0}"),
            ("concat(round(2.5), round(-2.5), round(-0.2), floor(-1.5), ceiling(1.2))", "3-20-22"),
            ("concat(1 div 0, 0 div 0, 1 = 1, -5 mod 2, 0.5, 1 - --2 * 3)", "InfinityNaNtrue-10.5-5"),
            ("concat(number(' -.5 '), number('+1'), number('1e3'), number(''))", "-0.5NaNNaNNaN"),
            ("concat(sum(//li), string-length('价格'), name(//@class), local-name())", "192classhtml"),
            ("id('c a missing')", "12,4"),
            ("//li[. > //b and . < //p]", "3,4"),
            ("//li[. = //li[2] or 12 <= .]", "12,3"),
            ("//li[@class != 'y']", "12"),
            ("concat(//li != //li, //b != //b, //none = false(), '1' = 1.0, 'a' = true())", "truefalsetruetruetrue"),
            ("//li[has-class('y')]", "12,4"),
            ("//li[has-class('y', 'x')]", "12"),
            ("//li[re:test(@id, '^[AC]$', 'i')]", "12,4"),
            (r"xpath:re:replace('a1b22', '(\d+)', 'g', '<\1>')", "a<1>b<22>"),
        ],
    );
}

#[test]
fn numbers_and_booleans_come_out_as_parsel_prints_them() {
    check(
        &html(LIST),
        &[
            ("count(//li)", "3.0"),
            ("boolean(//li)", "1"),
            ("not(//li)", "0"),
            ("number(//none)", "nan"),
            ("(-1 div 0)", "-inf"),
            ("(1 div 100000)", "1e-05"),
            ("(10000000000000000)", "1e+16"),
        ],
    );
}

#[test]
fn a_query_starts_at_the_root_element_or_at_its_match() {
    let page = html(LIST);
    check(&page, &[("./body/p", "5"), ("name(.)", "html"), ("/", "")]);
    let under = |root, query| values_under(&page, &first(&page, root), query).join(",");
    for (query, expected) in
        [(".", "12"), ("../@id", "u"), ("@id", "a"), ("text()", "1"), ("//p", "5"), (".//p", ""), ("child::b", "2")]
    {
        assert_eq!(under("li", query), expected, "{query}");
    }
    assert_eq!(under("//@class", "concat(., ../@id)"), "x ya");
}

#[test]
fn rows_are_found_with_or_without_the_implied_tbody() {
    check(
        &html("<table id=t><caption>c</caption><tr><td>1<tr><td>2</tr><tfoot><tr><td>3</table>"),
        &[
            ("//table/tr/td", "1,2"),
            ("//table/tbody/tr/td", "1,2"),
            ("//table/tr[2]", "2"),
            ("//table/tbody/tr[2]", "2"),
            ("//table/*[2]", "1"),
            ("//td/../../@id", "t"),
            ("//tbody/tr/../../@id", "t"),
            ("//caption/following-sibling::*", "1,2,3"),
            ("//tfoot/preceding-sibling::*", "c,1,2"),
            ("(//table/tr[1] | //table/tbody/tr[2])/td", "1,2"),
        ],
    );
}

#[test]
fn variables_are_values_and_never_part_of_the_query() {
    let (page, variables) = (html(LIST), json!({"id": "b", "n": 3, "odd": "' or '1", "list": []}));
    let find = |query| {
        page.select_with(&Match::PAGE, &Query::parse(query).unwrap(), variables.as_object().unwrap(), 9, &ample())
    };
    assert_eq!(find("//li[@id = $id] | //li[$n] | //li[@id = $odd]").unwrap(), select(&page, &Match::PAGE, "#b, #c"));
    assert_eq!(find("//none[$missing]"), Err(Error::Variable("missing".into())));
    assert_eq!(find("//li[$list]"), Err(Error::Variable("list".into())));
}

#[test]
fn a_bad_xpath_is_shown_with_a_caret_at_the_fault() {
    for (query, caret, problem) in [
        ("//a[@href", 3, "never closed"),
        ("//a[@b='c]", 7, "quote"),
        ("//a/", 4, "expected a name"),
        ("//a::text", 2, "unknown axis"),
        ("//a/string()", 4, "can't be a step"),
        ("//a[contain(., 'b')]", 4, "try contains()"),
        ("//a[contains(.)]", 4, "2 arguments, not 1"),
        ("xpath:count('a')", 12, "needs nodes"),
        ("//a[re:test(., '(')]", 15, "unclosed group"),
        ("//a b", 4, "expected an operator"),
        ("td/text()", 2, "start it with ./"),
    ] {
        let message = Query::parse(query).unwrap_err().to_string();
        assert!(message.contains(problem) && message.ends_with(&format!("\n  {:caret$}^", "")), "{message}");
    }
}

#[test]
fn the_largest_queries_run_and_deeper_ones_are_refused() {
    let page = html(&format!("{}x", "<div>".repeat(100)));
    let nested =
        |depth| format!("/html{}{}", "[0 or 1 and 1 != 1 < 2 + 0 * -.//div/* | .".repeat(depth), "]".repeat(depth));
    assert!(Query::parse(&nested(33)).unwrap_err().to_string().contains("32 deep"));
    assert_eq!(values(&page, &nested(32)), ["x"]);
    assert_eq!(values(&page, &format!("({}1)", "1+".repeat(4000))), ["4001.0"]);
    assert_eq!(values(&page, &format!("({}1)", "-".repeat(8000))), ["1.0"]);
    assert_eq!(values(&page, &format!(".{}", "/*/..".repeat(1600))), ["x"]);
}

#[test]
fn costly_queries_stop_at_the_allowance() {
    let page = html(&"<p>some text</p>".repeat(3000));
    page.tree(&ample()).unwrap();
    let run = |query: &str, millis, bytes| {
        let allowance = Allowance::new(Instant::now() + Duration::from_millis(millis), bytes);
        page.select(&Match::PAGE, &Query::parse(query).unwrap(), usize::MAX, &allowance).map(|found| found.len())
    };
    assert_eq!(run("//p[//p[//p[//none]]]", 20, usize::MAX), Err(Error::OutOfTime));
    assert_eq!(run("concat(., ., .)", 600_000, 60_000), Err(Error::OutOfMemory));
    assert_eq!(run("count(//node())", 600_000, 10_000), Err(Error::OutOfMemory));
    assert_eq!(run("//p[concat(., ., .) = '']", 600_000, 100), Ok(0));
    assert!(matches!(run("/*[re:test(., '(.{100}){200}')]", 600_000, usize::MAX), Err(Error::Regex(_))));
}

#[test]
fn a_limit_ends_the_search_early() {
    let page = html(&"<p><b>x</b></p>".repeat(3000));
    for query in ["//p/b/text()", "(//b)[1]"] {
        let small = Allowance::new(Instant::now() + Duration::from_secs(600), 200);
        assert_eq!(page.select(&Match::PAGE, &Query::parse(query).unwrap(), 1, &small).unwrap().len(), 1);
    }
}
