//! Pushes messages to a spider's store, a batch at a time.

use std::io::Read;
use std::mem::take;

use anyhow::Result;
use serde::Serialize;

use super::Control;
use super::list::{List, Rows};
use crate::engine::read_message;
use crate::store::{Entry, Failure};

const BATCH: usize = 1000;

/// What has reached the store.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Pushed {
    pub pushed: u64,
    pub set_aside: u64,
}

pub struct Pusher<'a> {
    control: &'a Control,
    good: Vec<Entry>,
    bad: Vec<(Entry, Failure)>,
    /// How a list is read.
    pub rows: Rows,
    pub total: Pushed,
}

impl<'a> Pusher<'a> {
    pub fn new(control: &'a Control) -> Self {
        Self { control, good: Vec::new(), bad: Vec::new(), rows: Rows::Plain, total: Pushed::default() }
    }

    /// Adds a message to the next `flush`, and tells why if it is to be set aside.
    pub fn add(&mut self, message: &[u8]) -> Option<&Failure> {
        let (entry, refusal) = read_message(&self.control.config, message);
        let Some(refusal) = refusal else {
            self.good.push(entry);
            return None;
        };
        self.bad.push((entry, refusal));
        self.bad.last().map(|(_, refusal)| refusal)
    }

    /// Pushes a list as it comes. `on_refusal` hears of each bad line, by its number.
    pub async fn list(&mut self, input: impl Read, on_refusal: impl Fn(u64, &Failure)) -> Result<()> {
        let mut list = List::new(input, self.rows);
        loop {
            let number = list.number + 1;
            let Some(messages) = list.next_line()? else { return self.flush().await };
            for message in messages {
                self.add(&message).inspect(|refusal| on_refusal(number, refusal));
            }
            // That also bounds a batch's bytes, by the list's buffer and one line.
            if list.is_drained() || self.good.len() + self.bad.len() >= BATCH {
                self.flush().await?;
            }
        }
    }

    pub async fn flush(&mut self) -> Result<()> {
        let (store, good, bad) = (&self.control.store, self.good.len() as u64, self.bad.len() as u64);
        if good > 0 {
            store.push(take(&mut self.good)).await?;
            self.total.pushed += good;
        }
        if bad > 0 {
            store.set_aside(take(&mut self.bad)).await?;
            self.total.set_aside += bad;
        }
        Ok(())
    }
}
