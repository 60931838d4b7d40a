//! A spider's stdout and stderr, whose lines go to its log.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::sandbox::call::Call;
use crate::sandbox::imports::logged_too_much;

/// Holds what was written until the call comes by for it.
#[derive(Clone)]
pub struct Printer {
    channel: &'static str,
    limit: usize,
    pending: Arc<Mutex<Vec<u8>>>,
}

impl Printer {
    pub fn new(channel: &'static str, limit: usize) -> Self {
        Self { channel, limit, pending: Arc::default() }
    }

    fn push(&self, bytes: &[u8]) -> wasmtime::Result<()> {
        let mut pending = self.pending.lock();
        if pending.len() + bytes.len() > self.limit {
            return Err(logged_too_much(self.limit));
        }
        pending.extend_from_slice(bytes);
        Ok(())
    }

    fn take(&self, with_unended_line: bool) -> Vec<u8> {
        let mut pending = self.pending.lock();
        let whole_lines = memchr::memrchr(b'\n', &pending).map_or(0, |at| at + 1);
        let rest = if with_unended_line { Vec::new() } else { pending.split_off(whole_lines) };
        std::mem::replace(&mut pending, rest)
    }
}

impl Call {
    /// Logs the lines that were printed since the last time.
    pub fn log_printed(&mut self, is_over: bool) -> wasmtime::Result<()> {
        let Some(wasi) = &self.wasi else { return Ok(()) };
        for (channel, bytes) in wasi.printers.each_ref().map(|printer| (printer.channel, printer.take(is_over))) {
            for line in String::from_utf8_lossy(&bytes).lines().filter(|line| !line.is_empty()) {
                self.write_log(channel, line)?;
            }
        }
        Ok(())
    }
}

impl IsTerminal for Printer {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Printer {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Pollable for Printer {
    async fn ready(&mut self) {}
}

impl OutputStream for Printer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.push(&bytes).map_err(StreamError::Trap)
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

impl AsyncWrite for Printer {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(self.push(bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
