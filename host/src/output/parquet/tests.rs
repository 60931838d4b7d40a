use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::*;
use crate::store::Label;

fn output(folder: &Path, fields: Value) -> ParquetOutput {
    let item = serde_json::from_value(json!({ "name": "Row", "fields": fields })).unwrap();
    ParquetOutput { folder: folder.into(), table: Table::new(&item).unwrap() }
}

fn items(rows: impl IntoIterator<Item = Value>) -> Vec<Item> {
    let item = |(id, row): (usize, Value)| Item {
        json: row.to_string(),
        label: Label { id: format!("{id:032x}"), ..Label::default() },
        ..Item::default()
    };
    rows.into_iter().enumerate().map(item).collect()
}

/// The rows as pyarrow reads them.
fn read(folder: &Path) -> Vec<Value> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/read-parquet");
    let done = Command::new(script).arg(folder).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    serde_json::from_slice(&done.stdout).unwrap()
}

#[test]
fn every_type_comes_back_from_pyarrow_also_after_its_part_has_grown() {
    let folder = tempfile::tempdir().unwrap();
    let offer = json!([{ "name": "seller", "type": "text" }, { "name": "sizes", "type": { "list": "integer" } }]);
    let kinds = ["text", "integer", "float", "decimal", "boolean", "date", "time", "datetime", "timestamp", "json"];
    let mut fields: Vec<_> = kinds.iter().map(|kind| json!({ "name": kind, "type": kind })).collect();
    fields.push(json!({ "name": "cents", "type": "decimal", "meta": { "scale": 2 } }));
    fields.push(json!({ "name": "offers", "type": { "list": { "optional": { "record": offer } } } }));
    let output = output(folder.path(), fields.into());
    let offers = json!([{ "seller": "甲", "sizes": [1, 2] }, null, { "seller": null, "sizes": [] }]);
    let full = json!({
        "text": "丁丁 \"😀\"", "integer": i64::MIN, "float": 0.1, "decimal": "-0.123456789012345678", "boolean": true,
        "date": "1969-12-30", "time": "15:04:05.25", "datetime": "2024-01-02T15:04:05",
        "timestamp": "2024-01-02T07:04:05Z", "json": { "a": [1] }, "cents": "19.9", "offers": offers,
    });
    let items = items([full.clone(), json!({ "offers": [] }), full]);
    let mark = output.write(&items[..2], None).unwrap().mark;
    assert_eq!(output.write(&items[2..], mark.as_deref()).unwrap().mark, mark);

    let rows = read(folder.path());
    let expected = json!({
        "text": "丁丁 \"😀\"", "integer": i64::MIN, "float": 0.1, "decimal": "Decimal -0.123456789012345678",
        "boolean": true, "date": "date 1969-12-30", "time": "time 15:04:05.250000",
        "datetime": "datetime 2024-01-02 15:04:05", "timestamp": "datetime 2024-01-02 07:04:05+00:00",
        "json": "{\"a\":[1]}", "cents": "Decimal 19.90", "offers": offers,
    });
    assert_eq!((rows.len(), &rows[0], &rows[2]), (3, &expected, &expected));
    assert_eq!((&rows[1]["offers"], &rows[1]["text"]), (&json!([]), &Value::Null));
}

#[test]
fn a_value_that_would_not_be_exact_is_rejected_and_the_rest_arrive() {
    let folder = tempfile::tempdir().unwrap();
    let fields =
        json!([{ "name": "n", "type": "integer" }, { "name": "d", "type": "decimal", "meta": { "scale": 1 } }]);
    let rows =
        [json!({ "n": 1, "d": "0.25" }), json!({ "n": 2, "d": "0.50" }), json!({ "n": u64::MAX }), json!({ "x": 1 })];
    let written = output(folder.path(), fields).write(&items(rows), None).unwrap();
    assert_eq!(written.rejected.iter().map(|(index, _)| *index).collect::<Vec<_>>(), [0, 2, 3]);
    assert!(written.rejected[0].1.contains("field `d`: 0.25 doesn't fit"), "{written:?}");
    assert_eq!(read(folder.path()), [json!({ "n": 2, "d": "Decimal 0.5" })]);
}

#[test]
fn a_batch_that_comes_again_is_not_repeated_in_a_new_part_or_a_growing_one() {
    const STEP: usize = FULL_ROWS as usize / 2;
    let folder = tempfile::tempdir().unwrap();
    let output = output(folder.path(), json!([{ "name": "n", "type": "integer" }]));
    let all = items((0..STEP * 3).map(|n| json!({ "n": n })));
    let (mut rest, mut mark) = (&all[..], None);
    while !rest.is_empty() {
        output.write(&rest[..STEP], mark.as_deref()).unwrap();
        let again = output.write(rest, mark.as_deref()).unwrap();
        (rest, mark) = (&rest[again.items..], again.mark);
    }
    assert!(read(folder.path()).iter().map(|row| row["n"].as_u64().unwrap() as usize).eq(0..all.len()));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}
