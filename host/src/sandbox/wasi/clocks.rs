//! WASI's clocks. Nothing can interrupt a guest that sleeps, so no timer runs past the call's deadline.

use std::time::{Duration, Instant};

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::{self, Datetime};

use crate::sandbox::call::Call;
use crate::sandbox::instance::Tenant;

impl monotonic_clock::Host for Tenant {
    fn now(&mut self) -> Result<u64> {
        monotonic_clock::Host::now(&mut self.clocks())
    }

    fn resolution(&mut self) -> Result<u64> {
        monotonic_clock::Host::resolution(&mut self.clocks())
    }

    fn subscribe_instant(&mut self, when: u64) -> Result<Resource<DynPollable>> {
        let now = self.now()?;
        self.subscribe_duration(when.saturating_sub(now))
    }

    fn subscribe_duration(&mut self, nanoseconds: u64) -> Result<Resource<DynPollable>> {
        let left = self.call().deadline.saturating_duration_since(Instant::now());
        self.clocks().subscribe_duration(Duration::from_nanos(nanoseconds).min(left).as_nanos() as u64)
    }
}

impl wall_clock::Host for Call {
    fn now(&mut self) -> Result<Datetime> {
        let now = self.time()?;
        Ok(Datetime { seconds: now.as_second().try_into()?, nanoseconds: now.subsec_nanosecond().try_into()? })
    }

    fn resolution(&mut self) -> Result<Datetime> {
        Ok(Datetime { seconds: 0, nanoseconds: 1 })
    }
}
