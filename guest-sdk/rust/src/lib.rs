//! Write Silkpen spiders in Rust. Start with `use silkpen_sdk::prelude::*;`.
//!
//! Silkpen's `docs/rust-sdk.md` is the guide.

#[cfg(any(target_arch = "wasm32", test))]
mod arena;
mod callback;
pub mod clean;
mod context;
mod description;
mod field;
mod from_match;
mod hooks;
mod item;
mod node;
mod page;
mod redis;
mod request;
mod row;
mod runtime;
mod settings;
pub mod state;
mod text;

mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "spider" });

    pub use self::silkpen::spider::{context, crawl, page, query, redis, state};
}

pub use anyhow::{Context, Error, Result, anyhow, bail, ensure};
pub use jiff::civil::{Date, DateTime, Time};
pub use jiff::{self, Timestamp};
pub use rust_decimal::Decimal;
pub use serde_json as json;
pub use silkpen_macros::{Item, spider};

pub use crate::callback::{Call, Callback, IntoCall, Step};
pub use crate::context::{log, now, random_bytes, run_id, run_start, session};
pub use crate::description::{Column, Description, Schema};
pub use crate::field::{Field, FieldType};
pub use crate::from_match::FromMatch;
pub use crate::hooks::{Attempt, Failure};
pub use crate::item::{Item, Record, emit};
pub use crate::node::{Node, Search};
pub use crate::page::{Page, SitemapEntry};
pub use crate::redis::{Argument, FromReply, Json, Redis, Reply, Value as RedisValue, redis};
pub use crate::request::{Request, follow, step};
pub use crate::row::{FromRow, RawRow};
pub use crate::text::{Trimmed, Url};

/// What nearly every spider uses.
pub mod prelude {
    pub use anyhow::Context as _;
    pub use serde::{Deserialize, Serialize};

    pub use crate::{Attempt, Error, Failure, Item, Node, Page, Request, Result};
    pub use crate::{Date, DateTime, Decimal, Time, Timestamp, Trimmed, Url, clean};
    pub use crate::{Json, Redis, redis, state};
    pub use crate::{anyhow, bail, emit, ensure, error, follow, info, log, spider, step};
    pub use crate::{now, random_bytes, run_id, run_start, session};
}

/// For the code that the macros generate.
#[doc(hidden)]
pub mod __private {
    pub use inventory;

    pub use crate::callback::{callback, state};
    pub use crate::description::{DerivedItem, list};
    pub use crate::page::page;
    pub use crate::runtime::{Exports, Loader, Spider};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust-sdk.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/sources.md")]
struct Sources;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/state.md")]
struct State;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/from-scrapy.md")]
struct FromScrapy;
