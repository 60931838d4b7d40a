//! WASI 0.2 with nothing granted, for components whose language runtime needs it: no file, environment variable,
//! argument or socket.

mod chance;
mod clocks;
mod printing;

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use self::printing::Printer;
use super::instance::Tenant;

/// How many streams, timers and the like an instance may hold at once.
const RESOURCES: usize = 10_000;

pub struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    printers: [Printer; 2],
}

impl Wasi {
    fn new(log_limit: usize) -> Self {
        let [stdout, stderr] = ["info", "errors"].map(|channel| Printer::new(channel, log_limit));
        let mut context = WasiCtx::builder();
        context.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut table = ResourceTable::new();
        table.set_max_capacity(RESOURCES);
        Self {
            context: context.stdout(stdout.clone()).stderr(stderr.clone()).build(),
            table,
            printers: [stdout, stderr],
        }
    }
}

impl WasiView for Tenant {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        // It is made at first use, so a Rust spider doesn't pay for it.
        let call = self.call();
        let wasi = call.wasi.get_or_insert_with(|| Box::new(Wasi::new(call.plugin.config.limits.log)));
        WasiCtxView { ctx: &mut wasi.context, table: &mut wasi.table }
    }
}

pub fn add_to_linker(linker: &mut Linker<Tenant>) -> Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    linker.allow_shadowing(true);
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, |tenant| tenant)?;
    wall_clock::add_to_linker::<_, HasSelf<_>>(linker, Tenant::call)?;
    random::add_to_linker::<_, HasSelf<_>>(linker, Tenant::call)?;
    insecure::add_to_linker::<_, HasSelf<_>>(linker, Tenant::call)?;
    insecure_seed::add_to_linker::<_, HasSelf<_>>(linker, Tenant::call)
}

pub fn provides(import: &str) -> bool {
    let Some((package, interface)) = import.strip_prefix("wasi:").and_then(|name| name.split_once('/')) else {
        return false;
    };
    ["cli", "clocks", "filesystem", "io", "random", "sockets"].contains(&package) && interface.contains("@0.2.")
}
