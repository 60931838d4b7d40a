//! A site that misbehaves, can be shut down, and knows which items it is owed.
//!
//! Each answer for `/` opens a new edition: a tree of pages with titles of their own. A host asks for a page of an
//! edition only after it has saved that `/`, so from then on every title of the edition must reach every output.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{JoinHandle, sleep, spawn};
use std::time::Duration;

use parking_lot::Mutex;

use crate::support::free_port;

const PAGES: u64 = 60;
/// A stall outlasts this.
pub const TIMEOUT: Duration = Duration::from_secs(2);
/// The titles on which the `hostile` spider breaks its limits. Their pages owe no item.
const MISDEEDS: [&str; 7] = ["loop", "allocate", "recurse", "panic", "items", "requests", "logs"];

#[derive(Clone, Copy)]
enum Fault {
    Status(u16),
    Reset,
    Stall,
    CutBody,
}

const FAULTS: [Fault; 7] = [
    Fault::Status(500),
    Fault::Status(502),
    Fault::Status(503),
    Fault::Status(429),
    Fault::Reset,
    Fault::Stall,
    Fault::CutBody,
];

#[derive(Default)]
pub struct Ledger {
    seed: u64,
    has_misdeeds: bool,
    /// Rises with each shutdown, which ends the connections of the life before.
    life: u64,
    opened: u64,
    /// The editions that a host has gone into.
    pub crawled: BTreeSet<u64>,
    /// The editions and pages that have had their one fault.
    pub faulted: HashSet<(u64, u64)>,
    pub pages: usize,
}

pub struct Site {
    pub port: u16,
    pub ledger: Arc<Mutex<Ledger>>,
    listener: Option<JoinHandle<()>>,
}

impl Site {
    pub fn start(seed: u64, has_misdeeds: bool) -> Self {
        let ledger = Arc::new(Mutex::new(Ledger { seed, has_misdeeds, ..Ledger::default() }));
        let mut site = Self { port: free_port(), ledger, listener: None };
        site.resume();
        site
    }

    pub fn resume(&mut self) {
        let (listener, ledger) = (TcpListener::bind(("127.0.0.1", self.port)).unwrap(), self.ledger.clone());
        let life = ledger.lock().life;
        self.listener = Some(spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| ledger.lock().life == life) {
                let ledger = ledger.clone();
                spawn(move || converse(&stream, &ledger, life));
            }
        }));
    }

    pub fn stop(&mut self) {
        self.ledger.lock().life += 1;
        // This wakes the listener, unless a host has done so first.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
        self.listener.take().unwrap().join().unwrap();
    }

    pub fn owed(&self) -> HashSet<String> {
        self.ledger.lock().crawled.iter().flat_map(|edition| (0..PAGES).map(|page| title(*edition, page))).collect()
    }
}

fn converse(mut stream: &TcpStream, ledger: &Mutex<Ledger>, life: u64) -> io::Result<()> {
    loop {
        // Only peeked at, since closing a socket with unread bytes is what sends a reset.
        let mut head = [0; 256];
        let length = stream.peek(&mut head)?;
        let head = String::from_utf8_lossy(&head[..length]);
        let Some(target) = head.split(' ').nth(1).filter(|_| ledger.lock().life == life) else { return Ok(()) };
        let (response, fault) = ledger.lock().answer(target);
        if !matches!(fault, Some(Fault::Reset)) {
            BufReader::new(stream).lines().map_while(Result::ok).find(String::is_empty);
        }
        match fault {
            None => stream.write_all(response.as_bytes())?,
            Some(Fault::Status(status)) => stream.write_all(respond(status, "", &html("sorry", [])).as_bytes())?,
            Some(Fault::CutBody) => return stream.write_all(&response.as_bytes()[..response.len() / 2]),
            Some(Fault::Reset) => return Ok(()),
            Some(Fault::Stall) => {
                sleep(TIMEOUT * 2);
                return Ok(());
            }
        }
    }
}

impl Ledger {
    fn answer(&mut self, target: &str) -> (String, Option<Fault>) {
        let mut parts = target[1..].split('/');
        let (edition, page) = match (parts.next().unwrap(), parts.next()) {
            ("", _) => {
                self.opened += 1;
                (self.opened, 0)
            }
            (edition, Some(page)) => (edition.parse().unwrap(), page.parse().unwrap()),
            (misdeed, None) if MISDEEDS.contains(&misdeed) => return (respond(200, "", &html(misdeed, [])), None),
            _ => return (respond(404, "", ""), None),
        };
        if page > 0 {
            self.crawled.insert(edition);
        }
        let mut luck = fastrand::Rng::with_seed(self.seed ^ (edition * PAGES + page));
        if luck.u8(..10) == 0 && page > 0 && parts.next().is_none() {
            return (respond(302, &format!("Location: {target}/moved\r\n"), ""), None);
        }
        let fault = luck.choice(FAULTS).filter(|_| luck.u8(..25) == 0 && self.faulted.insert((edition, page)));
        self.pages += usize::from(fault.is_none());

        let near = [page * 2 + 1, page * 2 + 2, page / 2].into_iter().filter(|next| (1..PAGES).contains(next));
        let misdeeds = MISDEEDS.into_iter().filter(|_| self.has_misdeeds && page == 0).map(String::from);
        let links = near.map(|next| format!("{edition}/{next}")).chain(misdeeds);
        (respond(200, "", &html(&title(edition, page), links)), fault)
    }
}

fn title(edition: u64, page: u64) -> String {
    format!("第{edition}版{page}页")
}

/// The title in an item, however its output spells the item.
pub fn title_in(item: &str) -> &str {
    item.find('第').zip(item.find('页')).map_or(item, |(start, end)| &item[start..end + '页'.len_utf8()])
}

fn html(title: &str, paths: impl IntoIterator<Item = String>) -> String {
    let links: String = paths.into_iter().map(|path| format!("<a href=\"/{path}\">link</a>")).collect();
    format!("<!doctype html><meta charset=utf-8><title>{title}</title><p>{}</p>{links}", "silk ".repeat(400))
}

fn respond(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\nContent-Type: text/html\r\nContent-Length: {}\r\n{headers}\r\n{body}", body.len())
}
