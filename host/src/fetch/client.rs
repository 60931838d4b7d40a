//! HTTP clients, set up to do nothing on their own account and to read what a browser would.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use reqwest::ClientBuilder;
use reqwest::redirect::Policy;
use rustls::{ClientConfig, RootCertStore};

use super::address::AddressRule;
use super::politeness::Budgets;
use super::proxy::Pools;
use super::sockets::Socket;
use crate::config::ProxyUrl;

/// How long a connection is kept for another request.
pub const IDLE: Duration = Duration::from_secs(15);

/// What all of a host's spiders share.
#[derive(Default)]
pub struct Network {
    pub(super) budgets: Arc<Budgets>,
    pub(super) pools: Pools,
    roots: OnceLock<Arc<RootCertStore>>,
}

impl Network {
    pub(super) fn clients(&self, private: Option<&RootCertStore>) -> Result<Clients> {
        let system = self.roots.get_or_init(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            Arc::new(roots)
        });
        let mut roots = system.clone();
        if let Some(private) = private {
            Arc::make_mut(&mut roots).extend(private.roots.iter().cloned());
        }
        let mut tls = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Clients { tls })
    }
}

#[derive(Clone)]
pub struct Client {
    keeping: reqwest::Client,
    closing: reqwest::Client,
}

impl Client {
    fn new(builder: impl Fn() -> ClientBuilder) -> reqwest::Result<Self> {
        Ok(Self { keeping: builder().build()?, closing: builder().pool_max_idle_per_host(0).build()? })
    }

    pub fn on(&self, socket: &Socket) -> &reqwest::Client {
        if socket.is_kept() { &self.keeping } else { &self.closing }
    }
}

/// Makes one spider's clients, which share its TLS settings.
pub struct Clients {
    tls: ClientConfig,
}

impl Clients {
    pub fn direct(&self, addresses: AddressRule) -> reqwest::Result<Client> {
        Client::new(|| self.builder().dns_resolver(addresses.clone()))
    }

    /// The only name that this client resolves is the proxy's, to which the address rule doesn't apply.
    pub fn through(&self, proxy: &ProxyUrl) -> reqwest::Result<Client> {
        let proxy = reqwest::Proxy::all(proxy.with_credentials())?;
        Client::new(|| self.builder().proxy(proxy.clone()))
    }

    fn builder(&self) -> ClientBuilder {
        reqwest::Client::builder()
            .tls_backend_preconfigured(self.tls.clone())
            .redirect(Policy::none())
            .no_proxy()
            .http1_title_case_headers()
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_max_headers(1024)
            .http2_max_header_list_size(256 << 10)
            .pool_idle_timeout(IDLE)
    }
}
