//! The cases of html5lib-tests, from the checkout that `HTML5LIB_TESTS` names.

use std::io::Write;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use regex::bytes::Regex;
use serde_json::Value;

use super::reference::{outline, reference_outline, tokens};
use super::*;
use crate::document::html::tokenizer::Raw;

fn files(folder: &str, extension: &str) -> Option<Vec<Vec<u8>>> {
    let Some(checkout) = std::env::var_os("HTML5LIB_TESTS") else {
        // The test harness would swallow `eprintln!`.
        writeln!(std::io::stderr(), "skipped html5lib's {folder} cases: HTML5LIB_TESTS is not set").unwrap();
        return None;
    };
    let paths = std::fs::read_dir(Path::new(&checkout).join(folder)).unwrap().map(|file| file.unwrap().path());
    let wanted = paths.filter(|path| path.extension().is_some_and(|other| other == extension));
    Some(wanted.map(|path| std::fs::read(path).unwrap()).collect())
}

fn assert_none_differ(wrong: &[String], count: usize) {
    assert!(count > 0 && wrong.is_empty(), "{} of {count} differ:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn tokens_are_those_that_html5lib_expects() {
    let Some(files) = files("tokenizer", "test") else { return };
    let (mut count, mut wrong) = (0, Vec::new());
    let suites: Vec<Value> = files.iter().map(|file| serde_json::from_slice(file).unwrap()).collect();
    for case in suites.iter().filter_map(|suite| suite["tests"].as_array()).flatten() {
        let json = case.to_string();
        let json = if case["doubleEscaped"] == true { json.replace(r"\\u", r"\u") } else { json };
        // A lone surrogate can't come out of a decoder.
        let Ok(case) = serde_json::from_str::<Value>(&json) else { continue };
        let (input, last) = (case["input"].as_str().unwrap(), case["lastStartTag"].as_str().unwrap_or("none"));
        for state in case["initialStates"].as_array().unwrap_or(&vec!["Data state".into()]) {
            let in_raw = |raw| tokens(input, Some((raw, last)), false, false);
            let found = match state.as_str().unwrap() {
                "Data state" => tokens(input, None, false, false),
                "CDATA section state" => tokens(&format!("<![CDATA[{input}"), None, true, false),
                "RCDATA state" => in_raw(Raw::Escapable),
                "RAWTEXT state" => in_raw(Raw::Text),
                "Script data state" => in_raw(Raw::Script),
                "PLAINTEXT state" => in_raw(Raw::Plain),
                other => panic!("{other} is not known"),
            };
            if case["output"].as_array() != Some(&found) {
                wrong.push(format!("{}, not {found:?}: {input:?} in {state}", case["output"]));
            }
            count += 1;
        }
    }
    assert_none_differ(&wrong, count);
}

#[test]
fn the_trees_of_html5libs_pages_equal_html5evers() {
    let Some(files) = files("tree-construction", "dat") else { return };
    let case = Regex::new(r"(?s-u)#data\n(.*?)\n?#errors\n").unwrap();
    let (mut count, mut wrong) = (0, Vec::new());
    for (_, [page]) in files.iter().flat_map(|file| case.captures_iter(file)).map(|found| found.extract()) {
        let page = str::from_utf8(page).unwrap();
        // We differ on purpose over a `<noscript>` in the head.
        let page = if page.contains("<noscript") { format!("<body>{page}") } else { page.into() };
        // scraper's tree takes no note of an annotation's encoding.
        let page = page.replace("encoding=", "other=");
        if outline(&page) != reference_outline(&page) {
            wrong.push(format!("{page:?}"));
        }
        count += 1;
    }
    assert_none_differ(&wrong, count);
}

#[test]
fn charsets_are_chosen_as_html5lib_expects() {
    let Some(files) = files("encoding", "dat") else { return };
    let case = Regex::new(r"(?s-u)#data\n(.*?)\n?#encoding\n(\S+)").unwrap();
    let (mut count, mut wrong) = (0, Vec::new());
    for file in files {
        for (_, [page, label]) in case.captures_iter(&file).map(|found| found.extract()) {
            let (expected, chosen) = (Encoding::for_label(label).unwrap(), document("text/html", page).encoding());
            // The suite's default for a page that declares nothing is windows-1252. Ours is UTF-8, if it fits. So
            // such a page is tried again with a word that only windows-1252 fits.
            let with_word = || document("text/html", [page, b" d\xe9j\xe0 tr\xe8s \xe9t\xe9 "].concat()).encoding();
            if chosen != expected && (expected, chosen, with_word()) != (WINDOWS_1252, UTF_8, WINDOWS_1252) {
                wrong.push(format!("{expected:?}, not {chosen:?}: {:.300}", page.escape_ascii().to_string()));
            }
            count += 1;
        }
    }
    assert_none_differ(&wrong, count);
}
