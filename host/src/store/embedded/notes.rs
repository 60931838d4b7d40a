//! What sessions remember. Only one host uses this store, so it is told of the notes once, when it starts.

use anyhow::Result;

use super::ledger::Ledger;
use crate::store::Note;

impl Ledger<'_> {
    pub fn save_note(&self, Note { session, key, order, value }: &Note) -> Result<()> {
        let order = *order as i64;
        let saved = match value {
            Some(value) => self.execute(
                "INSERT INTO notes VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET ordinal = ?3, value = ?4 WHERE ordinal <= ?3",
                (session, key, order, value),
            ),
            None => self.execute("DELETE FROM notes WHERE session = ? AND key = ? AND ordinal <= ?", (session, key, order)),
        };
        saved.map(drop)
    }

    pub fn notes(&self) -> Result<Vec<Note>> {
        let rows: Vec<(String, String, i64, Option<String>)> = self.rows("SELECT * FROM notes ORDER BY ordinal", [])?;
        Ok(rows
            .into_iter()
            .map(|(session, key, order, value)| Note { session, key, order: order as u64, value })
            .collect())
    }
}
