//! Items as CSV rows that a spreadsheet shows as the text that they are.

use std::borrow::Cow;
use std::io::Read;

use anyhow::{Result, bail};
use csv::{Terminator, Writer, WriterBuilder};
use foldhash::HashMap;

use super::layout::Rendered;
use crate::json_string;
use crate::observe::shortened;
use crate::schema::Members;
use crate::store::Item;

/// How to write digits that Excel would spoil: it drops leading zeros, and shows 12 digits or more as `6.9E+12`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codes {
    Plain,
    /// As `="007"`, which only a spreadsheet reads as `007`.
    Guarded,
}

impl Codes {
    fn show(self, cell: Cow<'_, str>) -> Cow<'_, str> {
        let is_at_risk = cell.len() >= 12 || (cell.len() > 1 && cell.starts_with('0'));
        let is_guarded = self == Self::Guarded && is_at_risk && cell.bytes().all(|byte| byte.is_ascii_digit());
        if is_guarded { format!("=\"{cell}\"").into() } else { cell }
    }
}

/// The columns of an existing file, which may be in any order but must hold all of ours.
pub fn columns_to_append(content: impl Read, ours: &[String]) -> Result<Vec<String>> {
    let mut reader = csv::Reader::from_reader(content.take(1 << 20));
    let theirs: Vec<_> = reader.byte_headers()?.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
    if let Some(missing) = ours.iter().find(|name| !theirs.contains(name)) {
        bail!(
            "it has no column `{missing}`: its header is `{}`, and the items need `{}`. Move the file away, or write to another",
            shortened(&theirs.join(","), 200),
            ours.join(",")
        );
    }
    Ok(theirs)
}

/// Whether a row that followed would be read as more of the last cell.
pub fn ends_in_quotes(content: impl Read) -> Result<bool> {
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(content.chain(&b"\nrow"[..]));
    let last = reader.byte_records().try_fold(None, |_, row| row.map(Some))?;
    Ok(last.is_some_and(|row| row != vec!["row"]))
}

pub fn header(columns: &[String], out: &mut Vec<u8>) -> Result<()> {
    let mut writer = writer(out);
    writer.write_record(columns)?;
    Ok(writer.flush()?)
}

pub fn rows(columns: &[String], codes: Codes, items: &[Item], out: &mut Vec<u8>) -> Result<Rendered> {
    let (mut writer, mut rendered) = (writer(out), Rendered::default());
    let places: HashMap<&str, usize> = columns.iter().map(String::as_str).zip(0..).collect();
    for (index, item) in items.iter().enumerate() {
        let (mut values, mut homeless) = (vec!["null"; columns.len()], None);
        for (name, json) in serde_json::from_str::<Members>(&item.json)?.0 {
            match places.get(name.as_ref()) {
                Some(place) => values[*place] = json,
                None if json == "null" => {}
                None => homeless = Some(name),
            }
        }
        if let Some(name) = homeless {
            rendered.rejected.push((index, format!("there is no column for its field `{name}` now")));
        } else {
            for json in values {
                writer.write_field(codes.show(cell(json)).as_bytes())?;
            }
            writer.write_record(None::<&[u8]>)?;
            writer.flush()?;
        }
        rendered.ends.push(writer.get_ref().len());
    }
    Ok(rendered)
}

fn writer(out: &mut Vec<u8>) -> Writer<&mut Vec<u8>> {
    WriterBuilder::new().terminator(Terminator::CRLF).from_writer(out)
}

fn cell(json: &str) -> Cow<'_, str> {
    match json_string::text(json) {
        _ if json == "null" => "".into(),
        text if json.starts_with('"') && is_formula(&text) => format!("'{text}").into(),
        text => text,
    }
}

/// Whether a spreadsheet would run this text. A signed number can't do anything, and is left as it is.
fn is_formula(text: &str) -> bool {
    let is_number =
        |rest: &str| rest.trim_end_matches('%').bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','));
    let trimmed = text.trim_start();
    text.starts_with(['\t', '\r'])
        || trimmed.starts_with(['=', '@'])
        || trimmed.strip_prefix(['+', '-']).is_some_and(|rest| !is_number(rest))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn formulas_are_disarmed_and_numbers_are_left_alone() {
        for text in ["=1+1", " =1", "@SUM(A1)", "+A1", "-1+cmd|' /C calc'!A0", "\tx"] {
            assert_eq!(cell(&json!(text).to_string()), format!("'{text}"));
        }
        for text in ["-5", "+1,200.50", "-3.5%", "-", "a=b", "007"] {
            assert_eq!(cell(&json!(text).to_string()), text);
        }
    }

    #[test]
    fn a_waiting_item_whose_field_has_lost_its_column_is_rejected_alone() {
        let items =
            [r#"{"a":1,"gone":2}"#, r#"{"a":3,"gone":null}"#].map(|json| Item { json: json.into(), ..Item::default() });
        let mut out = Vec::new();
        let Rendered { ends, rejected } = rows(&["a".into()], Codes::Plain, &items, &mut out).unwrap();
        assert_eq!((&*out, &*ends, rejected.len(), rejected[0].0), (&b"3\r\n"[..], &[0, 3][..], 1, 0));
    }

    #[test]
    fn a_file_keeps_its_own_column_order_but_must_have_ours() {
        let ours = ["a".to_owned(), "b".to_owned()];
        assert_eq!(columns_to_append("\u{feff}b,note,a\r\n".as_bytes(), &ours).unwrap(), ["b", "note", "a"]);
        let error = columns_to_append("a;b\n".as_bytes(), &ours).unwrap_err().to_string();
        assert!(error.contains("no column `a`") && error.contains("`a;b`"), "{error}");
    }
}
