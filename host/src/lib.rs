//! The Silkpen host. `docs/architecture.md` describes how its parts fit together.

#[path = "../../guest-sdk/rust/src/clean/mod.rs"]
pub mod clean;
pub mod cli;
pub mod config;
pub mod control;
pub mod database;
pub mod document;
pub mod engine;
pub mod fetch;
pub mod memory;
pub mod observe;
pub mod output;
pub mod problem;
pub mod project;
pub mod redis_server;
pub mod sandbox;
pub mod schema;
pub mod source;
pub mod store;
pub mod task;

#[cfg(test)]
#[path = "../../tests/servers/mod.rs"]
pub mod servers;
