//! Standard output, a pipe or a device. These can't be read back, so a crash may repeat a batch.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;
use parking_lot::Mutex;

use super::layout::Layout;
use super::{Closed, Output, Written};
use crate::store::Item;

pub struct StreamOutput {
    device: Option<PathBuf>,
    layout: Layout,
    /// Open from the first write on, which is also the one that has the header.
    stream: Mutex<Option<Box<dyn Write + Send>>>,
}

impl StreamOutput {
    pub fn stdout(layout: Layout) -> Self {
        Self { device: None, layout, stream: Mutex::default() }
    }

    pub fn device(path: PathBuf, layout: Layout) -> Self {
        Self { device: Some(path), ..Self::stdout(layout) }
    }
}

impl Output for StreamOutput {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn write(&self, items: &[Item], _: Option<&str>) -> Result<Written> {
        let mut bytes = Vec::new();
        let mut stream = self.stream.lock();
        let stream = match &mut *stream {
            Some(stream) => stream,
            unopened => {
                self.layout.header(&mut bytes)?;
                unopened.insert(match &self.device {
                    Some(path) => Box::new(File::options().append(true).open(path)?),
                    None => Box::new(io::stdout()),
                })
            }
        };
        let rejected = self.layout.render(items, &mut bytes)?.rejected;
        match stream.write_all(&bytes).and_then(|()| stream.flush()) {
            Ok(()) => Ok(Written { items: items.len(), mark: None, rejected }),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Closed.into()),
            Err(error) => Err(error.into()),
        }
    }
}
