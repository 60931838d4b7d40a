//! How a spider's requests leave the machine. One with proxies has no direct client, so it can't go out without them.

use std::sync::Arc;

use anyhow::Result;
use reqwest::{RequestBuilder, Response};

use super::address::AddressRule;
use super::client::{Client, Network};
use super::errors;
use super::proxy::{Journey, Proxies, Route};
use crate::config::SpiderConfig;
use crate::observe::Logs;
use crate::problem::Problem;

pub enum Exit {
    Direct(Client),
    Proxies(Arc<Proxies>),
}

impl Exit {
    pub fn new(config: &SpiderConfig, network: &Network, addresses: &AddressRule, logs: &Logs) -> Result<Self> {
        let clients = network.clients(config.fetch.ca.as_ref())?;
        Ok(match &config.proxy {
            None => Self::Direct(clients.direct(addresses.clone())?),
            Some(proxy) => {
                Self::Proxies(Proxies::new(proxy, config.fetch.timeout, &network.pools, clients, logs.clone()))
            }
        })
    }

    pub fn proxies(&self) -> Option<&Proxies> {
        if let Self::Proxies(proxies) = self { Some(proxies) } else { None }
    }
}

/// The way that one try takes.
#[derive(Clone, Copy)]
pub enum Way<'a> {
    Direct(&'a Client),
    Proxy(&'a Journey<'a>, &'a Route),
}

impl<'a> Way<'a> {
    pub fn client(self) -> &'a Client {
        match self {
            Self::Direct(client) => client,
            Self::Proxy(_, route) => &route.client,
        }
    }

    pub fn proxy(self) -> Option<&'a Arc<str>> {
        if let Self::Proxy(_, route) = self { Some(route.label()) } else { None }
    }

    pub async fn send(self, request: RequestBuilder) -> Result<Response, Problem> {
        match self {
            Self::Direct(_) => request.send().await.map_err(|error| errors::explain(&error)),
            // Boxed, or every waiting request of a direct crawl would be larger by this future.
            Self::Proxy(journey, route) => Box::pin(journey.send(route, request)).await,
        }
    }
}
