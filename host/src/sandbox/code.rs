//! A spider's compiled code, which it lets go of while it is idle. That is most of an idle spider's memory, and it
//! soon comes back from the compile cache.

use std::sync::Arc;

use parking_lot::Mutex;

use super::runtime::{Compiled, Sandbox};

pub struct Code {
    pub sandbox: Arc<Sandbox>,
    spider: String,
    /// The component, compressed. Its file may have been replaced by the time that it is needed again.
    packed: Vec<u8>,
    compiled: Mutex<Option<Arc<Compiled>>>,
}

impl Code {
    /// Also returns a hash of the component.
    pub fn new(sandbox: &Arc<Sandbox>, spider: &str, wasm: &[u8]) -> std::io::Result<(u128, Arc<Self>)> {
        let (hash, compiled) = sandbox.compile(spider, wasm);
        let mut packed = zstd::bulk::compress(wasm, 1)?;
        packed.shrink_to_fit();
        Ok((
            hash,
            Arc::new(Self {
                sandbox: sandbox.clone(),
                spider: spider.to_owned(),
                packed,
                compiled: Mutex::new(Some(compiled)),
            }),
        ))
    }

    /// This may block.
    pub fn get(&self) -> Result<Arc<Compiled>, String> {
        match &mut *self.compiled.lock() {
            Some(compiled) => Ok(compiled.clone()),
            resting => {
                let wasm = zstd::decode_all(self.packed.as_slice()).map_err(|error| error.to_string())?;
                Ok(resting.insert(self.sandbox.compile(&self.spider, &wasm).1).clone())
            }
        }
    }

    pub fn rest(&self) {
        if self.sandbox.has_cache {
            self.compiled.try_lock().map(|mut compiled| compiled.take());
        }
    }
}
