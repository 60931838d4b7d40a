//! The demo site's paged JSON API, which takes only requests that were signed a moment ago.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::json;

use super::server::{Reply, Request};
use super::shop::FABRICS;

const SECRET: &[u8] = b"sericin";
const PER_PAGE: usize = 5;

pub fn route(request: &Request) -> Option<Reply> {
    let page: usize = request.target.strip_prefix("/api/prices?page=")?.parse().ok()?;
    let reply = |status, body: serde_json::Value| Some(Reply::new(status, "application/json", body.to_string()));
    let time = request.header("x-time");
    let (key, signed) = (hmac::Key::new(hmac::HMAC_SHA256, SECRET), format!("{time}\n{}", request.target));
    let signature = BASE64_STANDARD.decode(request.header("x-signature")).unwrap_or_default();
    let is_fresh = time.parse().is_ok_and(|time: i64| Timestamp::now().as_second().abs_diff(time) <= 10);
    if !is_fresh || hmac::verify(&key, signed.as_bytes(), &signature).is_err() {
        return reply(401, json!({ "error": "bad or stale signature" }));
    }
    let listed = FABRICS.chunks(PER_PAGE).nth(page.checked_sub(1)?)?;
    let prices: Vec<_> = listed.iter().map(|(name, _, price)| json!({ "name": name, "price": price })).collect();
    reply(200, json!({ "page": page, "pages": FABRICS.len().div_ceil(PER_PAGE), "prices": prices }))
}
