//! Collects a config's problems, so that all of them are told at once.

use super::tree::Origin;
use super::{Secrets, Usage};

#[derive(Default)]
pub struct Report(Vec<(Origin, String)>);

impl Report {
    pub fn add(&mut self, origin: &Origin, problem: String) {
        self.0.push((origin.clone(), problem));
    }

    /// Fails if there are problems, with each on a line of its own, in the order of the files' lines.
    pub fn finish(mut self, secrets: &Secrets) -> Result<(), Usage> {
        self.0.sort_by(|a, b| a.0.cmp(&b.0));
        let lines: Vec<_> =
            self.0.iter().map(|(origin, problem)| format!("{origin}: {}", secrets.hide(problem))).collect();
        if lines.is_empty() { Ok(()) } else { Err(Usage(lines.join("\n"))) }
    }
}
