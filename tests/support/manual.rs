//! The examples in the docs, for the end-to-end tests and for the host's own.

/// Each fenced block of a Markdown page, after its language.
pub fn fenced(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

pub fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    fenced(page).filter(|(found, _)| *found == language).map(|(_, block)| block).collect()
}
