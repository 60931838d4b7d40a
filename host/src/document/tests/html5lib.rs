//! The encoding cases of html5lib-tests, from the checkout that `HTML5LIB_TESTS` names.

use std::io::Write;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use regex::bytes::Regex;

use super::*;

#[test]
fn charsets_are_chosen_as_html5lib_expects() {
    let Some(checkout) = std::env::var_os("HTML5LIB_TESTS") else {
        // The test harness would swallow `eprintln!`.
        return writeln!(std::io::stderr(), "skipped html5lib's encoding cases: HTML5LIB_TESTS is not set").unwrap();
    };
    let case = Regex::new(r"(?s-u)#data\n(.*?)\n?#encoding\n(\S+)").unwrap();
    let (mut count, mut wrong) = (0, Vec::new());
    for file in std::fs::read_dir(Path::new(&checkout).join("encoding")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "dat") {
            continue;
        }
        for (_, [page, label]) in case.captures_iter(&std::fs::read(path).unwrap()).map(|found| found.extract()) {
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
    assert!(count > 0 && wrong.is_empty(), "{} of {count} differ:\n{}", wrong.len(), wrong.join("\n"));
}
