//! Reads a paged JSON API that wants each request signed with the time at which it is sent.

use std::time::UNIX_EPOCH;

use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use silkpen_sdk::prelude::*;

#[derive(Deserialize)]
struct Prices {
    secret: String,
}

#[derive(Deserialize)]
struct Listing {
    page: u32,
    pages: u32,
    prices: Vec<Price>,
}

#[derive(Deserialize, Item)]
struct Price {
    #[item(key)]
    name: String,
    price: String,
}

#[spider]
impl Prices {
    /// Runs just before each attempt, so a request that has waited in the queue is never stale.
    fn prepare(&self, attempt: &mut Attempt) -> Result<()> {
        let time = now().duration_since(UNIX_EPOCH)?.as_secs();
        let mac = Hmac::<Sha256>::new_from_slice(self.secret.as_bytes())?
            .chain_update(format!("{time}\n{}", attempt.target()));
        attempt.set_header("X-Time", time);
        attempt.set_header("X-Signature", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
        Ok(())
    }

    fn parse(&self, page: &Page) -> Result<()> {
        let listing: Listing = page.json()?;
        if listing.page < listing.pages {
            page.follow(format!("?page={}", listing.page + 1), Self::parse)?;
        }
        listing.prices.into_iter().try_for_each(emit)
    }
}
