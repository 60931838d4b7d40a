//! The component's exports: each finds the `#[spider]` type, builds it from the settings and calls it.

use std::cell::Cell;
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
    fn __takes_rows(&self) -> bool {
        false
    }
    fn __row(&self, _: String) -> Result<()> {
        bail!("the spider has no `row` method")
    }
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
    fn describe(context: String) -> Result<String, String> {
        call(|spider| {
            let mut description = Description::new(&context)?;
            description.rows = spider.__takes_rows();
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

    fn handle_row(row: String) -> Result<(), String> {
        call(|spider| spider.__row(row))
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

fn call<T>(work: impl FnOnce(&'static dyn Spider) -> Result<T>) -> Result<T, String> {
    // An instance that gets many rows reads its settings once.
    thread_local!(static LOADED: Cell<Option<&'static dyn Spider>> = const { Cell::new(None) });
    let spider = LOADED.get().map_or_else(|| load().map(|spider| &*Box::leak(spider)), Ok);
    spider.inspect(|spider| LOADED.set(Some(*spider))).and_then(work).map_err(|error| format!("{error:#}"))
}

fn load() -> Result<Box<dyn Spider>> {
    panic::set_hook(Box::new(report_panic));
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
