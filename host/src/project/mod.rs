//! A spider's source in a project: writing a new one, and building it into a component.

mod build;
mod cargo;
mod component;
mod language;
mod new;
#[cfg(test)]
mod rules_tests;
mod script;
mod sdk;
mod toolchain;

pub use build::{Built, build, is_outdated};
pub use component::componentize;
pub use language::Language;
pub use new::{DEFAULT_START_URL, NewSpider, new_spider};

/// Where a project keeps its spiders: their configs, sources and components.
const PLUGINS: &str = "plugins";
/// Where a project keeps what `build` can make again.
const SCRATCH: &str = ".silkpen";
