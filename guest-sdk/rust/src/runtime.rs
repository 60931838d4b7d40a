//! The component's exports: each finds the `#[spider]` type, builds it from the settings and calls it.

use std::panic::{self, PanicHookInfo};

use serde::de::DeserializeOwned;

use crate::bindings::context;
use crate::bindings::exports::silkpen::spider::handler::Guest;
use crate::{Attempt, Description, Failure, Result, bail, settings};

/// What `#[spider]` implements. The names keep clear of the spider's own methods.
pub trait Spider {
    fn __describe(&self, description: &mut Description) -> Result<()>;
    fn __start(&self, urls: &[String]) -> Result<()>;
    fn __handle(&self, callback: &str, state: &str, failure: Option<&Failure>) -> Result<()>;
    fn __prepares(&self) -> bool {
        false
    }
    fn __prepare(&self, _: &mut Attempt) -> Result<()> {
        Ok(())
    }
}

/// Builds a spider from its settings.
pub struct Loader(fn(&str) -> Result<Box<dyn Spider>>);

impl Loader {
    pub const fn of<S: Spider + DeserializeOwned + 'static>() -> Self {
        Self(|json| Ok(Box::new(settings::parse::<S>(json)?)))
    }
}

inventory::collect!(Loader);

pub struct Exports;

// A native linker refuses the exports' names, and a spider's unit tests are built natively.
#[cfg(target_arch = "wasm32")]
crate::bindings::export!(Exports with_types_in crate::bindings);

impl Guest for Exports {
    fn describe(_context: String) -> Result<String, String> {
        call(|spider| {
            let mut description = Description::new();
            description.prepares = spider.__prepares();
            spider.__describe(&mut description)?;
            description.mark_parts();
            Ok(serde_json::to_string(&description)?)
        })
    }

    fn start(urls: Vec<String>) -> Result<(), String> {
        call(|spider| spider.__start(&urls))
    }

    fn handle(callback: String, state: String) -> Result<(), String> {
        call(|spider| spider.__handle(&callback, &state, None))
    }

    fn handle_row(_row: String) -> Result<(), String> {
        Err("the spider has no handler for source rows".into())
    }

    fn handle_failure(callback: String, state: String, failure: String) -> Result<(), String> {
        call(|spider| spider.__handle(&callback, &state, Some(&serde_json::from_str(&failure)?)))
    }

    fn prepare(request: String) -> Result<String, String> {
        call(|spider| {
            let mut attempt = serde_json::from_str(&request)?;
            spider.__prepare(&mut attempt)?;
            Ok(serde_json::to_string(&attempt)?)
        })
    }
}

fn call<T>(work: impl FnOnce(&dyn Spider) -> Result<T>) -> Result<T, String> {
    panic::set_hook(Box::new(report_panic));
    load().and_then(|spider| work(&*spider)).map_err(|error| format!("{error:#}"))
}

fn load() -> Result<Box<dyn Spider>> {
    let mut loaders = inventory::iter::<Loader>();
    match (loaders.next(), loaders.next()) {
        (Some(loader), None) => loader.0(&context::settings()),
        (None, _) => bail!("the component has no #[spider] block"),
        (Some(_), Some(_)) => bail!("the component has more than one #[spider] block: give each its own crate"),
    }
}

fn report_panic(panic: &PanicHookInfo) {
    let message = panic.payload_as_str().unwrap_or("no message");
    let place = panic.location().map(|location| format!(" at {location}")).unwrap_or_default();
    let hint = if message.starts_with("time not implemented") { "; use silkpen_sdk::now() for the time" } else { "" };
    context::abort(&format!("panicked{place}: {message}{hint}"));
}
