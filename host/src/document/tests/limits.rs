use super::*;
use crate::document::html::tokenizer::{self, Token, Tokenizer};

fn depth(page: &Document) -> usize {
    let tree = page.tree(&ample()).unwrap();
    let mut depths = vec![0];
    for id in 1..tree[Tree::ROOT].end {
        depths.push(depths[tree[id].parent as usize] + usize::from(tree[id].is_element()));
    }
    depths.into_iter().max().unwrap()
}

fn brief() -> Allowance {
    Allowance::new(Instant::now() + Duration::from_millis(20), usize::MAX)
}

#[test]
fn nesting_past_the_limit_is_flattened_and_the_page_goes_on_after_it() {
    let inner = "<a href=x>link</a><script>'<p>'</script>tail";
    let page = html(&format!("<main>{}{inner}{}</main><p>after", "<div>".repeat(50_000), "</div>".repeat(50_000)));
    assert_eq!(depth(&page), 512);
    assert_eq!(select(&page, &Match::PAGE, "div").len(), 50_000);
    assert_eq!(values(&page, "main, a, body > p"), ["linktail", "link", "after"]);
    assert!(markup(&page, "main").ends_with("</div></main>"));
}

#[test]
fn no_kind_of_nesting_gets_far_past_the_limit() {
    for unit in
        ["<b>", "<div></x>", "</body><div>", "<table><tr><td>", "<svg>", "<template>", "<ul><li>", "<b><div></i>"]
    {
        let depth = depth(&html(&unit.repeat(1500)));
        assert!((500..=515).contains(&depth), "{unit}: {depth}");
    }
}

#[test]
fn a_page_that_multiplies_its_formatting_elements_is_refused() {
    let open: String = (0..200).map(|n| format!("<b id={n} a b c d e f>")).collect();
    let page = html(&format!("<p>{open}{}", "<p>x".repeat(10_000)));
    let error = page.value(&Match::PAGE, &ample()).unwrap_err();
    assert!(matches!(error, Error::TooLarge { .. }), "{error}");
}

#[test]
fn slow_selectors_stop_at_the_deadline() {
    let page = html(&format!("{}{}", "<div>".repeat(400), "<p></p>".repeat(3000)));
    page.tree(&ample()).unwrap();
    for query in [
        format!("{}u{}", ":has(*".repeat(12), ")".repeat(12)).replace("*u", "u"),
        format!("{}u{}", ":is(".repeat(12), " ~ *)".repeat(12)),
        format!("{}u{}", ":is(".repeat(12), " *)".repeat(12)),
        format!("{}u{}", ":is(".repeat(12), " ~ :nth-last-child(n))".repeat(12)),
    ] {
        let result = page.select(&Match::PAGE, &Query::parse(&query).unwrap(), usize::MAX, &brief());
        assert_eq!(result, Err(Error::OutOfTime), "{query}");
    }
}

#[test]
fn slow_parsing_stops_at_the_deadline() {
    // The tree builder searches all of its stack for each of these end tags.
    let page = html(&format!("{}{}", "<q>".repeat(500), "</x>".repeat(1_000_000)));
    assert_eq!(page.base(&brief()), Err(Error::OutOfTime));
}

#[test]
fn the_deadline_is_noticed_within_one_tag() {
    let attributes: String = (0..10_000).map(|n| format!(" a{n}")).collect();
    let (source, late) = (tokenizer::prepare(&format!("<p{attributes}>")), Allowance::new(Instant::now(), usize::MAX));
    assert!(matches!(Tokenizer::new(&source, &ample()).next(|| false), Token::Tag(_)));
    assert!(matches!(Tokenizer::new(&source, &late).next(|| false), Token::End));
}

#[test]
fn all_work_notices_a_deadline_that_has_passed_and_can_be_tried_again() {
    let page = html(&"<p>a  b</p>".repeat(5000));
    let late = || Allowance::new(Instant::now(), usize::MAX);
    assert_eq!(page.base(&late()), Err(Error::OutOfTime));
    let body = first(&page, "body");
    assert_eq!(page.value(&body, &late()), Err(Error::OutOfTime));
    assert_eq!(page.markup(&body, &late()), Err(Error::OutOfTime));
    assert_eq!(page.select(&body, &Query::parse("u").unwrap(), 1, &late()), Err(Error::OutOfTime));
}

#[test]
fn matches_and_strings_are_charged() {
    let page = html(&"<p>ab</p>".repeat(100));
    let small = || Allowance::new(Instant::now() + Duration::from_secs(600), 300);
    let (body, query) = (first(&page, "body"), Query::parse("p").unwrap());
    assert_eq!(page.select(&body, &query, 100, &small()), Err(Error::OutOfMemory));
    assert_eq!(page.select(&body, &query, 2, &small()).unwrap().len(), 2);
    assert_eq!(page.markup(&body, &small()), Err(Error::OutOfMemory));
    let shared = small();
    assert_eq!(page.value(&body, &shared).unwrap().len(), 200);
    assert_eq!(page.value(&body, &shared), Err(Error::OutOfMemory));
}

#[test]
fn the_largest_queries_run_and_larger_ones_are_refused() {
    let nested = |depth, inner: &str| format!("{}{inner}{}", ":has(".repeat(depth), ")".repeat(depth));
    let page = html(&"<div>".repeat(100));
    let query = Query::parse(&nested(16, &"div > ".repeat(65)[..65 * 6 - 3])).unwrap();
    assert_eq!(page.select(&Match::PAGE, &query, 1, &ample()).unwrap().len(), 1);
    for (query, limit) in [(nested(17, "a"), "16"), ("a ".repeat(66), "64"), (":not(".repeat(1_000_000), "8192")] {
        let message = Query::parse(&query).unwrap_err().to_string();
        assert!(message.contains(limit) && message.len() < 400, "{message}");
    }
}
