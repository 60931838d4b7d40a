//! The spider's saved state.

use anyhow::Result;

use super::ledger::Ledger;

impl Ledger<'_> {
    pub fn recall(&self, key: &str) -> Result<Option<String>> {
        Ok(self.rows::<(String,)>("SELECT value FROM state WHERE key = ?", [key])?.pop().map(|(value,)| value))
    }

    pub fn still_holds(&self, reads: &[(String, Option<String>)]) -> Result<bool> {
        reads.iter().try_fold(true, |holds, (key, read)| Ok(holds && self.recall(key)? == *read))
    }

    pub fn save(&mut self, key: &str, value: Option<&str>) -> Result<()> {
        let weight = |value: Option<&str>| value.map_or(0, |value| (key.len() + value.len()) as i64);
        self.totals.state_bytes += weight(value) - weight(self.recall(key)?.as_deref());
        match value {
            Some(value) => self.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (key, value)).map(drop),
            None => self.execute("DELETE FROM state WHERE key = ?", [key]).map(drop),
        }
    }
}
