//! WASI's random bytes. They are the WIT's own, so they have its limit, and repeat in a fixture.

use wasmtime::Result;
use wasmtime_wasi::p2::bindings::random::random::Host as Secure;
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed};

use crate::sandbox::call::Call;
use crate::sandbox::wit::silkpen::spider::context::Host;

impl Secure for Call {
    fn get_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        self.random(length.try_into().unwrap_or(u32::MAX))
    }

    fn get_random_u64(&mut self) -> Result<u64> {
        Ok(u64::from_le_bytes(self.random(8)?[..].try_into()?))
    }
}

impl insecure::Host for Call {
    fn get_insecure_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        self.get_random_bytes(length)
    }

    fn get_insecure_random_u64(&mut self) -> Result<u64> {
        self.get_random_u64()
    }
}

impl insecure_seed::Host for Call {
    fn insecure_seed(&mut self) -> Result<(u64, u64)> {
        Ok((self.get_random_u64()?, self.get_random_u64()?))
    }
}
