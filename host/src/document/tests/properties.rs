use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select as one_of;

use super::reference::{outline, reference, reference_outline};
use super::*;

fn words(list: &'static str) -> impl Strategy<Value = String> + Clone {
    one_of(list.split('|').map(String::from).collect::<Vec<_>>())
}

/// Tag soup, with the elements that the tree builder treats in ways of their own.
fn soup(tags: &'static str) -> impl Strategy<Value = String> {
    let attributes = words("|| class=a| class='a b' id=c| href=x| ID=d lang=en-GB");
    let piece = prop_oneof![
        4 => (words(tags), attributes).prop_map(|(name, attributes)| format!("<{name}{attributes}>")),
        2 => words(tags).prop_map(|name| format!("</{name}>")),
        2 => words("x| |y z|&amp;|中|<!--c-->|\r\n|\0|<"),
    ];
    vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

const TAGS: &str = "div|div|p|p|a|b|i|ul|li|table|tr|td|tbody|caption|br|select|option|form|svg|math|body|html|h1";

fn selector() -> impl Strategy<Value = String> {
    let name = words("*|*|div|p|a|b|li|tr|td|table");
    let test = words(
        "||||.a|#c|[href]|[lang^=en]|:first-child|:last-child|:nth-child(2n)|:nth-last-of-type(2)|:only-child|:empty",
    );
    let compound = (name, test).prop_map(|(name, test)| name + &test);
    let chain = (compound.clone(), vec((words(" | > | + | ~ "), compound), 0..2)).prop_map(|(first, rest)| {
        rest.into_iter().fold(first, |chain, (combinator, next)| chain + &combinator + &next)
    });
    let function = words(":is(|:not(|:has(|:has(> |:has(+ |:has(~ ");
    prop_oneof![
        chain.clone(),
        (chain.clone(), function, chain).prop_map(|(outer, function, inner)| format!("{outer}{function}{inner})"))
    ]
}

/// A CSS selector, and the XPath that means the same.
fn twins() -> impl Strategy<Value = (String, String)> {
    let test = one_of(vec![
        ("", ""),
        ("", ""),
        (".a", "[has-class('a')]"),
        ("[id!=c]", "[not(@id = 'c')]"),
        ("[lang^=en]", "[starts-with(@lang, 'en')]"),
        (":nth-child(2)", "[count(preceding-sibling::*) = 1]"),
        (":last-child", "[not(following-sibling::*)]"),
        (":has(b)", "[.//b]"),
        (":contains(x)", "[contains(., 'x')]"),
    ]);
    let join = one_of(vec![
        (" ", "//"),
        (" > ", "/"),
        (" ~ ", "/following-sibling::"),
        (" + ", "/following-sibling::*[1]/self::"),
    ]);
    vec((join, words("*|*|*|div|p|a|tr|td|table|tbody"), test), 1..4).prop_map(|steps| {
        let (mut css, mut xpath) = (String::new(), String::new());
        for (join, name, test) in steps {
            let join = if css.is_empty() { ("", "//") } else { join };
            css.extend([join.0, &name, test.0]);
            xpath.extend([join.1, &name, test.1]);
        }
        (css, xpath)
    })
}

fn exercise(page: &Document, query: &Query) {
    for found in page.select(&Match::PAGE, query, 20, &ample()).unwrap().iter().chain([&Match::PAGE]) {
        page.select(found, query, 20, &ample()).unwrap();
        page.value(found, &ample()).unwrap();
        page.markup(found, &ample()).unwrap();
        if let Some(link) = page.link(found, &ample()).unwrap() {
            assert!(matches!(page.resolve(&link, &ample()), Ok(_) | Err(Error::BadLink(_))));
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_tree_equals_scrapers(
        source in soup("div|p|a|b|i|li|table|tr|td|tbody|col|br|select|option|form|svg|math|body|html|template|title|script"),
    ) {
        prop_assert_eq!(outline(&source), reference_outline(&source));
    }

    #[test]
    fn css_finds_what_scraper_finds(source in soup(TAGS), selectors in vec(selector(), 12)) {
        let (page, reference) = (html(&format!("<html>{source}")), reference(&format!("<html>{source}")));
        let elements = select(&page, &Match::PAGE, "*, tbody");
        let reference_elements: Vec<_> = reference.root_element().descendent_elements().collect();
        for selector in selectors {
            // Naming a tbody gives the browser's view of tables.
            let found = select(&page, &Match::PAGE, &format!("{selector}:not(tbody.none)"));
            let parsed = scraper::Selector::parse(&selector).unwrap();
            let expected = elements.iter().zip(&reference_elements).filter(|(_, element)| parsed.matches(element));
            prop_assert_eq!(found, expected.map(|(ours, _)| ours.clone()).collect::<Vec<_>>(), "{}", selector);
        }
    }

    #[test]
    fn xpath_finds_what_the_same_css_finds(source in soup(TAGS), twins in vec(twins(), 12), limit in 0..4_usize) {
        let page = html(&source);
        for (css, xpath) in twins {
            let expected = select(&page, &Match::PAGE, &css);
            prop_assert_eq!(&select(&page, &Match::PAGE, &xpath), &expected, "{}", xpath);
            let first = page.select(&Match::PAGE, &Query::parse(&xpath).unwrap(), limit, &ample()).unwrap();
            prop_assert_eq!(first, &expected[..limit.min(expected.len())], "{}", xpath);
        }
    }

    #[test]
    fn a_step_finds_the_same_whether_or_not_it_counts_positions(
        source in soup(TAGS),
        start in words("//node()|//@*|//td|(//p)[2]|//tbody|//*/@id/ancestor-or-self::node()"),
        test in words("node()|*|tr|text()"),
    ) {
        let page = html(&source);
        let axes = "ancestor ancestor-or-self attribute child descendant descendant-or-self following \
            following-sibling namespace parent preceding preceding-sibling self";
        for path in axes.split(' ').map(|axis| format!("{start}/{axis}::{test}")) {
            let counted = select(&page, &Match::PAGE, &format!("{path}[position() > 0]"));
            prop_assert_eq!(select(&page, &Match::PAGE, &path), counted, "{}", path);
        }
    }

    #[test]
    fn no_xpath_causes_a_panic(queries in vec(vec(words("/|/|//|a|td|tbody|*|.|..|@|[|]|(|)|1|-| div |=|<|,|'中'|'|text()|last()|id(|substring(|preceding::|$|:"), 0..7), 60)) {
        let page = html("<a id=a>b</a><table><tr><td>c");
        for pieces in queries {
            match Query::parse(&format!("xpath:{}", pieces.concat())) {
                Ok(query) if !query.as_str().contains('$') => exercise(&page, &query),
                Ok(_) => {}
                Err(error) => prop_assert_eq!(error.to_string().lines().count(), 3),
            }
        }
    }

    #[test]
    fn no_xml_causes_a_panic(pieces in vec(words("<a>|</a>|<b:c |<|</|>|/>|=|'|\"|&|;|#|中| |\u{feff}|<!|<!--|-->|<![CDATA[|]]>|<?|?>|<?xml |<!DOCTYPE |[|xmlns"), 0..30)) {
        let page = document("text/xml", format!("<rss>{}", pieces.concat()));
        exercise(&page, &Query::parse("//node() | //@* | //namespace::*").unwrap());
    }

    #[test]
    fn no_bytes_cause_a_panic(
        content_type in words("|text/html|text/xml; charset=utf-16|text/html;charset='|text/html; charset=iso-2022-kr"),
        pieces in vec(prop_oneof![
            vec(any::<u8>(), 0..6),
            words("<|>|<meta |charset|=|'|gbk|<!--|-->|<?xml |<!a [|]>|<script>|<a href=?|<noscript>|</noscript>|<frameset>|<template>|</template>|<svg>|</head>").prop_map(String::into_bytes),
        ], 0..30),
    ) {
        let page = document(&content_type, pieces.concat());
        prop_assert!(str::from_utf8(page.text().as_bytes()).is_ok());
        exercise(&page, &Query::parse("*, ::text").unwrap());
    }

    #[test]
    fn no_markup_at_the_depth_limit_causes_a_panic(depth in 500..512_usize, source in soup(TAGS)) {
        exercise(&html(&format!("{}{source}", "<q>".repeat(depth))), &Query::parse("table, a").unwrap());
    }

    #[test]
    fn no_query_causes_a_panic(queries in vec(vec(words("a|td|tbody|*| | |>|+|~|,|.|#|:|::text|::attr(|:has(|:not(|:scope|(|)|)|[|]|=|'|\\|/*|*/|中|\n|\0|&"), 0..7), 30)) {
        let page = html("<a id=a>b</a><table><tr><td>c");
        for pieces in queries {
            match Query::parse(&pieces.concat()) {
                Ok(query) => exercise(&page, &query),
                Err(error) => prop_assert_eq!(error.to_string().lines().count(), 3),
            }
        }
    }
}
