//! The Silkpen host. `docs/architecture.md` describes how its parts fit together.

#[path = "../../guest-sdk/rust/src/clean/mod.rs"]
mod clean;
pub mod cli;
mod config;
mod control;
mod database;
mod document;
mod engine;
mod fetch;
mod json_string;
mod machine;
mod memory;
mod observe;
mod output;
mod problem;
mod project;
mod redis_server;
mod sandbox;
mod schema;
mod source;
mod store;
mod task;
mod web;

#[cfg(test)]
#[path = "../../tests/support/manual.rs"]
mod manual;
#[cfg(test)]
mod seeded;
// Public, because only the end-to-end tests use all of it.
#[cfg(test)]
#[path = "../../tests/servers/mod.rs"]
pub mod servers;
