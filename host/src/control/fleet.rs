//! The project's spiders as a running host knows them, and the way to each one's store.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use anyhow::{Result, bail};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::overview::Watched;
use super::{Access, Control};
use crate::config::SpiderConfig;
use crate::engine::Spider;
use crate::observe::Recent;
use crate::store::{Home, Hosting};

pub struct Fleet {
    pub home: Home,
    members: Mutex<BTreeMap<String, Arc<Member>>>,
}

pub struct Member {
    pub name: String,
    /// It outlasts a reload.
    pub recent: Recent,
    home: Home,
    pub(super) here: Mutex<Here>,
    pub(super) watched: tokio::sync::Mutex<Watched>,
}

/// How a spider stands on this host.
#[derive(Clone, Default)]
pub(super) struct Here {
    /// The last that was read without errors.
    wished: Option<Arc<SpiderConfig>>,
    pub spider: Weak<Spider>,
    pub is_loading: bool,
    /// The last error that its loading or its run ended with.
    pub complaint: Option<String>,
    shared: Option<Arc<Control>>,
}

impl Here {
    /// The one in force.
    pub fn config(&self) -> Option<Arc<SpiderConfig>> {
        self.spider.upgrade().map(|spider| spider.config.clone()).or_else(|| self.wished.clone())
    }
}

impl Fleet {
    pub fn new(home: Home) -> Arc<Self> {
        Arc::new(Self { home, members: Mutex::default() })
    }

    /// Adds the spider if it is new.
    pub fn member(&self, name: &str) -> Arc<Member> {
        let new = || Member {
            name: name.to_owned(),
            recent: Recent::default(),
            home: self.home.clone(),
            here: Mutex::default(),
            watched: Watched::new(Timestamp::now()).into(),
        };
        self.members.lock().entry(name.to_owned()).or_insert_with(|| new().into()).clone()
    }

    pub fn find(&self, name: &str) -> Option<Arc<Member>> {
        self.members.lock().get(name).cloned()
    }

    pub fn remove(&self, name: &str) {
        self.members.lock().remove(name);
    }

    pub fn members(&self) -> Vec<Arc<Member>> {
        self.members.lock().values().cloned().collect()
    }
}

impl Member {
    /// Without `is_loading`, this host only watches the spider.
    pub fn configure(&self, config: &Arc<SpiderConfig>, is_loading: bool) {
        let mut here = self.here.lock();
        (here.wished, here.is_loading) = (Some(config.clone()), is_loading);
        // A spider that is only being tried again isn't well yet.
        here.complaint.take_if(|_| !is_loading);
    }

    pub fn started(&self, spider: &Arc<Spider>) {
        let mut here = self.here.lock();
        (here.spider, here.is_loading, here.complaint) = (Arc::downgrade(spider), false, None);
    }

    /// The text has had its secrets hidden.
    pub fn complain(&self, text: String) {
        let mut here = self.here.lock();
        (here.complaint, here.is_loading) = (Some(text), false);
    }

    pub fn hide(&self, text: &str) -> String {
        let secrets = self.here.lock().config().map(|config| config.secrets.clone());
        secrets.unwrap_or_default().hide(text).into_owned()
    }

    pub async fn control(&self, access: Access) -> Result<Arc<Control>> {
        let here = self.here.lock().clone();
        let spider = here.spider.upgrade();
        let Some(config) = here.config() else { bail!("its config has errors") };
        match (&config.store, spider, here.shared) {
            // The spider's own connection would wait out an outage, and the operator wants to hear of it.
            (Some(_), _, Some(shared)) if Arc::ptr_eq(&shared.config, &config) => Ok(shared),
            (Some(_), ..) => {
                let shared = Arc::new(Control::open(config, &self.home, access)?);
                Ok(self.here.lock().shared.insert(shared).clone())
            }
            (None, Some(spider), _) => {
                Ok(Arc::new(Control { config, store: spider.store.clone(), hosting: Hosting::Runs }))
            }
            (None, None, _) if here.is_loading => bail!("it is still loading"),
            (None, None, _) => {
                let home = self.home.clone();
                Ok(Arc::new(tokio::task::spawn_blocking(move || Control::open(config, &home, access)).await??))
            }
        }
    }
}
