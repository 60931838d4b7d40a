use proptest::collection::vec;
use proptest::prelude::*;

use super::reference::{outline, reference_outline, reference_tokens, tokens};
use super::*;

/// Pieces that take a tokenizer through all of its states.
const SPLINTERS: &str = "<|<|</|>|>|/>|/|<a|<a |<B |</a|<p x=|=|=|'|\"| | |\n|\r|\r\n|\t|\x0C|\0|a|B|x|中|-|--|!|?|<!|<!--|\
    -->|--!>|<![CDATA[|]|]]>|<!DOCTYPE|<!doctype html | PUBLIC| system |&|&#|&#x|0|13|128|d800|1114112|;|&amp|&lt;|&not|\
    in|&notin;|&nbsp;|&nvlt;|<script>|<script|</script|</SCRIPT>|<title>|</title|<style>|</style>|<textarea>|<pre>|\
    <svg>|<table>|data-a-rather-long-name| a b c d e f g h i j k l m n o p q ";

/// Pieces that make the tree builder reopen, compare, move and make up elements.
const TANGLES: &str = "<b>|<b x=1>|<b x=1 y>|<b y x=1>|<b x=2>|</b>|<a href=1>|<a href=2>|</a>|<font size=1>|<font x>|\
    <nobr x>|<p>|<p x>|</p>|<div>|</div>|<table>|</table>|<tbody x>|<tr>|<td x>|<col x>|<input type=HIDDEN>|<input x>|\
    <image x>|</br x>|<svg viewBox=1 xlink:href=2>|<foreignObject x>|<math>|<body x=1>|<body x=2 z>|<html x>|</html>|\
    <frameset x>|<template x>|</template>|<!--c-->|x| ";

fn pieces(list: &'static str) -> impl Strategy<Value = String> {
    vec(proptest::sample::select(list.split('|').collect::<Vec<_>>()), 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases * 4, ..seeded() })]

    #[test]
    fn the_tokens_equal_html5evers(source in pieces(SPLINTERS), is_foreign: bool) {
        prop_assert_eq!(tokens(&source, None, is_foreign, true), reference_tokens(&source, is_foreign));
    }

    #[test]
    fn the_tree_of_broken_or_misnested_markup_equals_html5evers(source in prop_oneof![pieces(SPLINTERS), pieces(TANGLES)]) {
        prop_assert_eq!(outline(&source), reference_outline(&source));
    }
}

#[test]
fn at_most_three_formatting_elements_with_the_same_attributes_are_reopened() {
    let reopened = |tags: &str| select(&html(&format!("<p>{tags}<p>x")), &Match::PAGE, "p + p b").len();
    assert_eq!(reopened("<b x=1 y=2><b y=2 x=1><b X='1' y=&#50;><b x=1 y=2 x=3>"), 3);
    assert_eq!(reopened("<b x=1 y=2><b x=2 y=1><b x=1><b x=1 y=2>"), 4);
}

#[test]
fn an_annotation_holds_html_only_if_its_encoding_says_so() {
    let page = html("<math><annotation-xml encoding=TEXT/html><p>in</p></annotation-xml><annotation-xml><p>out");
    assert_eq!(values(&page, "math p"), ["in"]);
}
