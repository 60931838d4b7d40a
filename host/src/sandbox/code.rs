//! A spider's compiled code, which it lets go of while it is idle. That is most of an idle spider's memory, and it
//! comes back from the compile cache in milliseconds.

use std::sync::Arc;

use parking_lot::Mutex;

use super::runtime::{Compiled, Sandbox};

pub struct Code {
    sandbox: Arc<Sandbox>,
    /// The component, compressed. Its file may have been replaced by the time that it is needed again.
    packed: Vec<u8>,
    compiled: Mutex<Option<Arc<Compiled>>>,
}

impl Code {
    /// Also returns a hash of the component.
    pub fn new(sandbox: &Arc<Sandbox>, wasm: &[u8]) -> std::io::Result<(u128, Arc<Self>)> {
        let (hash, compiled) = sandbox.compile(wasm);
        let mut packed = zstd::bulk::compress(wasm, 1)?;
        packed.shrink_to_fit();
        Ok((hash, Arc::new(Self { sandbox: sandbox.clone(), packed, compiled: Mutex::new(Some(compiled)) })))
    }

    /// This may block.
    pub fn get(&self) -> Result<Arc<Compiled>, String> {
        match &mut *self.compiled.lock() {
            Some(compiled) => Ok(compiled.clone()),
            resting => {
                let wasm = zstd::decode_all(self.packed.as_slice()).map_err(|error| error.to_string())?;
                Ok(resting.insert(self.sandbox.compile(&wasm).1).clone())
            }
        }
    }

    pub fn rest(&self) {
        self.compiled.try_lock().map(|mut compiled| compiled.take());
    }
}
