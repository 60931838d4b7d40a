use proptest::prelude::*;
use serde_json::json;

use super::*;

fn item(fields: Value) -> ItemType {
    serde_json::from_value(json!({ "name": "Book", "fields": fields })).unwrap()
}

fn one(kind: impl Into<Value>, json: &str) -> Result<String, String> {
    let line = item(json!([{ "name": "a", "type": kind.into() }])).conform(&format!("{{\"a\": {json}}}"))?.json;
    Ok(line["{\"a\":".len()..line.len() - 1].to_owned())
}

#[test]
fn each_type_is_written_in_one_form() {
    for (kind, given, written) in [
        ("text", r#""007 \u4e1d\/\n""#, r#""007 丝/\n""#),
        ("integer", "18446744073709551615", "18446744073709551615"),
        ("float", "2", "2.0"),
        ("decimal", r#""-19.90""#, r#""-19.90""#),
        ("decimal", r#""-0.00""#, r#""0.00""#),
        ("date", r#""2024-02-29""#, r#""2024-02-29""#),
        ("time", r#""09:30""#, r#""09:30:00""#),
        ("datetime", r#""2024-01-02T03:04:05.500000""#, r#""2024-01-02T03:04:05.5""#),
        ("timestamp", r#""2024-01-02T03:04:05+08:00""#, r#""2024-01-01T19:04:05Z""#),
        ("json", "{\"n\" :\n[123456789012345678901234, null]}", r#"{"n":[123456789012345678901234,null]}"#),
    ] {
        assert_eq!(one(kind, given).as_deref(), Ok(written));
    }
}

#[test]
fn a_value_that_would_lose_something_is_refused() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let cases: [(&str, &[&str]); 10] = [
        ("text", &["7", r#""\ud800""#]),
        ("integer", &["1.5", r#""007""#, "18446744073709551616"]),
        ("float", &["1e999", r#""1""#]),
        ("boolean", &["1"]),
        ("decimal", &["19.9", r#""1e3""#, r#""007""#, r#""1.""#, r#""""#, r#""NaN""#]),
        ("date", &[r#""2023-02-29""#, r#""2024-01-02T03:04""#, r#""20240102""#]),
        ("time", &[r#""24:00""#, r#""03:04+08:00""#]),
        ("datetime", &[r#""2024-01-02""#, r#""2024-01-02T03:04:05+08:00""#]),
        ("timestamp", &[r#""2024-01-02T03:04:05""#]),
        ("json", &[r#"[{"k":1,"k":2}]"#, "1e999", &deep]),
    ];
    for (kind, values) in cases {
        for value in values {
            let error = one(kind, value).unwrap_err();
            assert!(error.starts_with("field `a") && error.contains("item `Book`"), "{error}");
        }
    }
}

#[test]
fn an_error_names_the_path_of_the_field() {
    let offers =
        json!({ "list": { "optional": { "record": [{ "name": "price", "type": "decimal", "required": true }] } } });
    for (given, problem) in [
        (r#"[null,{"price":1}]"#, r#"field `a[1].price` of item `Book` must be decimal (such as "19.90"), not 1"#),
        ("[{}]", "item `Book` lacks its required field `a[0].price`"),
        (r#"[{"cost":"1"}]"#, "item `Book` doesn't declare a field `a[0].cost`"),
        (r#"[{"price":"1","price":"2"}]"#, "item `Book` has the field `a[0].price` twice"),
        ("[3]", "field `a[0]` of item `Book` must be record, not 3"),
        (r#"[],"\u0061":[]"#, "item `Book` has the field `a` twice"),
    ] {
        assert_eq!(one(offers.clone(), given).unwrap_err(), problem);
    }
    assert_eq!(
        one(json!({ "list": "text" }), "[null]").unwrap_err(),
        "field `a[0]` of item `Book` must be text, not null"
    );
    let keyed = item(json!([{ "name": "id", "type": "text", "key": true }]));
    assert_eq!(keyed.conform("{}").unwrap_err(), "item `Book` lacks `id`, which is required because it is the key");
}

#[test]
fn a_declaration_that_no_output_could_hold_is_refused() {
    let text = json!({ "name": "b", "type": "text" });
    for (field, problem) in [
        (json!({ "name": "a", "type": { "record": [text, text] } }), "the field `a.b` twice"),
        (json!({ "name": "a", "type": { "list": { "record": [] } } }), "no fields in `a`"),
        (json!({ "name": "a", "type": { "list": "text" }, "key": true }), "only single values"),
        (json!({ "name": "a", "type": { "optional": "text" } }), "a list's values"),
    ] {
        assert!(item(json!([field])).check().unwrap_err().contains(problem), "{problem}");
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(?s).{0,4}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 20, 3, |inner| {
        let objects = prop::collection::vec(("(?s).{0,2}", inner.clone()), 0..3).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..3).prop_map(Value::from), objects]
    })
}

proptest! {
    #![proptest_config(crate::seeded::seeded())]

    #[test]
    fn an_item_in_any_order_and_layout_gives_the_same_line(
        values in prop::collection::vec(any_json(), 4),
        order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
    ) {
        let names = ["a", "b\"", "价", ""];
        let declared = item(names.iter().map(|name| json!({ "name": name, "type": "json" })).collect());
        let object = |order: &[usize]| order.iter().map(|at| (names[*at], values[*at].clone())).collect::<Value>();
        let filled = values.iter().map(|value| ![json!(null), json!(""), json!([])].contains(value)).collect();
        let expected = Conformed { json: object(&[0, 1, 2, 3]).to_string(), filled };
        prop_assert_eq!(declared.conform(&format!("{:#}", object(&order))), Ok(expected));
    }

    #[test]
    fn what_is_accepted_once_is_accepted_again_unchanged(
        kind in prop::sample::select(&["decimal", "date", "time", "datetime", "timestamp"][..]),
        text in r"-?[0-9]{1,3}(\.[0-9]{0,3})?|(20[0-9]{2}-[01][0-9]-[0-3][0-9]T?)?([0-2][0-9](:[0-6][0-9]){1,2}(\.[0-9]{1,4})?)?(Z|\+08:00|丝)?",
    ) {
        if let Ok(written) = one(kind, &json!(text).to_string()) {
            prop_assert_eq!(one(kind, &written), Ok(written));
        }
    }
}
