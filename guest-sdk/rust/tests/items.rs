//! What `#[derive(Item)]` declares and writes.

use silkpen_sdk::json::{self, Value, json};
use silkpen_sdk::prelude::*;

#[derive(Item)]
struct Offer<'a> {
    #[item(key)]
    r#type: &'a str,
    #[item(rename = "价格")]
    price: Option<f64>,
    sizes: Vec<f32>,
    extra: Value,
}

fn offer() -> Offer<'static> {
    Offer { r#type: "a \"b\"\n", price: None, sizes: vec![0.1, 2.0], extra: json!({ "n": [1] }) }
}

#[test]
fn the_schema_lists_the_fields_in_order() {
    let fields = json!([
        { "name": "type", "type": "text", "required": true, "key": true },
        { "name": "价格", "type": "float", "required": false, "key": false },
        { "name": "sizes", "type": { "list": "float" }, "required": true, "key": false },
        { "name": "extra", "type": "json", "required": false, "key": false },
    ]);
    assert_eq!(json::to_value(Offer::schema()).unwrap(), json!({ "name": "Offer", "fields": fields }));
}

#[test]
fn an_item_is_written_as_json_in_its_columns_order() {
    let written = offer().record().unwrap().into_json().unwrap();
    assert_eq!(written, r#"{"type":"a \"b\"\n","价格":null,"sizes":[0.1,2.0],"extra":{"n":[1]}}"#);
}

#[test]
fn a_float_that_json_cannot_hold_is_an_error_that_names_the_field() {
    let problem = |offer: Offer| format!("{:#}", offer.record().err().unwrap());
    assert_eq!(
        problem(Offer { price: Some(f64::NAN), ..offer() }),
        "field `价格` of item Offer: NaN is not a finite number"
    );
    assert!(problem(Offer { sizes: vec![f32::INFINITY], ..offer() }).starts_with("field `sizes`"));
}

#[test]
#[should_panic = "item `Comment` holds itself"]
fn an_item_that_holds_itself_is_refused_by_name() {
    #[derive(Item)]
    struct Comment {
        replies: Vec<Comment>,
    }
    Comment::schema();
}
