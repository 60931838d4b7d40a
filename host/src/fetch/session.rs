//! A spider's sessions: each has its cookies, its proxy, and a gate that is shut while it logs in.
//!
//! They live in memory. What changes goes to the store as notes with the next commit, and comes back as notes after
//! a restart.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::header::{COOKIE, HeaderMap, HeaderValue, SET_COOKIE};
use tokio::sync::watch;
use url::Url;

use super::cookies::{Change, Jars};
use super::registry::Registry;
use crate::store::Note;

const COOKIE_KEY: &str = "cookie ";
const PROXY_KEY: &str = "proxy";
const LOGIN_KEY: &str = "login";

/// After this many logins in a row that let no page through, more would only get the account locked.
const FRUITLESS_LOGINS: u32 = 3;

pub struct Sessions {
    all: Registry<Session>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    jars: Mutex<Jars>,
    unsaved: Mutex<HashMap<(String, String), Note>>,
    /// The first epoch of the current run.
    floor: AtomicU64,
    resets: AtomicU64,
}

pub struct Session {
    name: String,
    /// Even while the gate is open, and odd while a login runs. It only grows, so hosts agree on it by taking the
    /// highest. Its upper half is a run's id, so that a login which an earlier run left unfinished shuts nothing.
    epoch: watch::Sender<u64>,
    fruitless: AtomicU32,
    proxy: Mutex<Option<String>>,
    shared: Arc<Shared>,
}

/// What follows from a page that found its session expired.
#[derive(Debug, PartialEq, Eq)]
pub enum Expiry {
    /// This page starts the login, of which the note tells the store.
    LogIn(Note),
    /// A login has begun since the page was asked for.
    Overtaken,
    Hopeless,
}

impl Default for Sessions {
    fn default() -> Self {
        Self {
            all: Registry::new(1024, |session| *session.epoch.borrow() == 0 && session.proxy().is_none()),
            shared: Arc::default(),
        }
    }
}

impl Sessions {
    /// The default session's name is empty.
    pub fn get(&self, name: &str) -> Arc<Session> {
        self.all.get(name, || Session {
            name: name.to_owned(),
            epoch: watch::Sender::new(0),
            fruitless: AtomicU32::new(0),
            proxy: Mutex::default(),
            shared: self.shared.clone(),
        })
    }

    pub fn begin_run(&self, id: u64) {
        self.shared.floor.store(id << 32, Ordering::Relaxed);
        self.all.entries().iter().for_each(|session| session.got_through());
    }

    /// Opens the gates of logins whose requests were cut from the queue.
    pub fn abandon_logins(&self) {
        for session in self.all.entries().iter().filter(|session| session.open_epoch().is_none()) {
            self.shared.note(session.end_login(session.epoch()));
        }
    }

    pub fn take_unsaved(&self) -> Vec<Note> {
        std::mem::take(&mut *self.shared.unsaved.lock()).into_values().collect()
    }

    /// Takes in the store's notes. If its count of `resets` has moved, the cookies and proxies are forgotten first.
    pub fn restore(&self, resets: u64, notes: Vec<Note>) {
        if self.shared.resets.swap(resets, Ordering::Relaxed) != resets {
            *self.shared.jars.lock() = Jars::default();
            self.take_unsaved();
            self.all.entries().iter().for_each(|session| *session.proxy.lock() = None);
        }
        for Note { session, key, order, value } in notes {
            if let Some(key) = key.strip_prefix(COOKIE_KEY) {
                let cookie = value.and_then(|json| serde_json::from_str(&json).ok());
                self.shared.change_jars(|jars, changes| {
                    jars.restore(Change { session, key: key.to_owned(), cookie }, changes)
                });
            } else if key == PROXY_KEY {
                *self.get(&session).proxy.lock() = value;
            } else if key == LOGIN_KEY {
                self.get(&session).advance(order);
            }
        }
    }
}

impl Shared {
    fn note(&self, note: Note) {
        self.unsaved.lock().insert((note.session.clone(), note.key.clone()), note);
    }

    /// Of two hosts' values for a key, the later one stands.
    fn note_now(&self, session: String, key: String, value: Option<String>) {
        self.note(Note { session, key, order: Timestamp::now().as_microsecond() as u64, value });
    }

    fn change_jars(&self, change: impl FnOnce(&mut Jars, &mut Vec<Change>)) {
        let (mut jars, mut changes) = (self.jars.lock(), Vec::new());
        change(&mut jars, &mut changes);
        for Change { session, key, cookie } in changes {
            self.note_now(
                session,
                format!("{COOKIE_KEY}{key}"),
                cookie.and_then(|cookie| serde_json::to_string(&cookie).ok()),
            );
        }
    }
}

impl Session {
    /// Adds the jar's cookies to a request's headers. They replace hand-set cookies of the same name.
    pub fn send_cookies(&self, url: &Url, headers: &mut HeaderMap) {
        let ours = self.shared.jars.lock().pairs(&self.name, url);
        if ours.is_empty() {
            return;
        }
        let name = |pair: &[u8]| pair.split(|byte| *byte == b'=').next().map(<[u8]>::to_vec);
        let hand_set = headers.get_all(COOKIE).iter().flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
        let hand_set = hand_set
            .map(<[u8]>::trim_ascii)
            .filter(|pair| !pair.is_empty() && ours.iter().all(|our| name(our) != name(pair)));
        let pairs: Vec<_> = hand_set.chain(ours.iter().map(Vec::as_slice)).collect();
        if let Ok(header) = HeaderValue::from_bytes(&pairs.join(&b"; "[..])) {
            headers.insert(COOKIE, header);
        }
    }

    pub fn receive_cookies(&self, url: &Url, headers: &HeaderMap) {
        for header in headers.get_all(SET_COOKIE) {
            self.shared.change_jars(|jars, changes| jars.receive(&self.name, url, header.as_bytes(), changes));
        }
    }

    /// Whether a site would notice if this session changed its address.
    pub fn is_sticky(&self) -> bool {
        !self.name.is_empty() || *self.epoch.borrow() > 0
    }

    pub fn proxy(&self) -> Option<String> {
        self.proxy.lock().clone()
    }

    /// `label` is stored, so it must have no password.
    pub fn set_proxy(&self, label: &str) {
        if self.proxy.lock().replace(label.to_owned()).as_deref() != Some(label) {
            self.shared.note_now(self.name.clone(), PROXY_KEY.to_owned(), Some(label.to_owned()));
        }
    }

    pub fn epoch(&self) -> u64 {
        self.shared.floor.load(Ordering::Relaxed).max(*self.epoch.borrow())
    }

    /// The epoch, unless a login runs.
    pub fn open_epoch(&self) -> Option<u64> {
        Some(self.epoch()).filter(|epoch| epoch % 2 == 0)
    }

    pub async fn opened(&self) {
        let mut changes = self.epoch.subscribe();
        while self.open_epoch().is_none() && changes.changed().await.is_ok() {}
    }

    /// Judges a page that was asked for in `epoch`, and found the session expired.
    pub fn expire(&self, epoch: u64) -> Expiry {
        if epoch < self.epoch() {
            Expiry::Overtaken
        } else if self.fruitless.load(Ordering::Relaxed) >= FRUITLESS_LOGINS {
            Expiry::Hopeless
        } else if self.advance(epoch + 1) {
            self.fruitless.fetch_add(1, Ordering::Relaxed);
            Expiry::LogIn(self.login_note(epoch + 1))
        } else {
            Expiry::Overtaken
        }
    }

    /// Opens the gate after the login of the odd `epoch`.
    pub fn end_login(&self, epoch: u64) -> Note {
        self.advance(epoch + 1);
        self.login_note(epoch + 1)
    }

    /// Notes that a page was of use in this session.
    pub fn got_through(&self) {
        self.fruitless.store(0, Ordering::Relaxed);
    }

    fn advance(&self, to: u64) -> bool {
        self.epoch.send_if_modified(|epoch| std::mem::replace(epoch, to.max(*epoch)) < to)
    }

    fn login_note(&self, epoch: u64) -> Note {
        Note { session: self.name.clone(), key: LOGIN_KEY.to_owned(), order: epoch, value: Some(String::new()) }
    }
}
